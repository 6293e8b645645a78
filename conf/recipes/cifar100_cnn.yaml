# The plain convolutional network, for a user who asks for it.
when:
  data.name: cifar100
  model.name: cnn
  tuples: class
  prior.name: learned
  method: [pac_bayes, holdout]
settings:
  model.name: cnn
  loss: prototype
  model.prototypes: true
  augment.flip: true
  prior.share: 0.75
  prior.validation: 0.04
  prior.refit: false
  prior.steps: 4000
