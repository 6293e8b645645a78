"""The charts of what is built on the embeddings: classes, search and matching."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pbcurl.certify.certificate import Claim
from pbcurl.certify.risks import risk_of
from pbcurl.report.drawing import (
    BLUE,
    GREEN,
    ORANGE,
    chart,
    logarithmic,
    new_figure,
    short,
)

Lines = Mapping[str, Sequence[Sequence[float]]]  # points, by the part of the data that gave them
_LOWEST = 1e-4  # on a logarithmic axis


@chart
def classes(errors: pd.DataFrame) -> Figure:
    """From the best class to the worst, with names if they fit."""
    order = "bound" if "bound" in errors else errors.columns[0]
    errors, named = errors.sort_values(order), len(errors) <= 100
    figure, places = new_figure(2.9), np.arange(len(errors))
    axes = figure.subplots()
    if named:
        axes.bar(places, errors.iloc[:, 0], color=BLUE, label=errors.columns[0])
    else:
        axes.plot(places, errors.iloc[:, 0], color=BLUE, label=errors.columns[0], zorder=3)
    if "test" in errors:
        axes.plot(places, errors.test, "o", ms=3 if named else 1, color=ORANGE, label="test")
    if "bound" in errors:
        axes.hlines(errors.bound, places - 0.4, places + 0.4, "k", label="certified bound")
    if named:
        crowded = sum(len(short(name)) + 2 for name in errors.index) > 80
        axes.set_xticks(places, map(short, errors.index), rotation=90 if crowded else 0)
        axes.tick_params("x", labelsize=9 if len(errors) <= 40 else 5, length=0)
    axes.set(ylabel="TOP-1 risk", xlim=(-0.7, len(errors) - 0.3), ylim=(0, None))
    figure.legend(loc="outside upper left", ncols=3)
    return figure


@chart
def recall(lines: Lines, claims: Sequence[Claim]) -> Figure:
    figure = new_figure(2.8)
    axes = figure.subplots()
    _draw(axes, lines)
    by_claim = (risk_of(claim).marks(claim).get("recall", []) for claim in claims)
    marks = np.array([point for points in by_claim for point in points])
    axes.plot(*marks.reshape(-1, 2).T, "k^", label="certified, at least", clip_on=False)
    for k, least in marks:
        axes.annotate(f"{least:.3f}", (k, least), (6, -9), textcoords="offset points")
    axes.margins(y=0.15)
    axes.set(xscale="log", xlabel="k", ylabel="recall at k", ylim=(None, 1.01))
    logarithmic(axes.xaxis)
    figure.legend(loc="outside upper left", ncols=3)
    return figure


@chart
def matching(lines: Lines, claims: Sequence[Claim]) -> Figure:
    """An error that is not claimed has the bound 1."""
    figure, by_risk = new_figure(3.2), {claim.risk: claim for claim in claims}
    axes, both = (
        figure.subplots(),
        [by_risk.get(name) for name in ("false_match", "false_non_match")],
    )
    _draw(axes, lines)
    x, y = (claim.shown if claim else 1.0 for claim in both)
    axes.fill_between([_LOWEST, x], _LOWEST, y, color=GREEN, alpha=0.15, lw=0)
    axes.plot(x, y, "ks", ms=5, label=f"certified: {x:.3f} and {y:.3f}", clip_on=False)
    if all(both):
        at = (max(claim.empirical, _LOWEST) for claim in both if claim)
        axes.plot(*at, "o", mfc="none", mec="k", ms=8, label="the threshold", clip_on=False)
    axes.set(xscale="log", yscale="log", xlim=(_LOWEST, 1), ylim=(_LOWEST, 1))
    axes.set(xlabel="false match", ylabel="false non-match")
    logarithmic(axes.xaxis)
    logarithmic(axes.yaxis)
    figure.legend(loc="outside upper left", ncols=4)
    return figure


def _draw(axes: Axes, lines: Lines) -> None:
    for (part, points), colour in zip(lines.items(), (BLUE, ORANGE), strict=False):
        axes.plot(*np.transpose(points), color=colour, label=part)


CURVES = {"recall": recall, "matching": matching}  # by their keys in diagnostics.json
