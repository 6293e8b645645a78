import io

from rich.console import Console

from pbcurl.report.progress import ConsoleMonitor


def test_a_terminal_gets_a_bar():
    screen = io.StringIO()
    console = Console(file=screen, force_terminal=True, force_interactive=True, width=80)
    with ConsoleMonitor(console).task("training the posterior", 10) as update:
        update(5, {"loss": 0.5, "kl": 1234.5, "bound": 0.25})
    assert "━" in screen.getvalue()
    assert "loss 0.500  KL 1234.5  bound ≈ 0.250" in screen.getvalue()
