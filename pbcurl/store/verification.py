"""Checking that a certificate follows from its run's files. It needs neither the data nor JAX."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from importlib import resources
from typing import Any

import jsonschema
import numpy as np

from pbcurl.bounds import grid_log_std
from pbcurl.certify.certificate import FORMAT, Certificate
from pbcurl.certify.claims import Ingredients, make_claims, restate
from pbcurl.certify.estimate import Measurement
from pbcurl.certify.plan import Plan, PlannedClaim, claimable
from pbcurl.certify.terms import Subject
from pbcurl.certify.theorems import THEOREMS
from pbcurl.config.notes import assumptions, doubts
from pbcurl.errors import PbcurlError, RunError, first_few
from pbcurl.store.folder import RunFolder
from pbcurl.store.manifest import changes
from pbcurl.store.tools import read_classifier, read_gallery
from pbcurl.store.weights import read_trained
from pbcurl.streams import Stream, keyed

MEASUREMENTS = (
    "What needs the data: the empirical risks, the classifier and any gallery or threshold, the "
    "counts of units and of listed tuples, and the names of the classes and the columns."
)


@dataclass(repr=False)
class Verification:
    """It is true if nothing failed."""

    checked: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    trusted: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return not self.failures

    def __repr__(self) -> str:
        lists = {"Checked": self.checked, "Taken on trust": self.trusted}
        shown = lists if self else {"FAILS verification": self.failures}
        return "\n".join("\n- ".join([f"{title}:", *items]) for title, items in shown.items())

    def check(self, what: str, faults: Iterator[str]) -> None:
        found: list[str] = []
        try:
            found.extend(faults)
        except (
            PbcurlError,
            ArithmeticError,
            AttributeError,
            LookupError,
            TypeError,
            ValueError,
        ) as error:
            found.append(f"{str(error).rstrip('.')}. So this is not known: {what}")
        self.failures += found
        self.checked += [] if found else [what]


def verify_run(folder: RunFolder) -> Verification:
    result = Verification()
    result.check("Every value and every array has its recorded hash.", changes(folder))
    if result and folder.read_config().is_baseline:
        raise RunError(f"{folder.path} is a baseline, which has no certificate.")
    result.check("The certificate follows its schema.", _schema_faults(folder))
    result.check(
        "The exported network is the prior's, with the posterior's rounded draw if there is one.",
        _weight_faults(folder, result.trusted),
    )
    result.check(
        "Every divergence follows from the weights, every m from the law and the counts, and every "
        "bound from those.",
        _claim_faults(folder),
    )
    result.check("The ledger sums to at most δ.", _ledger_faults(folder))
    result.trusted += [
        MEASUREMENTS,
        "That the prior, the shares of δ and each theorem's parameters were fixed without the "
        "bound split, and that this run was not picked from several.",
        "The data's name, the test figures and report.html, which pbcurl report makes afresh.",
    ]
    if result:  # also those that the settings call for, in case one was deleted
        config, certificate = folder.read_config(), folder.read_certificate()
        stated = *certificate.assumptions, *assumptions(config, certificate.data)
        warned = (f"Despite the warning: {w}" for w in (*certificate.warnings, *doubts(config)))
        result.trusted += dict.fromkeys([*stated, *warned])
    return result


def differences(
    stored: Any, expected: Any, path: str, ignored: tuple[str, ...] = ("purpose",)
) -> Iterator[str]:
    """Where two JSON values differ by more than rounding, but for the `ignored` keys.

    Those are for words, which may change between releases.
    """
    if isinstance(stored, Mapping) and isinstance(expected, Mapping):
        for key in (key for key in {**stored, **expected} if key not in ignored):
            yield from differences(stored.get(key), expected.get(key), f"{path} {key}", ignored)
    elif isinstance(stored, list | tuple) and isinstance(expected, list | tuple):
        if len(stored) != len(expected):
            yield f"{path} has {len(stored)} entries, and should have {len(expected)}."
        for index, (left, right) in enumerate(zip(stored, expected, strict=False)):
            yield from differences(left, right, f"{path}[{index}]", ignored)
    elif stored != expected:
        numbers = isinstance(stored, int | float) and isinstance(expected, int | float)
        tolerance = 1e-8 if path.endswith("divergence") else 0.0  # a sum that nearly cancels
        if not (numbers and math.isclose(stored, expected, rel_tol=1e-9, abs_tol=tolerance)):
            yield f"{path} is {stored!r}, and should be {expected!r}."


def _schema_faults(folder: RunFolder) -> Iterator[str]:
    text = resources.files("pbcurl.store.formats").joinpath("certificate.schema.json").read_bytes()
    validator = jsonschema.Draft202012Validator(json.loads(text))
    for error in validator.iter_errors({"format": FORMAT} | folder.read_json("certificate.json")):
        yield f"certificate.json, at {error.json_path}: {error.message[:200]}."


def _weight_faults(folder: RunFolder, trusted: list[str]) -> Iterator[str]:
    trained, network, config = (
        read_trained(folder),
        folder.read_arrays("network"),
        folder.read_config(),
    )
    expected, record = trained.network, folder.read_record()
    if wrong := [n for n in expected | network if not _same(expected.get(n), network.get(n))]:
        yield f"network.safetensors is not the rounded draw over the prior, at {first_few(wrong)}."
    if (config.method == "holdout") != (trained.posterior is None):
        yield f"The stored weights are not those of method={config.method}."
    if trained.posterior and trained.draw:
        again = trained.posterior.draw(
            Stream.DRAW.generator(keyed(config.seed, record.data_key, record.own))
        )
        wrong = [n for n, w in again.items() if not np.allclose(w, trained.draw[n], 1e-12, 1e-14)]
        if wrong and record.versions["numpy"] != np.__version__:
            trusted.append("That the draw is the seed's: this NumPy's generator gives another.")
        elif wrong:
            yield f"draw.safetensors is not the posterior's draw, at {first_few(wrong)}."


def _same(left: np.ndarray | None, right: np.ndarray | None) -> bool:
    return left is not None and right is not None and np.array_equal(left, right, equal_nan=True)


def _claim_faults(folder: RunFolder) -> Iterator[str]:
    certificate, plan, trained = folder.read_certificate(), folder.read_plan(), read_trained(folder)
    if trained.prior and folder.read_config().prior.variance == "grid":
        index, widths = certificate.claims[0].grid_index, trained.prior.log_std.values()
        if index is None or not all(np.allclose(w, grid_log_std(index), 0, 1e-12) for w in widths):
            yield f"The prior's variance is not the grid's at grid_index {index}."
        trained = replace(trained, grid_index=index)
    measurements = Ingredients.from_certificate(plan, certificate).measurements
    for planned in filter(None, [*plan.claims, *(claim.comparison for claim in plan.claims)]):
        yield from _plan_faults(planned, measurements[planned.key])
    yield from _tool_faults(folder, plan, certificate)
    labels = folder.read_record().labels
    names = [str(int(x) if isinstance(x, float) and x % 1 == 0 else x) for x in labels]
    yield from differences(names, certificate.data.classes, "run.json: labels")
    delta = plan.claims[0].terms.delta
    claims, ledger = make_claims(plan, Ingredients.from_weights(plan, measurements, trained), delta)
    expected = replace(certificate, delta=delta, claims=claims, ledger=ledger)
    yield from differences(asdict(certificate), asdict(expected), "certificate.json:")
    for name in folder.names():
        if name.startswith("certificate-delta-"):
            other = folder.read_certificate(name)
            again = restate(expected, plan, other.delta)
            yield from differences(asdict(other), asdict(again), f"{name}:")


def _tool_faults(folder: RunFolder, plan: Plan, certificate: Certificate) -> Iterator[str]:
    """The claims must be about the classifier, gallery and threshold that the run applies."""
    pairs, classes = (
        list(zip(plan.claims, certificate.claims, strict=False)),
        certificate.data.classes,
    )
    if len(read_classifier(folder).bias) != len(classes):
        yield "classifier.safetensors does not have a score for each class."
    if sizes := {claim.gallery for planned, claim in pairs if planned.risk.uses_gallery}:
        yield from differences(list(sizes), [len(read_gallery(folder).embeddings)], "The gallery")
    if any(planned.risk.uses_threshold == (claim.threshold is None) for planned, claim in pairs):
        yield "A claim has a threshold if it is on matching, and only then."
    if len({claim.threshold for claim in certificate.claims} - {None}) > 1:
        yield "The claims on matching have different thresholds."
    if (bounded := [c.class_ for _, c in pairs if c.class_ is not None]) not in ([], list(classes)):
        yield f"Each class should have one claim of its own, and {len(bounded)} are made."


def _plan_faults(planned: PlannedClaim, measurement: Measurement) -> Iterator[str]:
    risk, subject, sample, theorem = planned.risk, planned.subject, planned.sample, planned.theorem
    name, n = f"{subject.shown_as} {risk.name}", planned.sampling.draws
    if any((e.n, e.method) != (n, planned.method) for e in measurement.estimates):
        yield f"The {name} estimate should have the method {planned.method!r} and n = {n}."
    admitted = THEOREMS[planned.terms.theorem].family
    if theorem.name not in admitted or not theorem.applies(risk, subject, sample):
        yield f"The theorem {theorem.name!r} does not apply to the {name} claim."
    possible = risk.of_posterior or subject is not Subject.POSTERIOR
    if not possible or risk not in claimable(planned.terms, planned.whole)[0]:
        yield f"The {name} claim does not fit this run's scope, law, network and counts."


def _ledger_faults(folder: RunFolder) -> Iterator[str]:
    certificate = folder.read_certificate()
    for name, entries in ("ledger", certificate.ledger), ("claims", certificate.claims):
        if not (total := math.fsum(entry.delta for entry in entries)) <= certificate.delta:
            yield f"The shares of δ in the {name} sum to {total}, above {certificate.delta}."
