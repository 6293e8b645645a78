"""A network trained, with no labels, to rebuild an example from a noisy view of it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from pbcurl.learn.priors.base import Learner

if TYPE_CHECKING:
    from pbcurl.learn.prior import Lesson, Prior


class Autoencoder(Learner):
    name = "autoencoder"
    defaults: ClassVar[Mapping[str, Any]] = {
        "augment.offset": 0.0,
        "model.prototypes": False,
        "prior.share": 0.3,
        "prior.validation": 0.5,
    }
    label_free = True
    masked = 0.0  # the share of an example that is hidden, and alone rebuilt

    def learn(self, lesson: "Lesson") -> "Prior":
        from pbcurl.learn.reconstruction import Reconstruction

        if lesson.settings.steps == 0:
            return lesson.prior_at(lesson.network.initial)
        training = Reconstruction(lesson, self.masked)
        outcome = lesson.train(training.stage())
        return lesson.prior_at(training.result(outcome.state), outcome.history)
