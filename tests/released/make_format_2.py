"""Make format-2.tar.xz: tiny runs of the second release, and what that release gave for each.

It works only with commit f65fb07, whose behaviour it records, and needs the extra `pretrained`.
From the root of a clone:

    git worktree add ../pbcurl-format-2 f65fb07
    PYTHONPATH=../pbcurl-format-2:tests/released python -P tests/released/make_format_2.py
"""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import recording

import pbcurl
from pbcurl.cli import main

COMMIT = "f65fb07"

ROWS = "data=arrays data.path=data/rows.npz"
GROUPED = "data=arrays data.path=data/grouped.npz"
IDENTITIES = "data=arrays data.path=data/identities.npz"
MIXED = "data=table data.path=data/mixed.csv data.label=kind"
SEPARATE = f"{MIXED} data.test_share=0.2 data.test_order=separate"
TEXTS = (
    "data=table data.path=data/texts.csv data.label=kind data.text=wish "
    "data.encoder=sentence-transformers/all-MiniLM-L6-v2"
)
DIGITS = "data=digits split_seed=1"
MODEL = "model.hidden=[4] model.dim=3"
PRIOR = "prior.steps=10 prior.lr=0.1"
POSTERIOR = "posterior.steps=6"
DRAWS = "monte_carlo.draws=200 monte_carlo.tuples=2000"
SHORT = f"{PRIOR} {POSTERIOR} {DRAWS}"
TINY = f"{MODEL} {SHORT}"

RUNS = {
    "grouped": f"{GROUPED} {TINY}",
    "defaults": f"{ROWS} {MODEL}",
    "mixed": f"{MIXED} data.test_share=0.2 {TINY}",
    "separate": f"{SEPARATE} {TINY}",
    "supervised": f"{MIXED} claims=[top1,class_top1] {SHORT}",
    "search": f"{ROWS} claims=[miss1,miss5] gallery.size=30 {TINY}",
    "matching": f"{IDENTITIES} claims=[miss1,false_match,false_non_match] match.rate=0.1 {TINY}",
    "random": f"{ROWS} prior=random posterior.steps=60 {DRAWS}",
    "identity": f"{ROWS} method=holdout model=identity {DRAWS}",
    "adapter": f"{ROWS} model=adapter {SHORT}",
    "transfer": f"{ROWS} transfer=true {TINY}",
    "pool": f"{ROWS} scope=pool k=2 {TINY}",
    "chi2": f"data=arrays data.path=data/sequences.npz scope=dependent dependence.T=3 "
    f"theorem=chi2 {TINY}",
    "augmentation": f"data=arrays data.path=data/unlabelled.npz {TINY}",
    "baseline": f"{ROWS} method=contrastive {MODEL} {POSTERIOR}",
    "own": f"{ROWS} model._target_=own_code.small +model.width=4 {SHORT}",
    "digits": f"{DIGITS} {TINY}",
    "pretrained": f"{TEXTS} method=holdout model=identity {DRAWS}",
}
# The new examples of each run whose data is not rows of four numbers.
INPUTS = dict.fromkeys(["mixed", "separate", "supervised"], "data/new-mixed.csv")
INPUTS |= {"digits": "data/new-digits.npy", "pretrained": "data/new-texts.csv"}
# Each command, and the words of each selection from it.
SWEEPS = {
    "sweep": (
        f"-m {GROUPED} seed=1,2,3 posterior.validation=0.15 {TINY}",
        ["", "by=s-valid", "by=det-valid risk=top1", "subject=posterior delta=0.01"],
    ),
    "digits-sweep": (f"-m {DIGITS} seed=1,2 {TINY}", ["", "risk=top1"]),
}
# Each command, the stage in which Ctrl-C stops it, and how many such stages end before that.
UNFINISHED = {
    "stopped-in-prior": (f"{ROWS} {TINY}", "prior", 0),
    "stopped-in-posterior": (f"{MIXED} data.test_share=0.2 {TINY}", "posterior", 0),
    "stopped-separate": (f"{SEPARATE} {TINY}", "posterior", 0),
    "stopped-sweep": (f"-m {ROWS} seed=1,2,3 {TINY}", "posterior", 1),
}


