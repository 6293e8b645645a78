"""A network trained on the contrastive loss."""

from dataclasses import replace
from typing import TYPE_CHECKING

from pbcurl.learn.priors.base import Learner
from pbcurl.streams import Stream

if TYPE_CHECKING:
    from pbcurl.learn.prior import Lesson, Prior


class Learned(Learner):
    name = "learned"

    def reads(self, pairs: str, trained: bool) -> str:
        return pairs if trained else super().reads(pairs, trained)

    def learn(self, lesson: "Lesson") -> "Prior":
        """Train with early stopping; then, with `refit`, again for that long on every unit."""
        from pbcurl.learn.contrastive import ContrastiveTraining
        from pbcurl.learn.step import weights_of

        if lesson.settings.steps == 0:
            return lesson.prior_at(lesson.network.initial)
        training = ContrastiveTraining(lesson)
        if not (lesson.validation_share and (forecaster := lesson.forecaster)):
            outcome = lesson.train(training.stage("prior", lesson.examples.units, Stream.PRIOR))
            return lesson.prior_at(weights_of(outcome.state), outcome.history)

        name = "pilot" if lesson.settings.refit else "prior"
        stage = training.stage(name, lesson.validation_share[1], Stream.PILOT)
        pilot = lesson.train(replace(stage, validate=lambda s: forecaster.score(weights_of(s))))
        return lesson.refitted(training, pilot)
