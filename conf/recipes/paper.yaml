# The networks of Nozawa, Germain and Guedj (2020), with their loss and their classifier.
when:
  model.name: [paper_mlp, paper_cnn]
settings:
  classifier: mean
  temperature: 1
  model.norm_bound: null
  prior.lr: 0.001
