# Examples that are good embeddings already get a network that starts as the identity.
when:
  examples: embeddings
  model.name: adapter
  model.dim: null
  model.prototypes: false
  prior.name: learned
  method: [pac_bayes, holdout]
settings:
  model.name: adapter
  model.dim: null
