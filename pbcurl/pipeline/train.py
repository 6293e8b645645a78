"""A run in its folder.

Every stage is a function of the settings and the data alone. So to resume is to run them all
again, with each training loop picking up from its checkpoint.
"""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
from flax import nnx

from pbcurl import __version__, devices
from pbcurl.config import Config, build_config, chosen_settings, flatten, nested
from pbcurl.data.dataset import Dataset
from pbcurl.data.readers import read_dataset
from pbcurl.errors import EditedCode
from pbcurl.learn import loop
from pbcurl.measure.diagnostics import diagnostics
from pbcurl.measure.embedding import Embedder
from pbcurl.models.network import Network
from pbcurl.models.signature import probe_input
from pbcurl.monitor import Monitor
from pbcurl.pipeline import setup
from pbcurl.pipeline.division import Division, arranged, profile
from pbcurl.pipeline.exported import Exported
from pbcurl.pipeline.outline import outline
from pbcurl.pipeline.stages import Result, run_stages
from pbcurl.report.map_points import without_embeddings
from pbcurl.report.page import REPORT, write_report
from pbcurl.settings import DataConfig
from pbcurl.store.folder import MemoryFolder, RunFolder
from pbcurl.store.formats import format1
from pbcurl.store.formats.format2 import PlanRecord, RunRecord
from pbcurl.store.manifest import CODING, write_manifest
from pbcurl.store.ownership import check_same_run, exclusively, inherited_settings
from pbcurl.store.sweep import UNPAID, Slot, read_plan
from pbcurl.store.tools import write_classifier, write_gallery
from pbcurl.store.weights import write_trained

_LIBRARIES = ("jax", "flax", "numpy", "scikit-learn")
_ANCHORED = ("data.root", "data.path", "data.test_path", "model.weights", "prior.unlabelled")


@devices.single_precision()
def train(
    settings: Mapping[str, Any],
    monitor: Monitor,
    resume: str | None = None,
    slot: Slot | None = None,
    read: Callable[[DataConfig, Monitor], Dataset] = read_dataset,
    model: nnx.Module | None = None,
) -> RunFolder:
    """Make the run that these settings describe, or what is left of it, in `out` or in memory.

    `resume` is a command that continues the run, to show once the folder exists. `slot` is given
    for the runs of a sweep.
    """
    given, config = _anchored(chosen_settings(settings)), build_config(settings)
    devices.start(config.compute)
    monitor = monitor if devices.is_writer() else Monitor()
    dataset = read(config.data, monitor)
    folder: RunFolder = MemoryFolder()
    if config.out is not None:
        folder = RunFolder(Path(config.out).expanduser(), writable=devices.is_writer())
    earlier = _earlier_defaults(folder, slot, given, dataset)
    config, division = setup.settle(earlier | given, dataset)
    dataset = division.dataset
    opening = outline(config, division) + (f"\nTo resume: {resume}" if resume else "")
    if model is None:
        model = setup.model_for(config, dataset.example_shape, dataset.train.classes)
    network = setup.network_for(config, division, model)
    record = _record(config, division, network, model, tuple(sorted(given)))

    def finished() -> bool:
        try:
            check_same_run(folder, flatten(config), record)
        except EditedCode:
            if slot:
                slot.note_edit()
            raise
        return folder.is_finished()

    def fill() -> None:
        monitor.say(opening)
        stamped = _stamped(record, folder, config, slot)
        folder.write_json("run.json", asdict(stamped))
        folder.write_settings(nested(config))
        trainer = partial(loop.train, checkpoints=folder.checkpoints, monitor=monitor)
        result = run_stages(config, division, network, trainer, monitor, record.own)
        if (slot or stamped.sweep_stamp) and (certificate := result.certificate):
            unpaid = replace(certificate, assumptions=(*certificate.assumptions, UNPAID))
            result = replace(result, certificate=unpaid)
        _write_result(folder, config, division, network, result)
        _finish(folder, replace(stamped, finished=True, plan=PlanRecord.of(result.plan)))

    if config.out is None:
        fill()
        return folder
    if finished():
        if config.model.name == "custom":
            Exported(folder, model, trust=True)  # which refuses a model that computes otherwise
        monitor.say(f"{folder.path} is already finished.")
    else:
        with exclusively(folder) if folder.writable else contextlib.nullcontext():
            if not finished():  # another process may have had the folder since the first look
                fill()
    if folder.writable and not folder.has(REPORT):
        write_report(folder)
    return folder