def write_inputs():
    recording.write_inputs()
    rng = np.random.default_rng(1)

    def mixed(rows):
        y = np.arange(rows) % 3
        days = pd.to_timedelta(90 * y + rng.integers(150, size=rows), unit="D")
        table = pd.DataFrame(
            {
                "height": (10 + 3 * y + rng.normal(size=rows)).round(1),
                "soil": np.array(["clay", "sand", "löss"])[(y + (rng.random(rows) < 0.2)) % 3],
                "planted": (pd.Timestamp("2020-01-01") + days).strftime("%Y-%m-%d"),
                "rings": rng.integers(5, 40, size=rows),
            }
        )
        empty = (rng.random(table.shape) < 0.1) & (table.columns != "rings")
        return table.mask(empty).assign(kind=np.array(["oak", "ash", "élm"])[y])

    mixed(240).to_csv("data/mixed.csv", index=False)
    new = mixed(8).drop(columns="kind")
    new.loc[0, "soil"] = "peat"  # which training never saw
    new.loc[1, "height"] = new.loc[2, "soil"] = new.loc[3, "planted"] = None
    new.iloc[:, ::-1].to_csv("data/new-mixed.csv", index=False)

    groups = np.arange(360) // 3
    x = rng.normal(size=(120, 4))[groups] + 0.2 * rng.normal(size=(360, 4))
    np.savez("data/identities.npz", x=np.float32(x.round(2)), groups=groups)
    np.save("data/new-digits.npy", np.float32(rng.integers(17, size=(6, 64))))

    things = {"fruit": ["apple", "pear", "plum", "peach"], "car": ["Ford", "Fiat", "Volvo", "Audi"]}
    wishes = [
        (f"I want {count} of the {thing}", kind)
        for kind in things
        for thing in things[kind]
        for count in range(8)
    ]
    pd.DataFrame(wishes, columns=["wish", "kind"]).to_csv("data/texts.csv", index=False)
    Path("data/new-texts.csv").write_text("wish\na ripe mango\nmy old Toyota\n")


def from_python(run, source):
    """What only a `Run` gives."""
    record = {"settings": run.settings, "metrics": run.metrics, "split": run.split.tolist()}
    risks = [claim.risk for claim in run.certificate.claims] if run.certificate else []
    if risks and run.settings["classifier"] == "linear":
        record["classes"] = run.classes.tolist()
        record["probabilities"] = run.predict_proba(source).tolist()
    if "miss1" in risks:
        found = run.search(source, k=3)
        record["search"] = {"rows": found.rows.tolist(), "scores": found.scores.tolist()}
    if "false_match" in risks:
        new = np.load(source)
        record["matches"] = [run.match(new[[row]], new).tolist() for row in range(len(new))]
    return record


def record_run(name, words):
    from pbcurl.report.earned import earned
    from pbcurl.store.folder import RunFolder

    source, path = INPUTS.get(name, "data/new.npy"), Path("runs", name)
    record = recording.record_run(name, words, source)
    if summary := earned(RunFolder(path)):
        record["prior_read"] = summary.text.partition(". ")[0] + "."
    return record | from_python(pbcurl.load(path, trust=True), source)


def record_pickles():
    """A run that has no folder. Once its certificate has been read, a pickle holds that too."""
    data, source = np.load("data/rows.npz"), "data/new.npy"
    run = pbcurl.fit(**data, model__hidden=[4], model__dim=3, **recording.FIT_SETTINGS)
    Path("fresh.pickle").write_bytes(pickle.dumps(run))
    record = from_python(run, source) | {
        "input": source,
        "embeddings": run.embed(source).tolist(),
        "labels": run.predict(source).tolist(),
        "certificate": run.certificate.to_json(),
    }
    Path("used.pickle").write_bytes(pickle.dumps(run))
    return record


def make():
    from pbcurl.learn import loop

    write_inputs()
    expected = {
        "runs": {name: record_run(name, words) for name, words in RUNS.items()},
        "fit": recording.record_fit(),
        "pickled": record_pickles(),
        "unfinished": {
            name: recording.record_unfinished(loop, name, *how) for name, how in UNFINISHED.items()
        },
    }
    expected |= {name: recording.record_sweep(name, *how) for name, how in SWEEPS.items()}
    main(["certify", "run=runs/grouped", "delta=0.2"])
    return expected


if __name__ == "__main__":
    recording.make_archive("format-2", COMMIT, make)
