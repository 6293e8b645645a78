"""Search texts, with a bound on how often a search misses.

    pip install ".[pretrained]"
    python examples/search.py banking77.csv "My card has not come yet"

The CSV file has the columns `text` and `category`. Texts of one category answer each other.
"""

import sys

import pandas as pd

import pbcurl


def main(path: str, question: str) -> None:
    table = pd.read_csv(path)
    texts, intents = list(table["text"]), list(table["category"])

    # missK is how often no text of a new question's own category is among its first K results.
    run = pbcurl.fit(texts, intents, claims=["miss1", "miss10"])
    print(run.certificate)

    found = run.search([question], k=3)
    print(f"\nNearest to {question!r}:")
    for row, score in zip(found.rows[0], found.scores[0], strict=True):
        print(f"{score:.2f}  {intents[row]}: {texts[row]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
