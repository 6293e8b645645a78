"""What a run says before it trains: how it read the data, what that can give, and what is amiss."""

from collections.abc import Iterator

from pbcurl.certify.plan import make_plan
from pbcurl.certify.sample import Sample
from pbcurl.certify.terms import Terms
from pbcurl.config import Config
from pbcurl.config.assemble import terms_for
from pbcurl.config.notes import assumptions, doubts
from pbcurl.data.checks import column_warnings, duplicate_warnings, origin_warnings
from pbcurl.data.coding import by_slot
from pbcurl.data.dataset import Dataset
from pbcurl.errors import first_few
from pbcurl.monitor import Monitor
from pbcurl.notes import Note
from pbcurl.pipeline.division import Division
from pbcurl.settings import DataConfig

_OUTLINED = ("contrastive", "top1")  # one risk of tuples, and one of the classifier


def outline(config: Config, division: Division) -> str:
    lines = [_data(division.dataset, config.data), *_reading(division), _split(config, division)]
    if extra := division.extra:
        lines.append(
            f"The prior also gets {len(extra.x):,} unlabelled rows. {extra.left_out:,} more match "
            "rows of the bound split, and are left out."
        )
    if config.splits_data and len(division.split.test or ()) > len(division.split.bound):
        lines.append(
            "The test share comes out of the bound split, and is now the larger of the two. For "
            "tighter bounds, lower data.test_share."
        )
    if new := division.dataset.new_classes:
        lines.append(
            f"The test set has classes that the training data lacks ({first_few(map(repr, new))}). "
            "They get their own figures, and none of the classifier."
        )
    if not config.is_baseline:
        lines.append(_limits(terms_for(config), division.sample))
    return "\n".join(lines)


def announce(config: Config, division: Division, monitor: Monitor) -> list[Note]:
    """Say which claims will be absent, and give the warnings that are known before training."""
    dataset, rho, warnings = division.as_read, division.sample.law.classes.rho, []
    if config.splits_data:  # the paper's protocols assume nothing that duplicates would break
        warnings += duplicate_warnings(dataset, division.split, rho)
    warnings += [*column_warnings(dataset), *division.warnings, *doubts(config)]
    if (config.model.name, config.classifier) == (
        "identity",
        "mean",
    ) and not config.model.standardise:
        warnings += origin_warnings(division.dataset, division.split)
    for reason in make_plan(terms_for(config), division.sample, {}).dropped:
        monitor.say(reason)
    for warning in warnings:
        monitor.warn(warning)
    return warnings


def stated_assumptions(config: Config, division: Division) -> tuple[Note, ...]:
    stated = assumptions(config, division.population)
    stated += [Note(text, "about-the-data") for text in division.dataset.notes]
    return (*stated, division.extra.assumption) if division.extra else tuple(stated)


def _data(dataset: Dataset, settings: DataConfig) -> str:
    rows, units = len(dataset.train), len(dataset.train.units)
    held = f"{units:,} {dataset.unit_name}s" + (f" ({rows:,} rows)" if rows != units else "")
    held += f" by {settings.group!r}" if settings.group else ""
    shape = "×".join(map(str, dataset.example_shape)) + " numbers"
    shape += f" ({first_few(dataset.columns, 3)})" if dataset.columns else ""
    classes = f"in {dataset.train.classes} classes ({first_few(dataset.class_names, 3)})"
    classes += f" by {settings.label!r}" if settings.label else ""
    classes = classes if dataset.labelled else "with no labels"
    return f"{dataset.name}: {held} of {shape}, {classes}."


def _reading(division: Division) -> Iterator[str]:
    """What became of anything that was not a plain number."""
    dataset, coding = division.dataset, division.coding
    if shape := dataset.given_shape:
        axes = "height × width" if len(shape) == 2 else "channels × height × width"
        yield f"Its examples are read as images of {axes}. If they are not, set data.axes=keep."
    if encoder := dataset.encoder:
        yield f"They come through the frozen encoder {encoder.name}."
    if coding is None:
        return
    names = [column.name for column in by_slot(coding.columns)]
    used = {*coding.kept, *(slot for slot, levels in coding.levels if levels)}
    found = {
        "Categories, with their levels": [f"{names[at]} ({len(of)})" for at, of in coding.levels],
        "Dates": [names[slot] for slot in coding.dates],
        "Empty cells are filled and flagged in": [names[slot] for slot in coding.flagged],
        "Left out, with nothing to learn from": [n for at, n in enumerate(names) if at not in used],
    }
    for title, listed in found.items():
        if listed:
            yield f"{title}: {first_few(dict.fromkeys(listed), 8)}."


def _split(config: Config, division: Division) -> str:
    dataset, split, sample, uses = division.dataset, division.split, division.sample, []
    if config.is_baseline:
        uses.append(f"{len(split.prior):,} for training")
    elif config.splits_data:
        uses.append(f"{len(split.prior):,} for the prior, {len(split.bound):,} for the bound")
    if sample.tuples and not config.is_baseline:
        uses.append(f"a list of {sample.tuples:,} tuples")
    if split.validation:
        uses.append(f"{len(split.validation):,} for validation")
    rows = len(split.test.rows) if split.test else len(dataset.test or ())
    test = f"{rows:,} test rows" if rows else "No test set"
    law = f"the {sample.law.name} law" if sample.law.mistake else "no tuple law"
    spans = " Some groups span classes, so all are one stratum." if dataset.train.spanning else ""
    return f"Of those {dataset.unit_name}s: {', '.join(uses)}. {test}; {law}.{spans}"


def _limits(terms: Terms, sample: Sample) -> str:
    """The hold-out bound of a network that makes no mistake, which no certificate can beat."""
    claims, found = make_plan(terms, sample, {}).claims, {}
    for claim in [claim for claim in claims if claim.risk.name in _OUTLINED] or [
        min(claims, key=lambda claim: claim.m)
    ]:
        best = claim.comparison or claim  # the χ² bound has no comparison
        lowest = claim.offset + best.theorem.lowest(best.m, terms.delta)
        label = claim.risk.label_of(claim.risk.name)
        found[label] = f"{min(lowest, 1):.3g} for {label} (m = {int(best.m):,})"
    return f"With this much data, no bound can be below {' or '.join(found.values())}."
