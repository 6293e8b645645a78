# A residual network that reads only which images share a class. With no prototypes, the mean of a
# larger block of positives is the nearest thing to one.
when:
  data.name: cifar100
  model.name: resnet
  tuples: class
  prior.name: learned
  method: [pac_bayes, holdout]
settings:
  model.name: resnet
  temperature: 0.06
  augment.flip: true
  prior.share: 0.75
  prior.validation: 0.02
  prior.refit: false
  prior.positives: 5
  prior.batch: 384
  prior.steps: 1650
