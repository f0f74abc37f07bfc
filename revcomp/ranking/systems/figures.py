"""The figures of a benchmark of whole systems."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from ...compendium.display import plots
from . import analysis
from .tables import SPLITS, heading, in_order, split


def differences_figure(results: xr.Dataset, baseline: str) -> Figure:
    """Each system less the baseline, with 95 % intervals: a panel for each metric."""
    results = in_order(analysis.mixed(results))
    table, metrics = analysis.differences(results, baseline), analysis.metrics_of(results, headline=True)
    names, looks = [name for name in results.system.values if name != baseline], _looks(results)
    columns = min(len(metrics), 4 if len(metrics) > 6 else 3)
    rows = -(-len(metrics) // columns)
    fig = Figure(figsize=(10, rows * (0.9 + 0.22 * len(names))), layout="constrained")
    axes = fig.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for ax, metric in zip(axes, metrics, strict=False):
        ax.axvline(0, color="0.3", lw=0.8)
        for position, name in enumerate(names):
            row = table.loc[metric, name]
            ax.errorbar(row.difference, position, xerr=row.high - row.difference, elinewidth=1, **looks[name])
        ax.set(xlabel=plots.plain(f"Δ {heading(results[metric])}"), ylim=(len(names) - 0.5, -0.5))
        ax.set_yticks(range(len(names)), map(plots.plain, names))
    for ax in axes[len(metrics) :]:
        ax.remove()
    return fig


def splits_figure(results: xr.Dataset) -> Figure:
    """Each system's means by microphones, noise, distance and room: a column for each metric."""
    results = in_order(analysis.mixed(results))
    metrics, looks = analysis.metrics_of(results, headline=True), _looks(results)
    splits = {by: {value: analysis.means(part) for value, part in split(results, by)} for by in SPLITS}
    splits = {by: means for by, means in splits.items() if len(means) > 1 or by == "mics"}
    heights = list(map(len, splits.values()))
    fig = Figure(figsize=(11, min(1.4 + 0.75 * sum(heights), 40)), layout="constrained")
    axes = fig.subplots(len(splits), len(metrics), sharex="col", sharey="row", height_ratios=heights, squeeze=False)
    for row, (by, means) in zip(axes, splits.items(), strict=True):
        for ax, metric in zip(row, metrics, strict=True):
            for band in range(1, len(means), 2):
                ax.axhspan(band - 0.5, band + 0.5, color="0.955", lw=0, zorder=0)
            for position, (name, look) in enumerate(looks.items()):
                height = np.arange(len(means)) + 0.84 * ((position + 0.5) / len(looks) - 0.5)
                ax.plot([table.loc[name, metric] for table in means.values()], height, ls="", **look)
            ax.grid(False, axis="y")
        row[0].set_yticks(range(len(means)), [plots.plain(str(value)) for value in means])
        row[0].set(ylabel=SPLITS[by], ylim=(len(means) - 0.5, -0.5))
    for ax, metric in zip(axes[-1], metrics, strict=True):
        ax.set_xlabel(plots.plain(heading(results[metric]).replace(" (", "\n(")))
    fig.legend(axes[0, 0].lines, map(plots.plain, looks), loc="outside upper center", ncols=7)
    fig.align_ylabels()
    return fig


def _looks(results: xr.Dataset) -> dict[str, dict]:
    """A colour and a marker for each system. The user's are black, and the control is open."""
    colours = ["0.5", "#999933", "#DDAA33", "#EE99AA", "#CC6677", "#882255", "#44AA99", "#56B4E9", "#AA4499"]
    colours += ["#117733", "#EE7733", "#0077BB", "#332288", "#CC3311"]
    looks = {}
    for index, name in enumerate(results.system.values):
        colour = "black" if results.own[index] else colours[sum(~results.own.values[:index]) % len(colours)]
        face = "none" if results.group[index] == "control" else colour
        looks[str(name)] = {"color": colour, "marker": "X^v<do>sDPph*H"[index % 14], "markersize": 4.5, "mfc": face}
    return looks
