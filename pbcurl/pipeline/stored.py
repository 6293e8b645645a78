"""A finished run and its data: certifying it at another δ, and measuring it again."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from flax import nnx

from pbcurl import devices
from pbcurl.certify.certificate import Certificate
from pbcurl.certify.claims import Ingredients, Measurements, restate
from pbcurl.certify.terms import Subject
from pbcurl.config import Config, build_config, flatten
from pbcurl.data.dataset import Dataset
from pbcurl.data.probes import check_probe
from pbcurl.data.readers import read_dataset
from pbcurl.errors import RunError
from pbcurl.measure.ingredients import measure
from pbcurl.monitor import Monitor
from pbcurl.pipeline.division import Division, as_fingerprinted, divide
from pbcurl.pipeline.exported import Exported
from pbcurl.pipeline.refit import tool_faults
from pbcurl.settings import DataConfig
from pbcurl.store.folder import RunFolder
from pbcurl.store.manifest import CODING
from pbcurl.store.ownership import check_same_data
from pbcurl.store.verification import MEASUREMENTS, Verification, differences, verify_run
from pbcurl.store.weights import read_trained

_NAMES = {Subject.POSTERIOR: "posterior", Subject.DRAW: "network", Subject.PRIOR: "prior network"}
_ROUNDING = 3e-4  # another device may round a few near-ties the other way


def certify(folder: RunFolder, changes: Mapping[str, Any]) -> tuple[Certificate, str]:
    """Restate a run's claims at another δ, and write them beside the original.

    `changes` may set `delta`, and say where the data now is. The plan and the measured risks are
    the original's and are never sampled again, so no repetition, edited setting or library upgrade
    can give a luckier bound.
    """
    config = _changed(folder, changes)
    if not (verification := verify_run(folder)):
        raise RunError(f"{folder.path} has been altered. {verification.failures[0]}")
    if config.data.name != "python":
        dataset = read_dataset(_as_first_read(folder, config.data))
        check_same_data(folder, as_fingerprinted(config, dataset).fingerprint)
    certificate = restate(folder.read_certificate(), folder.read_plan(), config.delta)
    name = f"certificate-delta-{config.delta!r}.json"
    folder.write_json(name, certificate.to_json())
    return certificate, name


@devices.single_precision()
def verify_with_data(
    folder: RunFolder,
    changes: Mapping[str, Any],
    monitor: Monitor,
    model: nnx.Module | None = None,
    trust: bool = False,
    read: Callable[[DataConfig, Monitor], Dataset] = read_dataset,
) -> Verification:
    """`verify_run`, and then the split and the measurements again, from the same random streams."""
    if not (result := verify_run(folder)):
        return result
    config, with_key = _changed(folder, changes), folder.read_record().data_key is not None
    config = replace(config, prior=replace(config.prior, unlabelled=None))  # no claim reads it
    division = divide(config, read(_as_first_read(folder, config.data), monitor), with_key)
    network = Exported(folder, model, trust).network  # a missing or untrusted one is no failure

    def faults() -> Iterator[str]:
        yield from _data_faults(folder, division)
        plan, trained = folder.read_plan(), read_trained(folder)
        seeds = division.seeds(config.seed, folder.read_record().own)
        whole = division.inputs(network, config.augment, trained.prior_network, seeds.sampling)
        inputs = whole.prepared(config.posterior.layers == "head", trained.prior_network, monitor)
        exported = inputs.evidence(trained.network, inputs.bound)
        yield from tool_faults(folder, division.split.prior.rows, exported, result.trusted)
        again = measure(plan, trained, inputs, exported, config.seed, monitor).measurements
        yield from _measurement_faults(folder, again, result.trusted)

    result.trusted.remove(MEASUREMENTS)
    result.check("The data, its split, what was fitted to it and the risks agree.", faults())
    return result


def _data_faults(folder: RunFolder, division: Division) -> Iterator[str]:
    certificate, record, dataset = folder.read_certificate(), folder.read_record(), division.dataset
    check_same_data(folder, division.population.fingerprint)
    check_probe(record.encoder, vars(dataset.encoder) if dataset.encoder else None)
    found = replace(division.population, name=certificate.data.name)  # a file may be renamed
    yield from differences(vars(certificate.data), vars(found), "The data's")
    yield from differences(record.example_shape, dataset.example_shape, "run.json: example_shape")
    yield from differences(record.columns, dataset.columns, "run.json: columns")
    yield from differences(record.data_key, division.data_key, "run.json: data_key")
    if folder.has(CODING) or division.coding:
        yield from _coding_faults(folder, division)
    tuples = certificate.claims[0].tuples, division.sample.tuples
    yield from differences(*tuples, "The number of tuples")
    roles = division.split.roles(len(dataset.train))
    if record.data_key and not np.array_equal(folder.read_arrays("split")["roles"], roles):
        yield "split.safetensors is not this data's split."


def _coding_faults(folder: RunFolder, division: Division) -> Iterator[str]:
    stored, found = folder.read_json(CODING), division.coding.to_json() if division.coding else {}
    if division.dataset.encoder:  # whose embeddings, and so their means, vary by rounding
        for key in "fill", "offset":
            if np.allclose(stored[key], found[key], 1e-4, 1e-5):
                found[key] = stored[key]
    yield from differences(stored, found, f"{CODING}:")


def _measurement_faults(
    folder: RunFolder, again: Measurements, trusted: list[str]
) -> Iterator[str]:
    stored = Ingredients.from_certificate(folder.read_plan(), folder.read_certificate())
    other_streams = folder.read_record().versions["numpy"] != np.__version__
    for (subject, risk), measurement in stored.measurements.items():
        for old, new in zip(measurement.estimates, again[subject, risk].estimates, strict=True):
            spread = abs(math.sqrt(new.variance or 0) - math.sqrt(old.variance or 0))
            gap = max(abs(new.mean - old.mean), spread / 10)
            if gap <= _ROUNDING:
                continue
            text = (
                f"The {_NAMES[subject]} {risk.key} estimate is {old.mean:.5f}, but measures "
                f"{new.mean:.5f}"
            )
            if other_streams and new.n and gap <= 4 * math.sqrt(new.mean / new.n):
                trusted.append(f"{text}: that the run's NumPy drew other samples than this one.")
            else:
                yield f"{text}, with another variance." if spread > 10 * _ROUNDING else f"{text}."
                break


def _as_first_read(folder: RunFolder, data: DataConfig) -> DataConfig:
    """Format 1 passed over unnamed columns and inner folders, which now need a setting."""
    record = folder.read_record()
    if record.data_key is not None:
        return data
    if data.name == "images" and len(record.labels) > 1:
        return replace(data, folders=("label",))
    columns: Any = record.columns
    return replace(data, columns=columns, drop=()) if columns else data


def _changed(folder: RunFolder, changes: Mapping[str, Any]) -> Config:
    return build_config(flatten(folder.read_config()) | dict(changes))
