"""The ways in which the prior split becomes a prior's mean.

Reading a run's settings must not load JAX, so a learner imports its training code when it runs.
"""

from pbcurl.kinds import Kinds
from pbcurl.learn.priors.autoencoder import Autoencoder
from pbcurl.learn.priors.base import Learner
from pbcurl.learn.priors.given import Given
from pbcurl.learn.priors.learned import Learned
from pbcurl.learn.priors.pretext import Pretext
from pbcurl.learn.priors.random import Random
from pbcurl.learn.priors.supervised import Supervised

_KINDS: tuple[type[Learner], ...] = (Learned, Supervised, Random, Given, Autoencoder, Pretext)
LEARNERS = Kinds("prior", {kind.name: kind() for kind in _KINDS})
