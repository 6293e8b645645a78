import subprocess
import sys

from tests.helpers import shell


def test_a_refusal_is_the_only_line():
    done = shell(["data=table", "data.path=absent.csv"])
    assert (done.returncode, done.stderr) == (1, "pbcurl: absent.csv: there is no such file.\n")


def test_help_imports_nothing_heavy():
    code = "import sys; from pbcurl.cli import main; main(['--help']); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "pbcurl certify run=RUN" in output
    assert not {"jax", "numpy", "hydra"} & set(output.split())
