# The paper's method on new data: the posterior learns a linear head on fixed features.
when:
  prior.name: random
  model.name: features
  model.prototypes: false
  scope: unseen
  method: pac_bayes
  tuples: [class, none]
settings:
  model.name: features
