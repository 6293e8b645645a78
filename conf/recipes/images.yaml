# Any other images.
when:
  examples: images
  model.name: cnn
settings:
  model.name: cnn
