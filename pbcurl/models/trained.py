"""The weights that a run ends with."""

from dataclasses import dataclass

from pbcurl.models.gaussian import Gaussian, Weights, rounded

STAYED = 0.5  # nats; a posterior this near its prior is said to have stayed there


@dataclass(frozen=True)
class Trained:
    """A run's weights. With no posterior there is only `prior_network`, which is exported."""

    prior_network: Weights  # every array of the prior's mean network
    prior: Gaussian | None = None
    posterior: Gaussian | None = None
    draw: Weights | None = None  # float64
    grid_index: int | None = None

    @property
    def network(self) -> Weights:
        """The exported network: the rounded draw, and the prior's values for what is frozen."""
        return self.prior_network | rounded(self.draw or {})