def _earlier_defaults(
    folder: RunFolder, slot: Slot | None, given: dict[str, Any], dataset: Dataset
) -> dict[str, Any]:
    """A run that has begun, or that a sweep has planned, keeps the defaults of its day."""
    if folder.has("run.json") and folder.has("config.yaml"):
        data = profile(arranged(folder.read_config(), dataset))
        return inherited_settings(folder, given, flatten(build_config(given, data)), data)
    if slot and read_plan(slot.sweep).made_for == 1:
        return format1.defaults(given, profile(dataset))
    return {}


def _anchored(settings: dict[str, Any]) -> dict[str, Any]:
    """With absolute paths, so that `certify` finds the data from any folder."""
    paths = {key: Path(settings[key]).expanduser() for key in _ANCHORED if settings.get(key)}
    if (encoder := settings.get("data.encoder")) and Path(encoder).expanduser().is_dir():
        paths["data.encoder"] = Path(encoder).expanduser()
    return settings | {key: str(path.absolute()) for key, path in paths.items()}


def _record(
    config: Config, division: Division, network: Network, model: nnx.Module, given: tuple[str, ...]
) -> RunRecord:
    dataset = division.dataset
    return RunRecord(
        division.population.fingerprint,
        dataset.example_shape,
        dataset.columns,
        dataset.labels or dataset.class_names,
        {"pbcurl": __version__} | {name: version(name) for name in _LIBRARIES},
        f"{jax.device_count()} × {jax.devices()[0].device_kind}",
        setup.own_digest(config, division, model),
        setup.computation_digest(config, network, dataset.example_shape),
        given,
        division.data_key,
        asdict(dataset.encoder) if dataset.encoder else None,
    )


def _stamped(record: RunRecord, folder: RunFolder, config: Config, slot: Slot | None) -> RunRecord:
    """With its mark in a sweep's plan. A resumed run keeps the mark that it began with."""
    if folder.has("run.json"):
        return replace(record, sweep_stamp=folder.read_record().sweep_stamp)
    if not (slot and folder.writable):
        return record
    identity = " ".join(filter(None, [record.fingerprint, record.own, record.computation]))
    return replace(record, sweep_stamp=slot.claim_stamp(identity, setup.source_digests(config)))


def _write_result(
    folder: RunFolder, config: Config, division: Division, network: Network, result: Result
) -> None:
    shape = division.dataset.example_shape
    weights, probe = result.trained.network, None
    if config.model.name == "custom":
        probe = Embedder(network)(weights, probe_input(weights, shape))
    write_classifier(folder, result.exported.tools, probe)
    if any(claim.risk.uses_gallery for claim in result.plan.claims):
        write_gallery(folder, division.placed(result.exported.tools.gallery))
    if certificate := result.certificate:
        write_trained(folder, result.trained)
        folder.write_json("certificate.json", certificate.to_json())
    if division.coding:
        folder.write_json(CODING, division.coding.to_json())
    folder.write_arrays("network", weights)
    folder.write_arrays("split", {"roles": division.split.roles(len(division.dataset.train))})
    folder.write_history(result.history)
    folder.write_json("metrics.json", result.metrics)
    drawn = _diagnostics(result, config.seed)
    folder.write_json("diagnostics.json", without_embeddings(drawn))


def _finish(folder: RunFolder, record: RunRecord) -> None:
    """`run.json` comes last, since it is what marks the run as finished."""
    write_manifest(folder, asdict(record))
    folder.write_json("run.json", asdict(record))


def _diagnostics(result: Result, seed: int) -> dict[str, Any]:
    exported, inputs = result.exported, result.inputs
    parts = {"bound split" if result.certificate else "training": exported}
    if inputs.test:
        parts["test"] = replace(exported, part=inputs.test)
    return diagnostics(parts, seed)
