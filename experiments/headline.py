"""The README's figures: each default run, from an empty cache, with a seed unused in tuning.

python -m experiments.headline DATA_ROOT [digits auslan cifar100 auslan_sequence]
"""

import sys

from experiments.common import claim_figures, command, machine, save
from pbcurl.store.folder import RunFolder
from pbcurl.store.ownership import fresh_path

RUNS = {
    "digits": ["data=digits", "seed=1"],
    "auslan": ["data=auslan", "seed=1"],
    "cifar100": ["data=cifar100", "seed=1"],
    "auslan_sequence": ["data=auslan", "tuples=sequence", "seed=1"],
}


def main(root: str, *names: str) -> None:
    for name in names or RUNS:
        folder = RunFolder(fresh_path(name))
        cost = command("train", *RUNS[name], f"data.root={root}", f"out={folder.path}")
        metrics = folder.read_json("metrics.json")
        record = {
            "command": " ".join(["pbcurl train", *RUNS[name]]),
            "machine": machine(),
            **cost,
            "claims": claim_figures(folder.read_certificate()),
            "test": metrics["test"],
            "test_prior": metrics["test_prior"],
            **({"untrained": metrics["untrained"]} if "untrained" in metrics else {}),
        }
        save("headline", {name: record})


if __name__ == "__main__":
    main(*sys.argv[1:])
