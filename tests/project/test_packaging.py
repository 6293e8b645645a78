import subprocess
import sys
import zipfile
from pathlib import Path

import yaml

import pbcurl
from pbcurl.config.recipes import RECIPES

ROOT = Path(__file__).parents[2]


def test_the_wheel_finds_its_presets_from_any_folder(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    code = (
        "import sys; sys.path.insert(0, 'site'); from pbcurl.cli import main; import pbcurl.files; "
        "print(pbcurl.files.CONF); main(['experiment=paper_auslan', '--cfg', 'job'])"
    )
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert output.startswith(str(tmp_path.resolve() / "site"))
    assert "scope: pool" in output and "name: paper_mlp" in output
    shipped = {path.name for path in (tmp_path / "site/pbcurl").rglob("*")}
    assert {"py.typed", *(f"{name}.yaml" for name in RECIPES)} <= shipped


def test_the_citation_and_the_changelog_have_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_bytes())["version"] == pbcurl.__version__
    assert f"\n## {pbcurl.__version__}\n" in (ROOT / "CHANGELOG.md").read_text()
