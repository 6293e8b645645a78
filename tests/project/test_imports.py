"""The source imports one way: between packages, and between the files of one."""

import ast
import graphlib
import re
from pathlib import Path

from pbcurl.architectures import ARCHITECTURES
from pbcurl.methods import METHODS
from pbcurl.priors import PRIORS
from pbcurl.sources import SOURCES
from pbcurl.uses import USES

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/architecture.md").read_text().partition("\n## Kinds")[0]
ORDER = re.findall(r"^\| `([a-z]+)` \|", PAGE, re.MULTILINE)
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.glob("pbcurl/**/*.py")
}
TABLES = {
    "architectures": ARCHITECTURES,
    "methods": METHODS,
    "priors": PRIORS,
    "sources": SOURCES,
    "uses": USES,
}


def imports(module):
    """All of them: inside functions, for type checking alone, and by a table of kinds."""
    found = set()
    for node in ast.walk(ast.parse(FILES[module].read_text())):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
            found |= {name if name in FILES else node.module for name in names}
    return found | {f"{module}.{kind}" for kind in TABLES.get(module.removeprefix("pbcurl."), ())}


def test_packages_import_only_from_those_above_them():
    assert {path.parent.name for path in ROOT.glob("pbcurl/*/__init__.py")} == set(ORDER)
    for position, package in enumerate(ORDER):
        forbidden = [f"pbcurl.{later}" for later in ORDER[position + 1 :]]
        forbidden += ["unittest", "hydra._internal"]
        forbidden += [] if package == "cli" else ["hydra", "omegaconf"]
        for module in FILES:
            if f"{module}.".startswith(f"pbcurl.{package}."):
                assert not [m for m in imports(module) if m.startswith(tuple(forbidden))], module


def test_no_files_import_each_other_in_a_cycle():
    # The top-level package only offers names to users, and holds the version.
    graph = {module: imports(module) & FILES.keys() - {"pbcurl"} for module in FILES}
    assert "pbcurl.priors.base" in graph["pbcurl.priors.learned"]
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(FILES)


def test_each_folder_of_tests_mirrors_a_package():
    folders = {path.parent.name for path in ROOT.glob("tests/*/test_*.py")}
    assert folders - {"experiments", "project", "released"} == set(ORDER)
