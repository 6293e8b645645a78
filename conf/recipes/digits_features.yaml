# The recipe `features`, tuned for this data set.
when:
  data.name: digits
  prior.name: random
  model.name: features
  model.prototypes: false
  scope: unseen
  method: pac_bayes
  tuples: class
settings:
  model.name: features
  model.standardise: false
tuned_on: 0.1
