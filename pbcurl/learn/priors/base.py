"""What every kind of prior knows."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from pbcurl.learn.prior import Lesson, Prior


class Learner(ABC):
    name: ClassVar[str]
    defaults: ClassVar[Mapping[str, Any]] = {}  # settings that suit it
    model: ClassVar[str | None] = None  # the one model that it can train, if not any
    reads_data: ClassVar[bool] = True  # beyond the preprocessing. If not, it has no forecast
    from_user: ClassVar[bool] = False  # whether its weights are those of the user's own model
    label_free: ClassVar[bool] = False  # whether it needs no labels or tuples, and takes extra rows
    nats_per_draw: ClassVar[float] = 0.0  # how far a posterior is expected to move from it

    @property
    def reads_pairs(self) -> bool:
        """Whether its training learns which examples are alike."""
        return self.reads_data and not self.label_free

    def reads(self, pairs: str, trained: bool) -> str:
        """What of the data it reads, in words. `pairs` is what the training loss would read."""
        return "no label and no pair"

    @abstractmethod
    def learn(self, lesson: "Lesson") -> "Prior":
        """The mean network, with its forecast and its history."""
