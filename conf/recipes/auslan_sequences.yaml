# Learning which frames follow each other. Noise would hide their small differences.
when:
  data.name: auslan
  model.name: mlp
  tuples: sequence
settings:
  augment.noise: 0
