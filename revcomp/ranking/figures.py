"""The figure of a comparison: its differences with their intervals."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..compendium.display import plots
from ..lab.statistics import ALPHA
from .comparison import Comparison
from .tables import heading

MAX_COLUMNS = 5


def differences_caption(comparison: Comparison) -> str:
    return (
        f"Mean differences from {comparison.baseline}, with 95 % intervals. Filled markers are significant, and the "
        f"arrows point to the better values. {comparison.test}"
    )


def differences_figure(comparison: Comparison, series: Mapping[str, Mapping[str, str]] | None = None) -> Figure:
    """A panel for each headline metric, and a row for each method of the family.

    With `series`, several methods share a row: each series has its colour, and maps the rows' labels to methods.
    """
    series, metrics = series or {"": {name: name for name in comparison.family}}, comparison.headline
    ticks = list(dict.fromkeys(tick for methods in series.values() for tick in methods))
    rows = -(-len(metrics) // MAX_COLUMNS)
    columns = -(-len(metrics) // rows)
    height = 0.4 + rows * (0.65 + len(ticks) * (0.15 + 0.07 * len(series))) + 0.25 * (len(series) // 3)
    fig = Figure(figsize=(2.2 + 1.7 * max(columns, 2), height), layout="constrained")
    axes = fig.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    looks: list[dict[str, Any]] = [
        {"color": f"C{index}", "marker": "osD^v"[index % 5], "ms": 4.5, "ls": ""} for index in range(len(series))
    ]
    for ax, metric in zip(axes, metrics, strict=False):
        ax.axvline(0, color="0.3", lw=0.8)
        for index, (methods, look) in enumerate(zip(series.values(), looks, strict=True)):
            part = comparison.differences.loc[[(metric.name, name) for name in methods.values()]]
            y = np.array([ticks.index(tick) for tick in methods]) + 0.7 * ((index + 0.5) / len(series) - 0.5)
            ax.errorbar(part.difference, y, xerr=part.high_holm - part.difference, elinewidth=1, mfc="white", **look)
            ax.plot(part.difference.where(part.p_holm < ALPHA), y, zorder=3, **look)
        ax.set_title(plots.plain(textwrap.fill(heading(metric), 22)), size="medium")
        ax.locator_params(axis="x", nbins=3)
    for ax in axes[len(metrics) :]:
        ax.remove()
    axes[0].set_yticks(range(len(ticks)), [plots.plain(textwrap.fill(tick, 40)) for tick in ticks])
    axes[0].set_ylim(max(len(ticks), 1) - 0.5, -0.5)
    fig.supxlabel(plots.plain(f"difference from {comparison.baseline}"), size="medium")
    if any(series):
        handles = [Line2D([], [], **look) for look in looks]
        fig.legend(handles, map(plots.plain, series), loc="outside upper center", ncols=3)
    return fig
