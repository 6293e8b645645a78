# For search and matching on new identities. Those are far fewer than their images, so a narrow
# network trains for long on warped ones. It was tuned on handwriting.
when:
  uses: [search, match]
  examples: images
  tuples: group
  model.name: cnn
  prior.name: learned
  method: [pac_bayes, holdout]
settings:
  model.name: cnn
  model.hidden: [48, 96, 96, 192]
  temperature: 0.06
  augment.warp: 0.2
  prior.lr: 0.03
  prior.validation: 0.1
  prior.patience: 10
  prior.steps: {per_unit: 2, least: 100, most: 2000}
