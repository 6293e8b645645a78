# The recipe `small`, with more noise.
when:
  data.name: digits
  model.name: mlp
  tuples: class
  prior.name: learned
  method: [pac_bayes, holdout]
settings:
  model.hidden: [256, 128]
  augment.noise: 0.6
  prior.steps: 400
  prior.lr: 0.01
