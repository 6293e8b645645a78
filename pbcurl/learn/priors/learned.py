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
        from pbcurl.learn.contrastive import ContrastiveTraining, weights_of

        if lesson.settings.steps == 0:
            return lesson.prior_at(lesson.network.initial)
        training, units = ContrastiveTraining(lesson), lesson.examples.units
        if not (forecaster := lesson.forecaster):
            outcome = lesson.train(training.stage("prior", units, Stream.PRIOR))
            return lesson.prior_at(weights_of(outcome.state), outcome.history)

        name = "pilot" if lesson.settings.refit else "prior"
        stage = training.stage(name, forecaster.fitting, Stream.PILOT)
        pilot = lesson.train(replace(stage, validate=lambda s: forecaster.score(weights_of(s))))
        prior = lesson.prior_at(weights_of(pilot.state), pilot.history)
        if not lesson.settings.refit:
            return prior
        refit = lesson.train(training.stage("prior", units, Stream.PRIOR, pilot.step))
        return replace(
            prior, weights=weights_of(refit.state), history=pilot.history + refit.history
        )
