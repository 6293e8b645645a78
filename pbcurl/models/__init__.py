"""What all encoders share: layers, `Network`, augmentation, and a Gaussian over the weights."""
