"""The weights of the user's own model, as they are."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from pbcurl.learn.priors.base import Learner

if TYPE_CHECKING:
    from pbcurl.learn.prior import Lesson, Prior


class Given(Learner):
    name = "given"
    defaults: ClassVar[Mapping[str, Any]] = {
        "model.standardise": False,  # trained weights expect their own preprocessing
        "prior.share": 0.2,
        "prior.validation": 0.5,
        "prior.steps": 0,
    }
    from_user = True

    def learn(self, lesson: "Lesson") -> "Prior":
        return lesson.prior_at(lesson.network.initial)
