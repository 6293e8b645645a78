"""Certify a classifier of a table's rows.

    python examples/table.py penguins.csv species
    python examples/table.py visits.csv diagnosis patient

The arguments are a CSV file, its column of labels, and its column of groups if rows are related.
"""

import sys

import pandas as pd

import pbcurl


def main(path: str, label: str, group: str | None = None) -> None:
    table = pd.read_csv(path)  # numbers, categories, dates and empty cells are all fine

    # Naming the one claim that we need, beforehand, gives it all of delta and so a lower bound.
    run = pbcurl.fit(table, label, group, claims=["top1"], delta=0.05)
    print(run.certificate)

    # Look only at rows of the prior split. Choices made from the others would void the bound.
    rows = table[run.split == "prior"].head()
    print(rows.assign(predicted=run.predict(rows)))

    # Whoever gets this folder can check the bound, without the table.
    run.save("table-run")
    print("Verified:", bool(pbcurl.load("table-run").verify()))


if __name__ == "__main__":
    main(*sys.argv[1:])
