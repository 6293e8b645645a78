"""What the posterior's layers read: the examples, or a frozen trunk's features of them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pbcurl.certify.evidence import Evidence, Part
from pbcurl.certify.sample import Sample
from pbcurl.data.dataset import Examples
from pbcurl.data.rows import batches, gathered
from pbcurl.measure.embedding import Embedder
from pbcurl.models.gaussian import Weights
from pbcurl.monitor import Monitor
from pbcurl.uses.tools import Tools


@dataclass(frozen=True)
class Inputs:
    """`embed(weights, x)` is the whole network's embedding, for the `x` of any of these."""

    embed: Embedder
    sample: Sample
    prior: Examples  # for the tools
    bound: Part
    validation: Part | None = None
    test: Part | None = None
    test_new: Part | None = None  # the test set's classes that the training data lacks

    def tools(self, weights: Weights) -> Tools:
        """The network with these weights, and what the prior split fits to it."""
        return Tools(self.sample.uses, self.sample.law, self.prior, partial(self.embed, weights))

    def evidence(self, weights: Weights, part: Part) -> Evidence:
        """What that network makes of that part."""
        return Evidence(self.sample, part, self.tools(weights))

    def prepared(
        self, head_only: bool, weights: Weights, monitor: Monitor, prior: Examples | None = None
    ) -> "Inputs":
        """The same data, quick to read in any order. For the head alone, the trunk runs once, here.

        `prior` is the trunk's features of the prior split, if they are known.
        """
        network = self.embed.network
        parts = self.bound, self.validation, self.test, self.test_new
        sets = [self.prior, *(e for part in parts if part for e in (part.examples, part.compared))]
        known = {id(self.prior): prior} if prior else {}
        distinct = {id(examples): examples for examples in sets if id(examples) not in known}
        if head_only:
            ready = known | _through(Embedder(network.trunk()), weights, distinct, monitor)
        else:
            ready = {key: replace(e, x=gathered(batches(e.x))) for key, e in distinct.items()}
        bound, *others = (
            part and Part(ready[id(part.examples)], ready[id(part.compared)], part.listed)
            for part in parts
        )
        assert bound is not None
        embed = Embedder(network.head()) if head_only else self.embed
        return Inputs(embed, self.sample, ready[id(self.prior)], bound, *others)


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
