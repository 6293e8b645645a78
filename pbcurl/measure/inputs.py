"""What the posterior's layers read: the examples, or a frozen trunk's features of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from pbcurl.certify.evidence import ClassMeans, Evidence, Part
from pbcurl.certify.sample import Sample
from pbcurl.data.dataset import Examples
from pbcurl.data.rows import batches, gathered
from pbcurl.measure.embedding import Embedder
from pbcurl.models.gaussian import Weights
from pbcurl.monitor import Monitor


@dataclass(frozen=True)
class Inputs:
    """`embed(weights, x)` is the whole network's embedding, for the `x` of any of these."""

    embed: Embedder
    sample: Sample
    prior: Examples  # for the class means
    bound: Part
    validation: Part | None = None
    test: Part | None = None

    def evidence(
        self, weights: Weights, part: Part, means: Callable[[], ClassMeans] | None = None
    ) -> Evidence:
        """What the network with these weights makes of that part. `means` saves finding them."""
        embed, prior = partial(self.embed, weights), self.prior
        by_class = prior.by_class(prior.units)
        means = means or cache(lambda: by_class.class_means(embed(prior.x)))
        return Evidence(self.sample, part, embed, means)

    def prepared(
        self, head_only: bool, weights: Weights, monitor: Monitor, prior: Examples | None = None
    ) -> "Inputs":
        """The same data, quick to read in any order. For the head alone, the trunk runs once, here.

        `prior` is the trunk's features of the prior split, if they are known.
        """
        network, parts = self.embed.network, (self.bound, self.validation, self.test)
        sets = [self.prior, *(e for part in parts if part for e in (part.examples, part.compared))]
        known = {id(self.prior): prior} if prior else {}
        distinct = {id(examples): examples for examples in sets if id(examples) not in known}
        if head_only:
            ready = known | _through(Embedder(network.trunk()), weights, distinct, monitor)
        else:
            ready = {key: replace(e, x=gathered(batches(e.x))) for key, e in distinct.items()}
        bound, validation, test = (
            part and Part(ready[id(part.examples)], ready[id(part.compared)], part.listed)
            for part in parts
        )
        assert bound is not None
        embed = Embedder(network.head()) if head_only else self.embed
        return Inputs(embed, self.sample, ready[id(self.prior)], bound, validation, test)


def _through(
    trunk: Embedder, weights: Weights, sets: dict[int, Examples], monitor: Monitor
) -> dict[int, Examples]:
    features: dict[int, Examples] = {}
    with monitor.task("embedding the data", sum(map(len, sets.values()))) as update:

        def progress(rows: int, figures: Mapping[str, Any]) -> None:
            update(sum(map(len, features.values())) + rows, figures)

        for key, examples in sets.items():
            features[key] = replace(examples, x=trunk(weights, examples.x, progress))
    return features
