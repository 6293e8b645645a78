"""The initial weights, as in the paper. All the learning is then the posterior's."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from pbcurl.learn.priors.base import Learner

if TYPE_CHECKING:
    from pbcurl.learn.prior import Lesson, Prior


class Random(Learner):
    name = "random"
    defaults: ClassVar[Mapping[str, Any]] = {
        "prior.share": 0.2,
        "prior.variance": "grid",
        "posterior.layers": "all",
        "posterior.optimizer": "adam",
        "posterior.lr": 0.03,
        "posterior.steps": 3000,
    }
    reads_data = False
    nats_per_draw = 0.02  # as in the paper's best bounds

    def learn(self, lesson: "Lesson") -> "Prior":
        return lesson.untrained()
