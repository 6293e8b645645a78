# Few labelled rows need a smaller network, and less training.
when:
  units: {most: 2000}
  grouped: false
  tuples: [class, none]
  model.name: mlp
  prior.name: learned
  method: [pac_bayes, holdout]
settings:
  model.hidden: [256, 128]
  prior.steps: 400
  prior.lr: 0.01
