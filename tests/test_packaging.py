import ast
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ORDER = re.findall(r"^\| `([a-z]+)` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)


def test_packages_import_only_from_those_above_them():
    assert {path.parent.name for path in ROOT.glob("pbcurl/*/__init__.py")} == set(ORDER)
    for position, package in enumerate(ORDER):
        forbidden = [f"pbcurl.{later}" for later in ORDER[position + 1 :]]
        forbidden += ["unittest", "hydra._internal"] + (
            [] if package == "cli" else ["hydra", "omegaconf"]
        )
        for path in (ROOT / "pbcurl" / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    module = getattr(node, "module", None) or node.names[0].name
                    assert not module.startswith(tuple(forbidden)), f"{path} imports {module}"


@pytest.mark.slow
def test_any_module_can_be_the_first_imported():
    """A circle of imports fails only when it is entered at the wrong module."""
    code = """
import importlib, pkgutil, sys, pbcurl
names = [found.name for found in pkgutil.walk_packages(pbcurl.__path__, "pbcurl.")]
for name in set(names) - {"pbcurl.__main__"}:
    for loaded in sys.modules.keys() & set(names):
        del sys.modules[loaded]
    importlib.import_module(name)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_wheel_finds_its_presets_from_any_folder(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    code = (
        "import sys; sys.path.insert(0, 'site'); from pbcurl.cli import main, train; "
        "print(train.CONF); main(['experiment=paper_auslan', '--cfg', 'job'])"
    )
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert output.startswith(str(tmp_path.resolve() / "site"))
    assert "scope: pool" in output and "name: paper_mlp" in output
