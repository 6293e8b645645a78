"""A run's evidence: a run folder in memory that holds only what verification reads.

Each file, setting and array is put in by name, so whatever a later release stores is left out.
"""

from dataclasses import asdict

import numpy as np

from pbcurl.certify.claim_settings import ClaimSettings
from pbcurl.certify.scopes import SCOPES
from pbcurl.data.laws import LAWS
from pbcurl.errors import RunError
from pbcurl.models.trained import Trained
from pbcurl.settings import Configurable
from pbcurl.store.claims import read_arrays
from pbcurl.store.evidence_file import INDEX, RESTATEMENT
from pbcurl.store.folder import MemoryFolder, RunFolder
from pbcurl.store.manifest import run_digest, write_manifest
from pbcurl.store.paths import shared_certificate
from pbcurl.store.records import RunRecord
from pbcurl.store.verification import Verification, require_verified, verify_run
from pbcurl.store.weights import read_trained, write_trained
from pbcurl.uses import USES, uses_of

_SETTINGS = (
    "seed",
    "scope",
    "tuples",
    "rho",
    "loss",
    "k",
    "model.norm_bound",
    "prior.variance",
    "posterior.validation",
)
# And the settings that these own.
_CLAIMED_BY: list[type[Configurable]] = [
    ClaimSettings,
    *SCOPES.values(),
    *LAWS.values(),
    *USES.values(),
]


def evidence_of(run: RunFolder) -> MemoryFolder:
    """The evidence of a sound run of any format, in today's."""
    require_verified(run, "it is not exported")
    if not run.has_certificate():
        raise RunError(f"{run.path} is a baseline, which has no certificate to give evidence of.")
    evidence = MemoryFolder(f"the evidence of {run.path}")
    settings = run.read_settings()
    if not isinstance(settings["loss"], str):  # the user's own, whose arguments may be anything
        settings["loss"] = "custom"
    keys = [*_SETTINGS, *(key for owner in _CLAIMED_BY for key in owner.declarations())]
    evidence.write_settings({key: settings[key] for key in keys})
    for name in "certificate.json", *filter(RESTATEMENT.fullmatch, run.names()):
        evidence.write_json(name, shared_certificate(run.read_certificate(name), run).to_json())

    trained = _under_the_gaussian(read_trained(run))
    write_trained(evidence, trained)
    evidence.write_arrays("network", trained.network)
    for use in uses_of(settings):  # only the lengths of what it fitted are checked
        if use.file and (arrays := read_arrays(run, use)):
            empty = {name: np.empty((*array.shape[:1], 0)) for name, array in arrays.items()}
            evidence.write_arrays(use.file, empty)

    record = asdict(_verified_part(run.read_record()))
    evidence.write_json("run.json", record)
    # The run's own manifest would let a reader test guesses at what is left out.
    write_manifest(evidence, record)
    evidence.write_json(INDEX, {"run": run_digest(run)})
    require_verified(evidence, "it is not exported")
    return evidence


def verify_evidence(evidence: RunFolder) -> Verification:
    """Verify it as a run, and add what only the run's own folder could show."""
    result = verify_run(evidence)
    result.trusted += [
        "That this is the evidence of the run whose hash is "
        f"{evidence.read_json(INDEX).get('run')!r:.66}.",
        "That the exported network's other weights are the prior's. The file holds only those "
        "under the posterior, and so none with method=holdout.",
    ]
    return result


def _under_the_gaussian(trained: Trained) -> Trained:
    """Frozen arrays enter no divergence, and some are fitted straight to the prior split."""
    means = trained.prior.mean if trained.prior else {}
    return Trained(means, trained.prior, trained.posterior, trained.draw)


def _verified_part(record: RunRecord) -> RunRecord:
    return RunRecord(
        fingerprint=record.fingerprint,
        example_shape=record.example_shape,
        columns=None,
        labels=record.labels,
        versions=record.versions,
        devices="",
        own=record.own,
        computation=None,
        given=None,
        data_key=record.data_key,
        exported=record.exported,
        finished=True,
        plan=record.plan,
    )
