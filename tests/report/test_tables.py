import pandas as pd

from pbcurl.report.tables import exports
from tests.report.conftest import NAMES


def test_markdown_and_latex_escape_every_special_character():
    texts = exports(pd.DataFrame({"δ": NAMES[:4]}))
    assert r"\$a\_\{b\$ \& 50\%" in texts["tex"] and r"\textbar{}\textbackslash{}x" in texts["tex"]
    assert r"\<script\>" in texts["md"] and r"猫\|\\x" in texts["md"]
