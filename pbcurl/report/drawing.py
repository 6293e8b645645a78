"""What the charts share. Each is an SVG image in a data URI, which a browser never runs as code."""

import base64
import functools
import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

BLUE, ORANGE, GREEN, PURPLE, GREY = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#b8bec6"
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "pbcurl",
    "text.parse_math": False,  # a user's $ is only a $
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9.5,
    "legend.frameon": False,
}


def chart(draw: Callable[..., Figure]) -> Callable[..., str]:
    @functools.wraps(draw)
    def as_image(*arguments: Any) -> str:
        with mpl.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser has the fonts
            draw(*arguments).savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
        return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()

    return as_image


def new_figure(height: float) -> Figure:
    return Figure(figsize=(7.6, height), layout="constrained")


def short(name: object) -> str:
    printable = "".join(sign if sign.isprintable() else " " for sign in str(name))
    return printable if len(printable) <= 28 else printable[:27] + "…"


def logarithmic(axis: Any) -> None:
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())
