from types import SimpleNamespace

import pytest

from pbcurl.cli.arguments import command_line


@pytest.mark.parametrize(("system", "quoted"), [("linux", "'out=a b'"), ("win32", '"out=a b"')])
def test_a_printed_command_is_quoted_for_the_systems_shell(monkeypatch, system, quoted):
    monkeypatch.setattr("pbcurl.cli.arguments.sys", SimpleNamespace(platform=system))
    assert command_line(["seed=1", "out=a b"]) == f"seed=1 {quoted}"
