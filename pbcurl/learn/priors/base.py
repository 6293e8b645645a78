"""What every kind of prior knows."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from pbcurl.learn.prior import Lesson, Prior


class Learner(ABC):
    name: ClassVar[str]
    defaults: ClassVar[Mapping[str, Any]] = {}  # settings that suit it
    reads_data: ClassVar[bool] = True  # beyond the preprocessing. If not, it has no forecast
    from_user: ClassVar[bool] = False  # whether its weights are those of the user's own model
    label_free: ClassVar[bool] = False  # whether it needs no labels or tuples, and takes extra rows
    nats_per_draw: ClassVar[float] = 0.0  # how far a posterior is expected to move from it

    def reads(self, pairs: str, trained: bool) -> str:
        """What of the data it reads, in words. `pairs` is what the training loss would read."""
        return "no label and no pair"

    @abstractmethod
    def learn(self, lesson: "Lesson") -> "Prior":
        """The mean network, with its forecast and its history."""
