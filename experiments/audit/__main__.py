"""The full audit. It fails if a sound scenario is caught or loose, or a planted fault is missed.

python -m experiments.audit [TEXT]     # only the scenarios whose names hold that text
"""

import sys

from experiments.audit.scenarios import FAULTY, SOUND
from experiments.audit.trial import audit
from experiments.common import save

REPETITIONS = 100


def main(only: str = "") -> None:
    wrong = []
    for name, scenario in (SOUND | FAULTY).items():
        if only in name:
            table = audit(scenario, REPETITIONS)
            print(name, table.round(3), sep="\n", flush=True)
            claims = {claim: row.dropna().to_dict() for claim, row in table.iterrows()}
            save("audit", {name: {"repetitions": REPETITIONS, "claims": claims}})
            wrong += [name] * bool(table.caught.any() != (name in FAULTY) or table.loose.any())
    if wrong:
        sys.exit(f"The audit failed: {', '.join(wrong)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
