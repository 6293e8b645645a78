# For all that no other recipe takes. The chosen kinds supply the rest.
settings:
  model.name: mlp
