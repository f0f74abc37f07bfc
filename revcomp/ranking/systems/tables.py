"""The tables of a benchmark of whole systems."""

import numpy as np
import pandas as pd
import xarray as xr

from ...compendium.display.tables import Table
from ...lab.statistics import ALPHA
from . import analysis

SPLITS = {"mics": "microphones", "noise": "noise", "distance": "distance", "room": "room"}
GROUPS = {"one": "1", "all": "all", "control": "control"}
TRAINED = (
    "GTCRN and UL-UNAS were trained mainly against noise; networks trained against reverberation report far larger "
    "gains on their own test sets, and none is among the baselines."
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
    if "control" in results.group:
        caption += " The control adds a 300 Hz high-pass filter, and shows which metrics reward it."
    if "wer" in results:
        words = results.words.values[results.words.values > 0]
        caption += f" WER is Whisper's, on {len(words)} of the items with {words.sum()} words."
    if frame.isna().any(axis=None):
        caption += " A dash means that a score is missing for some item."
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
    frames = {value: analysis.means(part) for value, part in split(results, by)}
    frame = pd.concat(frames, names=[by]).rename(columns=lambda metric: heading(results[metric]))
    return Table(frame, f"Means by {SPLITS[by]}.", _formats(results))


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


def split(results: xr.Dataset, by: str) -> list[tuple[str, xr.Dataset]]:
    """The results for each value of one of the `SPLITS`, in the order of the manifest."""
    labels = results[by].values
    return [(str(value) or "unknown", results.isel(item=labels == value)) for value in pd.unique(labels)]
