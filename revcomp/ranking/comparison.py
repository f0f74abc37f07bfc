"""Paired comparisons as tables and a figure, for the leaderboard's rows and for the points of a sweep.

`scores` holds some of the MEASURES over (row, item). Its items may have the labels `room` and `speaker`.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from ..compendium.display import plots
from ..compendium.display.tables import Table
from ..lab import statistics
from ..lab.measures import METRICS

BOLD_KEY = (
    "Bold marks the best, and those that a paired t test over the speakers cannot tell from it in these rooms "
    "(Holm-corrected, 5 %)."
)

_OF_ESTIMATORS = ("rms_db", "ir_db", "sdi", "delta_pesq", "delta_stoi", "by_ddr_rms_db", "by_rsnr_rms_db")
MEASURES = {name: METRICS[name] for name in (*_OF_ESTIMATORS, "sd_db", "pesq", "stoi")}  # those that are compared
FORMATS = {measure.heading: f".{measure.digits}f" for measure in MEASURES.values()}


def by_item(results: xr.Dataset) -> xr.Dataset:
    """Scores over (row, condition, trial) as (row, item): each speaker in each condition is an item."""
    items = results.stack(item=["condition", "trial"], create_index=False)
    labels = {"room": items.get("room", items.condition), "speaker": items.trial}
    return items.reset_coords(drop=True).assign_coords({name: ("item", each.values) for name, each in labels.items()})


def taken(scores: xr.Dataset) -> list[str]:
    """The MEASURES that have any value: PESQ has none without its extra."""
    return [name for name in MEASURES if name in scores and scores[name].notnull().any()]


def by_speaker(scores: xr.DataArray) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For `statistics`, with the rooms taken as given: each speaker's mean (speaker, row), and no groups."""
    if "speaker" in scores.coords:
        scores = scores.groupby("speaker").mean(skipna=False)
    frame = scores.astype(float).transpose(..., "row").to_pandas()
    return pd.DataFrame(frame), pd.DataFrame(index=frame.index)


def leaders(scores: xr.Dataset, measure: str) -> list[str]:
    """The best row, and those that cannot be told from it in these rooms. One speaker gives no test, and no ties."""
    frame, groups = by_speaker(scores[measure])
    found = statistics.best_and_ties(frame, groups, higher_is_better=MEASURES[measure].better > 0)
    return found if len(frame) > 1 else found[:1]


def bold_cells(scores: xr.Dataset, rows: list[str]) -> list[tuple[int, str]]:
    """The `leaders` of each measure, as cells of a table with these `rows`."""
    return [(rows.index(row), MEASURES[name].heading) for name in taken(scores) for row in leaders(scores, name)]


def means(scores: xr.Dataset) -> pd.DataFrame:
    """(row, heading). One missing score leaves no mean."""
    columns = {MEASURES[name].heading: scores[name].mean("item", skipna=False).to_series() for name in taken(scores)}
    return pd.DataFrame(columns)


def differences(scores: xr.Dataset, against: Mapping[str, str]) -> pd.DataFrame:
    """Each row of `against` less the row that it names, indexed by (measure, row).

    The columns are those of `statistics.paired`, which allow for shared rooms and speakers, and the `sentence` that
    says so. `p_these_rooms` is `p_holm` with the rooms taken as given.
    """
    groups = scores[taken(scores)[0]].isel(row=0, drop=True).to_dataframe().filter(["room", "speaker"])
    tables = {}
    for name in taken(scores):
        values, heading = scores[name].astype(float), MEASURES[name].heading
        gaps = values.sel(row=list(against)) - values.sel(row=list(against.values())).values
        table = _from_zero(pd.DataFrame(gaps.transpose("item", "row").to_pandas()), groups)
        said = [statistics.sentence(table, row, baseline, heading, groups) for row, baseline in against.items()]
        tables[heading] = table.assign(p_these_rooms=_from_zero(*by_speaker(gaps)).p_holm, sentence=said)
    return pd.concat(tables, names=["measure", "row"])


def margins(scores: xr.DataArray) -> pd.Series:
    """(row,) half the 95 % interval of the mean over the speakers."""
    table = _from_zero(*by_speaker(scores))
    return table.high - table.difference


def _from_zero(frame: pd.DataFrame, groups: pd.DataFrame) -> pd.DataFrame:
    return statistics.paired(frame.assign(**{"": 0.0}), "", groups)


def differences_table(found: pd.DataFrame, what: str, baseline: str) -> Table:
    """`differences` for readers; each row is one of `what`, such as an estimator."""
    headings = {"p_holm": "p, Holm", "p_these_rooms": "p, these rooms"}
    frame = found.drop(columns="sentence").rename(columns=headings).rename_axis(["measure", what])
    formats = dict.fromkeys(["difference", "low", "high"], "+.3f") | dict.fromkeys(["p", *headings.values()], ".4f")
    caption = (
        f"Each {what} less {baseline}. The 95 % intervals and the p values allow for shared rooms and speakers. "
        "The last column takes these rooms as given, and is Holm-corrected too."
    )
    bold = [(int(row), "difference") for row in np.flatnonzero(found.p_holm < statistics.ALPHA)]
    return Table(frame, caption, formats, bold, "Bold marks a p under 0.05 after Holm's correction for that measure.")


def differences_figure(found: pd.DataFrame, series: Mapping[str, Mapping[str, str]], baseline: str) -> Figure:
    """A panel for each measure. Each of the `series` has its colour, and maps the axis's labels to rows of `found`."""
    measures = found.index.unique("measure")
    ticks = list(dict.fromkeys(tick for rows in series.values() for tick in rows))
    height = 1.1 + len(ticks) * (0.15 + 0.07 * len(series))
    fig = Figure(figsize=(2.2 + 1.7 * max(len(measures), 2), height), layout="constrained")
    axes = fig.subplots(1, len(measures), sharey=True, squeeze=False)[0]
    signs = {measure.heading: measure.arrow for measure in MEASURES.values()}
    for ax, measure in zip(axes, measures, strict=True):
        ax.axvline(0, color="0.3", lw=0.8)
        for index, (name, rows) in enumerate(series.items()):
            part = found.loc[measure].loc[list(rows.values())]
            y = np.array([ticks.index(tick) for tick in rows]) + 0.7 * ((index + 0.5) / len(series) - 0.5)
            style = {"marker": "osD^v"[index % 5], "ms": 4, "ls": "", "elinewidth": 1, "label": plots.plain(name)}
            ax.errorbar(part.difference, y, xerr=part.high - part.difference, **style)
        ax.set_title(f"{measure} {signs[measure]}".replace(", ", ",\n"), size="medium")
        ax.locator_params(axis="x", nbins=3)
    axes[0].set_yticks(range(len(ticks)), map(plots.plain, ticks))
    axes[0].set_ylim(len(ticks) - 0.5, -0.5)
    fig.supxlabel(plots.plain(f"difference from {baseline}; the arrows point to better"), size="medium")
    if any(series):
        fig.legend(axes[0].containers, map(plots.plain, series), loc="outside upper center", ncols=3)
    return fig
