"""The tables and figures of a benchmark of whole systems."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from ...compendium.display import plots, tables
from ...lab.statistics import ALPHA
from . import analysis

SPLITS = {"mics": "microphones", "noise": "noise", "distance": "distance", "room": "room"}
GROUPS = {"one": "1", "all": "all", "control": "control"}
TRAINED = (
    "GTCRN and UL-UNAS were trained mainly against noise; networks trained against reverberation report far larger "
    "gains on their own test sets, and none is among the baselines."
)


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Numbers with their formats. A bold cell is the number of a row and a heading; `key` says what bold means."""

    frame: pd.DataFrame
    caption: str
    formats: dict[str, str]
    bold: list[tuple[int, str]] = field(default_factory=list)
    key: str = ""

    @property
    def text(self) -> tuple[list[str], list[list[str]]]:
        """The headings and the rows."""
        frame = tables.flatten(self.frame)
        return list(frame.columns), tables.as_text(frame, self.formats)

    def _repr_html_(self) -> str:
        return tables.to_html(*self.text, f"{self.caption} {self.key}".strip(), bold=self.bold)

    def __repr__(self) -> str:
        columns, rows = self.text
        widths = [max(map(len, column)) for column in zip(columns, *rows, strict=True)]
        return "\n".join(
            "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) for name, *cells in [columns, *rows]
        )


def heading(scores: xr.DataArray) -> str:
    units = "" if scores.units == "1" else f" ({scores.units})"
    return f"{scores.long_name}{units}{ {1: ' ↑', -1: ' ↓', 0: ''}[scores.better] }"


def in_order(results: xr.Dataset) -> xr.Dataset:
    """The one-microphone systems first, and the control last."""
    return results.isel(system=np.argsort([list(GROUPS).index(group) for group in results.group.values], kind="stable"))


def systems_table(results: xr.Dataset, *, headline: bool = True) -> Table:
    """A row for each system, with its means over all items that have a reference."""
    results = in_order(analysis.mixed(results))
    metrics = analysis.metrics_of(results, headline=headline)
    frame, bold = _means(results, metrics)
    frame.insert(0, "mics", [GROUPS[group] for group in results.group.values])
    counts = ", ".join(map(str, np.unique(results.mics)))
    caption = f"Means over {results.sizes['item']} items with {counts} microphones, against the dry speech."
    key = (
        "Bold marks the best among the one-microphone systems and among the others, and those that a paired test "
        "cannot tell from it (clustered by room and speaker, Holm-corrected, 5 %)."
    )
    caption += " The control adds a 300 Hz high-pass filter, and shows which metrics reward it." * (
        "control" in results.group
    )
    if "wer" in results:
        heard = results.words.values[results.words.values > 0]
        caption += f" WER is Whisper's, on {len(heard)} of the items with {heard.sum()} words."
    caption += " A dash means that a score is missing for some item." * bool(frame.isna().any(axis=None))
    return Table(frame, caption, _formats(results), bold, key)


def microphones_table(results: xr.Dataset) -> Table:
    """A block for each number of microphones. In the first, every system hears the same single microphone."""
    results = in_order(analysis.mixed(results))
    frames: dict[int, pd.DataFrame] = {}
    bold = []
    for count, part in results.groupby("mics"):
        names, group = part.system.values, part.group.values
        if count == 1:  # without the systems that pass a lone microphone through, and without twins
            twin = np.isin(names, [f"{name}, 1 mic" for name in names])
            shown = ((group == "one") | (part.rtf != 0).any("item").values) & ~twin
        else:
            shown = (group != "one") | (names == names[0])
        part = part.assign_coords(group=("system", np.where(group == "control", group, "all"))).isel(system=shown)
        frame, cells = _means(part, analysis.metrics_of(results, headline=True))
        bold += [(row + sum(map(len, frames.values())), column) for row, column in cells]
        frames[count] = frame.assign(RTF=part.rtf.to_pandas().median(axis=1))
    caption = "Means by the number of microphones. RTF is the median of processor time over duration."
    key = "Bold marks each block's best and its ties."
    return Table(pd.concat(frames, names=["mics"]), caption, _formats(results) | {"RTF": ".3f"}, bold, key)


def real_table(results: xr.Dataset) -> Table:
    """The real recording with all its microphones, scored by the metrics that need no reference."""
    real = in_order(results.isel(item=~results.reference.values))
    real = real.isel(item=[int(real.mics.values.argmax())])
    metrics = [metric for metric in analysis.metrics_of(real) if real[metric].needs == "nothing"]
    caption = f"One real recording with {real.mics.item()} microphones. These metrics cannot detect lost speech."
    return Table(_means(real, metrics)[0], caption, _formats(real))


def differences_table(results: xr.Dataset, baseline: str) -> Table:
    results = in_order(analysis.mixed(results))
    frame = analysis.differences(results, baseline).drop(columns="sentence").loc[analysis.metrics_of(results)]
    frame = frame.rename(index=lambda metric: heading(results[metric]), level="metric")
    formats = dict.fromkeys(["difference", "low", "high"], "+.3f") | {"p": ".4f", "p_holm": ".4f"}
    bold = [(int(row), "difference") for row in np.flatnonzero(frame.p_holm < ALPHA)]
    caption = f"Each system less {baseline}, with its 95 % interval."
    return Table(frame, caption, formats, bold, "Bold marks a p under 0.05 after Holm's correction for that metric.")


def ranks_table(results: xr.Dataset) -> Table:
    results = in_order(analysis.mixed(results))
    means = analysis.means(results)
    ranks = {
        heading(results[metric]): (-results[metric].better * means[metric]).rank(method="min")
        for metric in analysis.metrics_of(results, headline=True)
        if results[metric].better
    }
    return Table(pd.DataFrame(ranks), "The rank that each metric gives each system.", dict.fromkeys(ranks, ".0f"))


def split_table(results: xr.Dataset, by: str) -> Table:
    """Every metric's means for each value of one of the `SPLITS`."""
    results = in_order(analysis.mixed(results))
    frames = {value: analysis.means(part) for value, part in _parts(results, by)}
    frame = pd.concat(frames, names=[by]).rename(columns=lambda metric: heading(results[metric]))
    return Table(frame, f"Means by {SPLITS[by]}.", _formats(results))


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
    splits = {by: {value: analysis.means(part) for value, part in _parts(results, by)} for by in SPLITS}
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


def _means(results: xr.Dataset, metrics: list[str]) -> tuple[pd.DataFrame, list[tuple[int, str]]]:
    frame = analysis.means(results[metrics])
    bold = [
        (frame.index.get_loc(name), heading(results[metric]))
        for metric in metrics
        for name in analysis.winners(results, metric)
    ]
    return frame.rename(columns=lambda metric: heading(results[metric])), bold


def _formats(results: xr.Dataset) -> dict[str, str]:
    return {heading(results[metric]): f".{results[metric].digits}f" for metric in analysis.metrics_of(results)}


def _parts(results: xr.Dataset, by: str) -> list[tuple[str, xr.Dataset]]:
    """In the order of the manifest."""
    labels = results[by].values
    return [(str(value) or "unknown", results.isel(item=labels == value)) for value in pd.unique(labels)]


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
