"""Run the README's commands, and keep what they print in results/transcript.txt.

    python -m experiments.transcript penguins.csv

The file is the Palmer penguins, with the label `species`. `python -m experiments.pages` then copies
the transcript into the manual.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
COMMANDS = (
    "head -3 penguins.csv",
    "pbcurl train data=table data.path=penguins.csv data.label=species out=penguins",
    "pbcurl verify run=penguins",
)


def output_of(command: str, folder: str) -> str:
    """Standard output alone: progress goes to standard error."""
    words = shlex.split(command)
    if words[0] == "pbcurl":
        words = [sys.executable, "-m", *words]
    environment = os.environ | {"COLUMNS": "96", "PYTHONPATH": str(ROOT), "PYTHONUTF8": "1"}
    output = subprocess.check_output(words, cwd=folder, env=environment, encoding="utf-8")
    return "\n".join(line.rstrip() for line in output.strip().splitlines())


def main(table: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(table, Path(folder, "penguins.csv"))
        text = "".join(f"$ {command}\n{output_of(command, folder)}\n" for command in COMMANDS)
    path = ROOT / "experiments" / "results" / "transcript.txt"
    path.write_text(text, encoding="utf-8")
    print(f"Wrote {path}")


if __name__ == "__main__":
    main(*sys.argv[1:])
