"""What a run is asked to certify."""

from dataclasses import dataclass, field
from enum import Enum

from pbcurl.settings import MonteCarloConfig


class Subject(Enum):
    """Whose risk is bounded."""

    POSTERIOR = "posterior"  # the mean over its networks
    DRAW = "draw"  # the one network drawn from the posterior
    PRIOR = "prior"  # the prior's mean network, which never saw the bound split

    @property
    def shown_as(self) -> str:
        """A certificate calls the exported network `network`, however it was made."""
        return "posterior" if self is Subject.POSTERIOR else "network"


@dataclass(frozen=True)
class Transfer:
    """The settings that the claims on a loss depend on."""

    loss: str  # of a tuple with one negative block
    k: int | None
    norm_bound: float | None


@dataclass(frozen=True)
class Terms:
    delta: float
    theorem: str
    exported: Subject = Subject.DRAW
    sizes: MonteCarloConfig = field(default_factory=MonteCarloConfig)
    claims: tuple[str, ...] = ()  # the primary risks to claim, by name. By default, all
    transfer: Transfer | None = None
    yardstick: bool = True  # whether the prior's mean network is worth a hold-out comparison
    # The divergence to expect, as so many nats and so many more for each of the m draws.
    nats: float = 1.0
    nats_per_draw: float = 0.0
