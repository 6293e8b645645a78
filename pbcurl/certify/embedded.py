"""One network's embeddings of one part of the data. A `Risk` reads its losses from these."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from jaxtyping import Float

from pbcurl.certify.sample import Sample
from pbcurl.data.dataset import Examples
from pbcurl.data.laws import Law
from pbcurl.data.rows import Rows
from pbcurl.data.tuples import Tuples

Embeddings = Float[np.ndarray, "rows dim"]
T = TypeVar("T")


@dataclass(frozen=True)
class Part:
    """A split, a validation share or a test set."""

    examples: Examples
    compared: Examples  # what tuples are drawn from: those same examples, or views of them
    listed: Tuples | None = None  # a fixed list of tuples of `compared`

    def of_units(self, chosen: np.ndarray) -> "Part":
        """Return the part with only these units, which are listed class by class."""
        examples = self.examples.take(self.examples.units.select(chosen))
        if self.compared is self.examples:
            return Part(examples, examples)
        return Part(examples, self.compared.take(self.compared.units.select(chosen)))


@dataclass(frozen=True)
class _Memo:
    """An object that caches functions of itself by name, so that several risks share that work."""

    _results: dict[str, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def once(self, function: Callable[[Self], T]) -> T:
        """Return `function(self)`, which is computed only the first time."""
        if function.__qualname__ not in self._results:
            self.remember(function, function(self))
        return self._results[function.__qualname__]

    def remember(self, function: Callable[[Self], T], result: T) -> None:
        """Take `result` for `function(self)` from now on."""
        self._results[function.__qualname__] = result


@dataclass(frozen=True)
class UseFitter(_Memo):
    """One network and the prior split: all that a classifier, gallery or threshold may see.

    `fitter.once(use.fit)` is what that use fits to them.
    """

    law: Law
    prior: Examples
    held_out: Examples | None  # any units of the prior split that the network was not trained on
    embed: Callable[[Rows], Embeddings]
    seed: int = 0
    # The last two are for uncertified figures alone.
    forecasts: bool = False  # whether it informs the plan, and so needs randomness of its own
    like: "UseFitter | None" = None  # that of a similar network, to shorten a fit

    @cached_property
    def z(self) -> Embeddings:
        return self.embed(self.prior.x)

    @cached_property
    def class_means(self) -> Float[np.ndarray, "classes dim"]:
        return self.prior.by_class(self.prior.units).class_means(self.z)


@dataclass(frozen=True)
class EmbeddedPart(_Memo):
    """One network's embeddings of a part. Each array is computed when a risk first needs it."""

    sample: Sample
    part: Part
    fitter: UseFitter

    @cached_property
    def z(self) -> Embeddings:
        return self.fitter.embed(self.part.examples.x)

    @cached_property
    def compared_z(self) -> Embeddings:
        part = self.part
        return self.z if part.compared is part.examples else self.fitter.embed(part.compared.x)

    @property
    def unit_weights(self) -> Float[np.ndarray, " units"]:
        return self.part.examples.units.weights(self.sample.law.classes.rho)

    def with_fit(self, fit: Callable[[UseFitter], T], fitted: T) -> "EmbeddedPart":
        """Return the same embeddings, with `fitted` in the place of what `fit` gives."""
        other = replace(self, fitter=replace(self.fitter))
        other.fitter.remember(fit, fitted)
        vars(other)["z"] = self.z
        return other
