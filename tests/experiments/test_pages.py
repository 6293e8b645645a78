"""The manual's generated blocks, against the results files."""

import subprocess
import sys

import pytest

from experiments.audit.scenarios import FAULTY
from experiments.pages import BLOCKS, MARKED, ROOT, audit, cells, pages, refreshed


@pytest.mark.parametrize("page", pages(), ids=lambda page: page.name)
def test_a_page_agrees_with_its_results_files(page):
    text = page.read_text(encoding="utf-8")
    assert text == refreshed(text), "run python -m experiments.pages"


def test_each_block_stands_once():
    names = [name for page in pages() for name in MARKED.findall(page.read_text(encoding="utf-8"))]
    assert sorted(names) == sorted(BLOCKS)


def test_a_changed_file_changes_its_block_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(cells, "RESULTS", tmp_path)
    record = '{"kl": {"m": 10, "bound": 0.1231, "test": 0.1231, "untrained": 0.5}}'
    (tmp_path / "sequences.json").write_text(record)
    new = refreshed("above\n<!-- generated: long_sequences -->\nstale\n<!-- end -->\nbelow\n")
    assert "| kl | 10 | 0.124 | 0.123 / 0.500 |" in new  # only the bound is rounded up
    assert new.startswith("above\n") and new.endswith("\nbelow\n") and "stale" not in new


@pytest.mark.parametrize(
    "text",
    [
        "<!-- generated: no_such_block -->\n<!-- end -->\n",
        "<!-- generated: seeds -->\nprose\n<!-- generated: ranking -->\n<!-- end -->\n",
        "<!--generated: seeds-->\n<!-- end -->\n",
    ],
)
def test_a_broken_marker_is_an_error(text):
    with pytest.raises(ValueError):
        refreshed(text)


def test_the_audit_tables_know_which_scenarios_are_faults():
    assert set(audit.FAULTS) == set(FAULTY)


def test_it_needs_neither_jax_nor_torch():
    code = "import sys, experiments.pages; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not {"jax", "torch"} & set(loaded)
