"""Make format-1.tar.xz: tiny runs of the first release, and what that release gave for each.

It works only with commit 3afae69, whose behaviour it records. From the root of a clone:

    git worktree add ../pbcurl-format-1 3afae69
    PYTHONPATH=../pbcurl-format-1:tests/released python -P tests/released/make_format_1.py
"""

import recording

from pbcurl.cli import main

COMMIT = "3afae69"

ROWS = "data=arrays data.path=data/rows.npz"
GROUPED = "data=arrays data.path=data/grouped.npz"
TABLE = "data=table data.path=data/table.csv data.label=kind data.drop=[note]"
SEQUENCES = "data=arrays data.path=data/sequences.npz scope=dependent dependence.T=3"
UNLABELLED = "data=arrays data.path=data/unlabelled.npz"
MODEL = "model.hidden=[4] model.dim=3"
PRIOR = "prior.steps=10 prior.lr=0.1"
POSTERIOR = "posterior.steps=6"
DRAWS = "monte_carlo.draws=200 monte_carlo.tuples=2000"
TINY = f"{MODEL} {PRIOR} {POSTERIOR} {DRAWS}"

RUNS = {
    "grouped": f"{GROUPED} {TINY}",
    "defaults": f"{ROWS} {MODEL}",
    "holdout": f"{TABLE} data.test_share=0.2 method=holdout {MODEL} {PRIOR} {DRAWS}",
    "pool": f"{ROWS} scope=pool prior=random posterior.objective=paper posterior.batches=fixed "
    f"k=2 {MODEL} {POSTERIOR} {DRAWS}",
    "chi2": f"{SEQUENCES} theorem=chi2 {TINY}",
    "dependent": f"{SEQUENCES} {TINY}",
    "transfer": f"{ROWS} transfer=true {TINY}",
    "augmentation": f"{UNLABELLED} {TINY}",
    "population": f"{ROWS} rho=population {TINY}",
    "baseline": f"{ROWS} method=contrastive {MODEL} {POSTERIOR}",
    "own": f"{ROWS} model._target_=own_code.small +model.width=4 {PRIOR} {POSTERIOR} {DRAWS}",
}
SWEEP = f"-m {GROUPED} seed=1,2,3 posterior.validation=0.15 {TINY}"
SELECTIONS = ["", "by=s-valid", "by=det-valid risk=top1", "subject=posterior delta=0.01"]
# Each command, the stage in which Ctrl-C stops it, and how many such stages end before that.
UNFINISHED = {
    "stopped-in-prior": (f"{ROWS} {TINY}", "prior", 0),
    "stopped-in-posterior": (f"{ROWS} {TINY}", "posterior", 0),
    "stopped-sweep": (f"-m {ROWS} seed=1,2,3 {TINY}", "posterior", 1),
}


def record_run(name, words):
    source = "data/new.csv" if words.startswith(TABLE) else "data/new.npy"
    return recording.record_run(name, words, source)


def make():
    from pbcurl.training import loop

    recording.write_inputs()
    expected = {
        "runs": {name: record_run(name, words) for name, words in RUNS.items()},
        "fit": recording.record_fit(),
        "sweep": recording.record_sweep("sweep", SWEEP, SELECTIONS),
        "unfinished": {
            name: recording.record_unfinished(loop, name, *how) for name, how in UNFINISHED.items()
        },
    }
    main(["certify", "run=runs/grouped", "delta=0.2"])
    return expected


if __name__ == "__main__":
    recording.make_archive("format-1", COMMIT, make)
