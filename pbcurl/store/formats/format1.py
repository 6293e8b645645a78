"""The upgrade from format 1 to format 2. The words here are that release's."""

from typing import Any

Json = dict[str, Any]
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


def _config(content: Json) -> Json:
    order = "separate" if content["data"]["test_share"] else "tail"
    data = content["data"] | _LATER_DATA | {"test_order": order}
    prior, augment = content["prior"] | _LATER_PRIOR, content["augment"] | _LATER_AUGMENT
    compute = {"deterministic": False} | content["compute"]
    groups = {"data": data, "prior": prior, "augment": augment, "compute": compute}
    return content | _LATER | groups | {"claims": []}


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
    """Its plan lists what differed from defaults that it did not record."""
    return content | {"made_for": 1, "defaults": {}}


def _selection(content: Json) -> Json:
    certificate = content["best"]["certificate"]
    best = content["best"] | {"certificate": certificate and _certificate(certificate)}
    return content | {"best": best, "unrecorded": ["empirical", "kl"]}
