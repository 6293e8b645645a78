"""Format 1, and its upgrade to format 2. The words and the defaults here are that release's."""

import functools
from collections.abc import Mapping
from importlib import resources
from typing import Any

import yaml

from pbcurl.config import DataProfile, flatten

Json = dict[str, Any]
# Today's word for what a word of its commands meant.
PRESETS = {"experiment=paper_cifar100": "experiment=paper_cifar100_long"}
# The settings that it lacked, as it behaved.
_LATER_PRIOR = {"zero_mean": False, "positives": None}
_LATER_AUGMENT = {"warp": 0.0}
_LATER_DATA: Json = {"categories": [], "text": None, "encoder": None, "folders": [], "axes": "keep"}
_LATER: Json = {"classifier": "mean", "gallery": {"size": 10_000}, "match": {"rate": 0.01}}
_NOTE_IDS = {  # of the notes that code must recognise, by how they began
    "This run was not picked from its sweep": "unpaid-choice",
    "It is the best of ": "paid-choice",
    "The defaults for ": "tuned-on-bound-split",
    "T = ": "false-dependence",
    "With dependence.layout=paper": "paper-layout",
}


def upgrade(name: str, content: Json) -> Json:
    """The content of the file with that name, as format 2 has it."""
    kind = "certificate.json" if name.startswith("certificate-") else name
    upgrades = {
        "config.yaml": _config,
        "run.json": _run,
        "certificate.json": _certificate,
        "sweep.json": _sweep,
        "selection.json": _selection,
    }
    return upgrades[kind](content) if kind in upgrades else content


def defaults(given: Mapping[str, Any], data: DataProfile) -> Json:
    """What every setting came to in that release, for these given ones and this data."""
    table, prior = _table(), given.get("prior.name")
    model = "custom" if given.get("model._target_") else "cnn" if data.images else "mlp"
    model, law = given.get("model.name", model), given.get("tuples") or _law(given, data)
    found = table["general"] | {"model.name": model, "tuples": law} | table["models"][model]
    if model == "cnn":
        found["prior.steps"] = min(1000, max(100, data.units // 4))
    if law == "augmentation":
        found |= table["image_views" if data.images else "row_views"]
    found |= table["data"].get(f"{given.get('data.name', 'digits')} {model} {law}", {})
    if prior == "given" or given.get("model.weights") or given.get("model.freeze"):
        found["model.standardise"] = False
    found |= table["priors"].get(prior, {})
    if given.get("posterior.objective", "bound") != "bound":
        found |= table["paper_objective"]
    if given.get("method") in ("contrastive", "supervised"):
        found |= table["baseline"]
    if "loss" in given:
        found["model.prototypes"] = given["loss"] == "prototype"
    if (found | given)["model.prototypes"]:
        found |= {"loss": "prototype", "model.norm_bound": None}
    if data.images and (found | given)["posterior.layers"] == "all":
        found |= table["costly_draws"]
    found |= {f"{s}.steps": None for s in ("prior", "posterior") if given.get(f"{s}.epochs")}
    found |= {"data.test_order": _test_order(given.get("data.test_share")), "claims": ()}
    found |= {f"prior.{key}": value for key, value in _LATER_PRIOR.items()}
    found |= {f"data.{key}": value for key, value in _LATER_DATA.items()}
    found |= flatten(_LATER | {"augment": _LATER_AUGMENT})
    return {key: tuple(value) if isinstance(value, list) else value for key, value in found.items()}


@functools.cache
def _table() -> Json:
    text = resources.files(__package__).joinpath("format1-defaults.yaml").read_bytes()
    return dict(yaml.safe_load(text))


def _law(given: Mapping[str, Any], data: DataProfile) -> str:
    if given.get("scope") == "dependent":
        return "sequence"
    if not data.labelled:
        return "group" if data.grouped else "augmentation"
    return "none" if given.get("rho") == "population" or data.spanning else "class"


def _test_order(test_share: float | None) -> str:
    return "separate" if test_share else "tail"


def _config(content: Json) -> Json:
    order = _test_order(content["data"]["test_share"])
    data = content["data"] | _LATER_DATA | {"test_order": order}
    prior, augment = content["prior"] | _LATER_PRIOR, content["augment"] | _LATER_AUGMENT
    return content | _LATER | {"data": data, "prior": prior, "augment": augment, "claims": []}


def _run(content: Json) -> Json:
    def planned(claim: Json) -> Json:
        compared = claim["theorem"] in ("kl", "catoni") and not claim["surrogate"]
        yardstick = {"theorem": "holdout", "parameters": {}} if compared else None
        return claim | {"parameters": _parameters(claim), "yardstick": yardstick}

    plan = content.get("plan")
    plan = plan and plan | {"claims": [planned(claim) for claim in plan["claims"]]}
    return content | {"plan": plan, "given": None, "data_key": None, "computation": None}


def _parameters(claim: Json) -> Json:
    key = {"catoni": "lam", "chi2": "dependence"}.get(claim["theorem"])
    return {key: claim[key]} if key else {}


def _certificate(content: Json) -> Json:
    def claim(entry: Json) -> Json:
        added = {"statistics": [], "theorem": "holdout", "parameters": {}}
        holdout = entry["holdout"] and entry["holdout"] | added
        entry = entry | ({"classifier": "mean"} if entry["law"] == "mean_classifier" else {})
        return entry | {"parameters": _parameters(entry), "statistics": [], "holdout": holdout}

    def share(entry: Json) -> Json:
        """Its purpose was, for example, "network infonce_loss from below: Monte Carlo"."""
        about, _, use = entry["purpose"].partition(": ")
        subject, risk, *below = about.split()
        side, use = "lower" if below else "upper", {"Monte Carlo": "estimate"}.get(use, use)
        return {"id": f"{subject}/{risk}/{side}/{use}"} | entry

    def note_id(text: str) -> str:
        ids = (id for start, id in _NOTE_IDS.items() if text.startswith(start))
        return next(ids, "unidentified")

    ids = {key: list(map(note_id, content[key])) for key in ("dropped", "assumptions", "warnings")}
    claims, ledger = list(map(claim, content["claims"])), list(map(share, content["ledger"]))
    views = content["data"]["views"]
    data = content["data"] | {"views": views and views | _LATER_AUGMENT}
    return content | {"claims": claims, "ledger": ledger, "ids": ids, "data": data}


def _sweep(content: Json) -> Json:
    """A setting that adapted had the default "auto", so a plan lists any value given for it."""
    table, adaptive = _table(), {"model.name", "loss", "tuples"}
    for name in "models", "data", "priors":
        adaptive = adaptive.union(*table[name].values())
    for name in "row_views", "image_views", "paper_objective", "costly_draws":
        adaptive |= table[name].keys()
    fixed = {key: str(value) for key, value in table["general"].items() if key not in adaptive}
    return content | {"made_for": 1, "defaults": fixed | dict.fromkeys(adaptive, "auto")}


def _selection(content: Json) -> Json:
    certificate = content["best"]["certificate"]
    best = content["best"] | {"certificate": certificate and _certificate(certificate)}
    return content | {"best": best, "unrecorded": ["empirical", "kl"]}
