"""A network trained, with no labels, to predict a masked part of an example from the rest."""

from pbcurl.priors.autoencoder import Autoencoder


class Pretext(Autoencoder):
    masked = 0.4  # of a row's features, or of an image's area
