"""Tables as pandas frames, and users' text kept as text in them."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from pbcurl.certify.certificate import Certificate
from pbcurl.report.terminal import claim_rows

_LATEX = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "[": "{[}",
    "*": "{*}",
}
_LATEX |= {"~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "δ": r"$\delta$", "μ": r"$\mu$"}
_LATEX |= {"λ": r"$\lambda$", "χ": r"$\chi$", "²": "$^2$"}


def exports(table: pd.DataFrame) -> dict[str, str]:
    """A table of text in three formats, by their suffixes."""

    def escaped(escape: Any) -> pd.DataFrame:
        return table.map(escape).rename(columns=escape)

    return {
        "md": escaped(_markdown).to_markdown(index=False, disable_numparse=True) + "\n",
        "tex": escaped(_latex).to_latex(index=False),
        "csv": escaped(inert).to_csv(index=False),
    }


def _markdown(cell: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(cell.split()))


def _latex(cell: str) -> str:
    return " ".join(cell.split()).translate(str.maketrans(_LATEX))


def inert(cell: Any) -> Any:
    """Text that a spreadsheet will not take for a formula."""
    formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if formula and cell != "-" else cell


def claim_table(certificate: Certificate, metrics: Mapping[str, Any]) -> pd.DataFrame:
    return pd.DataFrame(claim_rows(certificate, metrics))
