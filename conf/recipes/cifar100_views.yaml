# Learning from views of single images, with no label.
when:
  data.name: cifar100
  model.name: cnn
  tuples: augmentation
  prior.name: learned
settings:
  model.name: cnn
  prior.share: 0.75
  prior.validation: 0.02
  prior.refit: false
  prior.steps: 2500
