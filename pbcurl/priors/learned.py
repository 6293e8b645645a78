"""A network trained on the contrastive loss."""

from pbcurl.learn.contrastive import ContrastiveTraining
from pbcurl.learn.prior import Prior, PriorTask
from pbcurl.learn.step import weights_of
from pbcurl.priors.base import Learner
from pbcurl.streams import Stream


class Learned(Learner):
    def learn(self, task: PriorTask) -> Prior:
        """Train with early stopping; then, with `refit`, again for that long on every unit."""
        if not self.trains:
            return task.prior_at(task.network.initial)
        training = ContrastiveTraining(task)
        if task.validation_share and task.forecaster:
            pilot = training.pilot(task.validation_share[1], task.forecaster.score)
            return training.refitted(pilot)
        outcome = task.train(training.stage("prior", task.examples.units, Stream.PRIOR))
        return task.prior_at(weights_of(outcome.state), outcome.history)
