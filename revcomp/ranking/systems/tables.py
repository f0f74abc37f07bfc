"""The tables of a benchmark of whole systems. All but `real_table` compare the items that have a reference."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
import xarray as xr

from ...compendium.display.tables import Table
from ..comparison import Comparison, enumerated
from ..tables import heading, means_table
from . import analysis

SPLITS = {"mics": "microphones", "noise": "noise", "distance": "distance", "room": "room"}
OURS = ("enhance", "classic", "stream", "blind MWF")
TRAINED = (
    "GTCRN and UL-UNAS were trained mainly against noise; networks trained against reverberation report far larger "
    "gains on their own test sets, and none is among the baselines."
)


def systems_table(comparison: Comparison) -> Table:
    """The main table: a block for each number of microphones, in which all systems have the same input."""
    blocks = analysis.by_microphones(comparison)
    return means_table(blocks, _caption(comparison, blocks), by="mics")


def microphones_table(comparison: Comparison) -> Table:
    """As `systems_table`, with every metric and the real-time factor."""
    blocks = analysis.by_microphones(comparison)
    caption = f"{_caption(comparison, blocks)} RTF is the median of CPU time over duration."
    table = means_table(blocks, caption, by="mics", metrics=comparison.metrics)
    rtf = pd.concat([block.scores.rtf.transpose("method", ...).to_pandas().median(axis=1) for block in blocks.values()])
    formats = {heading(metric): f".{metric.digits}f" for metric in comparison.metrics} | {"RTF": ".3f"}
    frame, data = (pd.DataFrame(each).assign(RTF=rtf.values) for each in (table.frame, table.data))
    return replace(table, frame=frame, data=data, formats=formats)


def overview_table(comparison: Comparison, metrics: Sequence[str]) -> Table:
    """A short form of `systems_table`: a row for each system, and for some metrics a column for each block."""
    blocks = analysis.by_microphones(comparison)
    columns, formats, best = {}, {}, []
    for metric in (metric for metric in comparison.metrics if metric.name in metrics):
        for count, block in blocks.items():
            title = f"{heading(metric)} {count} {'mic' if count == '1' else 'mics'}"
            columns[title] = block.means[metric.name].rename(lambda name: name.removesuffix(", 1 mic"))
            formats[title] = f".{metric.digits}f"
            best += [(name.removesuffix(", 1 mic"), title) for name in block.best(metric)]
    frame = pd.DataFrame(columns)
    names = [name for name in comparison.methods if name in frame.index]
    names += [name for name in frame.index if name not in names]
    key = (
        "Bold marks the best mean, controls apart. A dash means that the system does not work with so many microphones."
    )
    bold = [(names.index(name), title) for name, title in best]
    return Table(frame.loc[names].rename_axis("system"), _caption(comparison, blocks), formats, bold, key)


def pooled_table(comparison: Comparison) -> Table:
    """Every metric's mean over all items, whose differences are the ones tested."""
    caption = (
        f"Means over all {comparison.scores.sizes['item']} items. One-microphone systems use the first microphone."
    )
    return means_table(comparison, caption, metrics=comparison.metrics)


def real_table(results: xr.Dataset) -> Table:
    """The real recording with all its microphones, scored by the metrics that need no reference."""
    real = results.isel(item=~results.reference.values)
    comparison = analysis.compared(real.isel(item=[int(real.mics.values.argmax())]))
    caption = f"One real recording with {real.mics.values.max()} microphones. These metrics cannot detect lost speech."
    return means_table(comparison, caption, metrics=[each for each in comparison.metrics if each.needs == "nothing"])


def ranks_table(comparison: Comparison) -> Table:
    """The order of the means, by number of microphones."""
    blocks, metrics = analysis.by_microphones(comparison), [each for each in comparison.headline if each.better]
    ranks = {
        count: pd.DataFrame({heading(each): block.ranks(each) for each in metrics}) for count, block in blocks.items()
    }
    frame = pd.concat(ranks, names=["mics", "system"]).dropna(how="all")
    marked = [row for row, (_, name) in enumerate(frame.index) if name in comparison.own]
    rules = [row for row in range(1, len(frame)) if frame.index[row][0] != frame.index[row - 1][0]]
    caption = "The rank of each system's mean, by number of microphones. Where the ranks differ, listen."
    return Table(frame, caption, ".0f", marked=marked, rules=rules)


def split_table(comparison: Comparison, by: str) -> Table:
    """Every metric's means for each value of one of the `SPLITS`."""
    caption = f"Means by {SPLITS[by]}, over all numbers of microphones."
    return means_table(analysis.split(comparison, by), caption, by=by, metrics=comparison.metrics)


def _caption(comparison: Comparison, blocks: dict[str, Comparison]) -> str:
    sizes = [f"{block.scores.sizes['item']} items with {count}" for count, block in blocks.items()]
    caption = f"Means by number of microphones ({enumerated(sizes)})."
    if ours := enumerated([name for name in OURS if {name, f"{name}, 1 mic"} & set(comparison.methods)]):
        caption += f" The systems of revcomp ({ours}) were designed with its test set in view, which favours them."
    if comparison.controls:
        caption += " The control adds a 300 Hz high-pass filter, and shows which metrics reward that."
    if direct := enumerated([metric.label for metric in comparison.metrics if metric.needs == "direct"]):
        caption += f" The reference is the dry speech, but the direct sound for {direct}."
    if "wer" in comparison.scores:
        words = comparison.scores.words.values
        caption += f" WER is Whisper's, on {(words > 0).sum()} of the items with {words.sum()} words."
    return caption
