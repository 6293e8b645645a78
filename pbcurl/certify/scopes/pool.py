"""New tuples of the training examples: the protocol of Nozawa, Germain and Guedj (2020)."""

from dataclasses import dataclass

import numpy as np

from pbcurl.certify.certificate import Claim, Population
from pbcurl.certify.scopes.base import Independence, Scope, class_weights_in_words
from pbcurl.data.laws import Law
from pbcurl.data.tuples import Tuples
from pbcurl.data.units import Units
from pbcurl.notes import Note
from pbcurl.settings.values import Count


@dataclass(frozen=True)
class Pool(Scope):
    name = "pool"
    provides = (Independence.DRAWS,)
    measures_list = True

    pool_size: Count | None = None

    @property
    def keeps_bound_split(self) -> bool:
        return False

    def defining_settings(self, sets_aside: bool) -> tuple[str, ...]:
        """The pool is what is left of the examples."""
        return ("posterior.validation", "split_seed") if sets_aside else ("posterior.validation",)

    def measured_units(self, law: Law, bound: Units) -> Units:
        """The paper draws rows of a class, whatever their groups."""
        return bound.singletons() if law.on_labels and law.mistake else bound

    def list_tuples(self, law: Law, units: Units, rng: np.random.Generator) -> Tuples:
        return law.sample_pool(units, self.pool_size or len(units.rows), self.k or 1, rng)

    def assumptions(self, data: Population, needs: Independence) -> list[Note]:
        text = (
            "Scope pool speaks only of new tuples of the training examples. It says nothing about "
            "new data, and a network that memorised its training set can score well on it."
        )
        untuned = "No setting was chosen in the light of an earlier result on these tuples."
        return [Note(text, "training-pool"), Note(untuned, "untuned")]

    def about(self, claim: Claim, data: Population) -> str:
        return (
            f"on new tuples of the examples of {data.name} that it was trained on "
            f"(not on new data){class_weights_in_words(claim, data)}"
        )
