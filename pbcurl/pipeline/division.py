"""The data as a run divides it: the split, the tuple law, and any fixed list of tuples."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pbcurl.certify.certificate import Population
from pbcurl.certify.evidence import Part
from pbcurl.certify.sample import Sample
from pbcurl.config import Config, DataProfile
from pbcurl.config.assemble import law_for, shares_for, uses_for
from pbcurl.data.axes import channels_last, is_other_layout
from pbcurl.data.checks import group_warnings
from pbcurl.data.coding import Coding
from pbcurl.data.dataset import Dataset, Examples, digest_of
from pbcurl.data.extra import Extra, read_extra
from pbcurl.data.laws import Law
from pbcurl.data.pretrained import Pretrained
from pbcurl.data.readers.examples import Intake
from pbcurl.data.rows import as_input
from pbcurl.data.split import Split, deal, with_test_share
from pbcurl.data.units import Units
from pbcurl.data.weights import ONE_CLASS, ClassWeights
from pbcurl.errors import DataError, first_few
from pbcurl.measure.embedding import Embedder
from pbcurl.measure.inputs import Inputs
from pbcurl.measure.views import Purpose, viewed
from pbcurl.models.gaussian import Weights
from pbcurl.models.network import Network
from pbcurl.monitor import Monitor
from pbcurl.notes import Note
from pbcurl.settings import AugmentConfig
from pbcurl.streams import Stream, keyed
from pbcurl.uses.gallery import Gallery


class Seeds(NamedTuple):
    """For the randomness that the prior must not have seen."""

    draw: int
    sampling: int  # of the list of tuples, and of the views


@dataclass(frozen=True)
class Division:
    as_read: Dataset
    coding: Coding | None  # from that to `dataset`, if rounding is not enough
    dataset: Dataset
    split: Split
    sample: Sample
    population: Population
    extra: Extra | None  # more rows for the prior
    data_key: str | None  # for `streams.keyed`
    lists_tuples: bool
    warnings: tuple[Note, ...]

    @property
    def prior(self) -> Examples:
        return self.dataset.train.take(self.split.prior)

    def placed(self, gallery: Gallery) -> Gallery:
        """With its rows counted in the whole data, and not in the prior split."""
        return replace(gallery, rows=self.split.prior.rows[gallery.rows])

    def seeds(self, seed: int, own: str | None) -> Seeds:
        """`own` is the digest of what the user brought."""
        fresh = keyed(seed, self.data_key, own)
        # Nothing of an earlier run can be in a public data set and a built-in model.
        return Seeds(fresh, seed if self.dataset.public and not own else fresh)

    def inputs(
        self, network: Network, augment: AugmentConfig, weights: Weights, seed: int
    ) -> Inputs:
        """Every part, ready for the network. `weights` has the preprocessing, for any views."""
        train, split, law = self.dataset.train, self.split, self.sample.law

        def part(examples: Examples, purpose: Purpose) -> Part:
            viewer = partial(viewed, augment, weights, seed, purpose)
            return Part(examples, law.compared(examples, viewer))

        bound = part(train.take(split.bound), "bound")
        if self.lists_tuples:
            rng = Stream.POOL.generator(seed)
            listed = self.sample.scope.list_tuples(law, bound.compared.units, rng)
            bound = replace(bound, listed=listed)
        validation = part(train.take(split.validation), "validation") if split.validation else None
        whole = train.take(split.test) if split.test else self.dataset.test
        ranges = [(0, train.classes), (train.classes, whole.classes)] if whole else []
        tests = [whole.of_classes(*classes) for classes in ranges if whole]
        tested = (part(examples, "test") if examples else None for examples in tests)
        return Inputs(Embedder(network), self.sample, self.prior, bound, validation, *tested)


def profile(dataset: Dataset) -> DataProfile:
    """All that a recipe may know of the data."""
    train = dataset.train
    grouped = len(train.units) < len(train)
    columns = dataset.schema.columns if dataset.schema else ()
    return DataProfile(
        dataset.example_shape,
        len(train.units),
        dataset.labelled,
        grouped,
        train.spanning,
        train.classes,
        mixed=any(column.kind in ("category", "date") for column in columns),
    )


def arranged(config: Config, dataset: Dataset) -> Dataset:
    """With images in the layout that the built-in models take."""
    if config.data.axes == "keep" or not is_other_layout(shape := dataset.example_shape):
        return dataset
    return replace(dataset.converted(channels_last), given_shape=shape)


def as_fingerprinted(config: Config, dataset: Dataset) -> Dataset:
    """The data as it was read, or with its test set apart if that is dealt separately."""
    dataset = arranged(config, dataset)
    if config.data.test_order == "separate":
        return with_test_share(_stratified(config, dataset), config.data.test_share)
    return dataset


def divide(config: Config, dataset: Dataset, with_key: bool = True) -> Division:
    """Runs of format 1 were made without a key, and without a coding."""
    dataset = arranged(config, dataset)
    whole, as_read = as_fingerprinted(config, dataset), _stratified(config, dataset)
    _check_unit_sizes(whole, law_for(config, ONE_CLASS))
    scope, split = config.scope_rules, deal(as_read, shares_for(config))
    warnings = tuple(group_warnings(as_read)) if config.splits_data else ()
    coding = _coding(config, as_read, split) if with_key else None
    dataset = as_read.converted(coding or as_input)
    train = dataset.train
    counts = train.units.counts - (split.test.counts if split.test else 0)
    law = law_for(config, ClassWeights.of(counts, config.rho))
    _check_class_means(dataset, split)
    measured = split.bound.counts if config.splits_data else split.prior.counts
    population = Population(
        dataset.name,
        whole.fingerprint,
        dataset.unit_name,
        len(whole.train.units) < len(whole.train),
        dataset.class_names,
        law.classes.weights,
        tuple(split.prior.counts.tolist()),
        tuple(measured.tolist()),
        asdict(config.augment) if law.on_views else None,
    )
    # Unlike the fingerprint, the key ignores a test set, and how labels are spelt or sorted.
    splits = train.take(split.prior), train.take(split.bound)
    key = digest_of(dataset.encoder_digest, *splits) if with_key else None
    split, tuples = replace(split, bound=scope.measured_units(law, split.bound)), None
    if scope.measures_list:  # whose length is the same for any seed
        tuples = len(scope.list_tuples(law, split.bound, Stream.POOL.generator(0)))
    mix = _class_shares(train, split.prior) if train.pooled else law.classes.rho
    names, uses = dataset.class_names, uses_for(config, len(split.prior.rows))
    sample = Sample(scope, law, measured, names, mix, population.single_rows, tuples, uses)
    extra = None
    if path := config.prior.unlabelled:
        encoder = Pretrained.of(config.data, Monitor())
        intake = Intake(dataset.example_shape, dataset.columns, coding, encoder)
        extra = read_extra(path, dataset, split, intake)
    lists_tuples = scope.measures_list or config.posterior.batches == "fixed"
    return Division(
        as_read, coding, dataset, split, sample, population, extra, key, lists_tuples, warnings
    )


def _coding(config: Config, dataset: Dataset, split: Split) -> Coding | None:
    """A table has one. An array has one only if float32 would blur a feature."""
    x, centre = dataset.train.take(split.prior).x, config.model.standardise
    if not dataset.schema and not (
        centre and len(x.shape) == 2 and not np.can_cast(x.dtype, np.float32)
    ):
        return None
    coding = Coding.fit(x, dataset.schema, centre)
    if not coding(x[:1]).size:
        raise DataError(
            f"{dataset.name} has no feature with a value that repeats in the prior split."
        )
    return coding if dataset.schema or any(coding.offset) else None


def _stratified(config: Config, dataset: Dataset) -> Dataset:
    return dataset.pooled() if config.rho == "population" else dataset


def _class_shares(examples: Examples, units: Units) -> np.ndarray:
    weights = np.repeat(1 / units.sizes, units.sizes) / len(units)
    return np.bincount(examples.y[units.rows], weights, examples.classes)


def _check_unit_sizes(dataset: Dataset, law: Law) -> None:
    train, unit = dataset.train, dataset.unit_name
    sizes = np.bincount(train.unit)
    if len(small := np.flatnonzero((sizes > 0) & (sizes < law.fewest_rows))):
        if sizes.max() == 1:
            raise DataError(
                f"tuples={law.name} needs groups of several rows, and this data has none."
            )
        names = (small if train.unit_names is None else train.unit_names[small]).tolist()
        listed = first_few(f"{n!r} ({size})" for n, size in zip(names, sizes[small], strict=True))
        fits = int(sizes[small].min()) - 1
        advice = f"Drop them, or set b={fits}." if fits else "Drop them."
        raise DataError(
            f"tuples={law.name} with b={law.b} needs {law.fewest_rows} rows in each {unit}, and "
            f"these have fewer: {listed}. {advice}"
        )


def _check_class_means(dataset: Dataset, split: Split) -> None:
    train, unit = dataset.train, dataset.unit_name
    if len(absent := np.flatnonzero(train.by_class(split.prior).counts == 0)):
        raise DataError(
            f"the prior split, which the class means come from, has no {unit} of "
            f"{first_few(repr(dataset.class_names[label]) for label in absent)}. Raise "
            "prior.share, or merge those classes with others."
        )
