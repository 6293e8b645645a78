"""No posterior: the prior's mean network is exported, and the bound split only measures it."""

from collections.abc import Iterator

from pbcurl.certify.claim_settings import Subject
from pbcurl.certify.theorems import THEOREMS
from pbcurl.methods.base import BoundTask, CertifyingMethod, Fitted
from pbcurl.models.trained import Trained
from pbcurl.priors import PRIORS
from pbcurl.settings import Settings


class Holdout(CertifyingMethod):
    exported = Subject.PRIOR

    def conflicts(self, settings: Settings) -> Iterator[str]:
        yield from super().conflicts(settings)
        if not PRIORS[settings["prior.name"]].reads_data:
            yield "method=holdout exports the prior's network, so it needs prior=learned."
        if self.posterior.validation:
            yield "method=holdout trains no posterior, so it has no use for posterior.validation."
        theorem = THEOREMS[settings["theorem"]]
        if all(Subject.PRIOR not in THEOREMS[name].subjects for name in theorem.family):
            yield f"theorem={theorem.name} bounds a posterior, and method=holdout has none."

    def learn(self, task: BoundTask) -> Fitted:
        return Fitted(Trained(task.prior.weights), [], {})
