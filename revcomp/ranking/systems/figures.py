"""The figure of a benchmark of whole systems."""

import numpy as np
from matplotlib.figure import Figure

from ...compendium.display import plots
from ..comparison import Comparison
from ..tables import heading
from .analysis import split
from .tables import SPLITS


def splits_figure(comparison: Comparison) -> Figure:
    """Each system's means by microphones, noise, distance and room: a column for each headline metric."""
    metrics, looks = comparison.headline, _looks(comparison)
    splits = {by: {value: part.means for value, part in split(comparison, by).items()} for by in SPLITS}
    splits = {by: means for by, means in splits.items() if len(means) > 1 or by == "mics"}
    heights = list(map(len, splits.values()))
    fig = Figure(figsize=(11, min(1.4 + 0.75 * sum(heights), 40)), layout="constrained")
    axes = fig.subplots(len(splits), len(metrics), sharex="col", sharey="row", height_ratios=heights, squeeze=False)
    for row, (by, means) in zip(axes, splits.items(), strict=True):
        for ax, metric in zip(row, metrics, strict=True):
            for band in range(1, len(means), 2):
                ax.axhspan(band - 0.5, band + 0.5, color="0.955", lw=0, zorder=0)
            values = np.transpose([table[metric.name] for table in means.values()])  # (system, value of the split)
            for position, look in enumerate(looks.values()):
                height = np.arange(len(means)) + 0.84 * ((position + 0.5) / len(looks) - 0.5)
                ax.plot(values[position], height, ls="", **look)
            ax.grid(False, axis="y")
        row[0].set_yticks(range(len(means)), [plots.plain(str(value)) for value in means])
        row[0].set(ylabel=SPLITS[by], ylim=(len(means) - 0.5, -0.5))
    for ax, metric in zip(axes[-1], metrics, strict=True):
        ax.locator_params(axis="x", nbins=3)
        ax.set_xlabel(plots.plain(heading(metric).replace(" (", "\n(")))
    fig.legend(axes[0, 0].lines, map(plots.plain, looks), loc="outside upper center", ncols=7)
    fig.align_ylabels()
    return fig


def _looks(comparison: Comparison) -> dict[str, dict]:
    """A colour and a marker for each system. The user's are black, and the control is open."""
    colours = ["0.5", "#999933", "#DDAA33", "#EE99AA", "#CC6677", "#882255", "#44AA99", "#56B4E9", "#AA4499"]
    colours += ["#117733", "#EE7733", "#0077BB", "#332288", "#CC3311"]
    markers = "X^v<do>sDPph*"  # one fewer than the colours, so that two systems never share both
    looks, own = {}, [name in comparison.own for name in comparison.methods]
    for index, name in enumerate(comparison.methods):
        colour = "black" if own[index] else colours[own[:index].count(False) % len(colours)]
        face = "none" if name in comparison.controls else colour
        looks[name] = {"color": colour, "marker": markers[index % len(markers)], "markersize": 4.5, "mfc": face}
    return looks
