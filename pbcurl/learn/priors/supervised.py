"""A table's network, trained on the labels, and kept only if it beats a linear model."""

from dataclasses import replace
from typing import TYPE_CHECKING

from pbcurl.learn.priors.base import Learner
from pbcurl.streams import Stream

if TYPE_CHECKING:
    from pbcurl.learn.prior import Lesson, Prior


class Supervised(Learner):
    name = "supervised"
    model = "table"

    def reads(self, pairs: str, trained: bool) -> str:
        return "the labels"

    def learn(self, lesson: "Lesson") -> "Prior":
        """With no validation share to show a gain, the network stays untrained."""
        from pbcurl.learn.classifying import Classifying
        from pbcurl.learn.step import weights_of

        if lesson.settings.steps == 0 or not (parts := lesson.validation_share):
            return lesson.prior_at(lesson.network.initial)
        training, name = Classifying(lesson, *parts), "pilot" if lesson.settings.refit else "prior"
        stage = training.stage(name, parts[1], Stream.PILOT)
        pilot = lesson.train(replace(stage, validate=lambda s: training.score(weights_of(s))))
        if not training.adds_to_inputs(weights_of(pilot.state)):
            lesson.monitor.say(
                "The network adds nothing clear to a linear model, so it is dropped."
            )
            return lesson.prior_at(lesson.network.initial, pilot.history)
        return lesson.refitted(training, pilot)
