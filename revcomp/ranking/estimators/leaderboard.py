"""Rank the estimators of a dataset, each as it is and tuned, between the two controls."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from ...algorithms.estimators import INFO
from ...compendium.display import plots
from ...compendium.display.plots import TUNED
from ...compendium.display.tables import Table
from ...compendium.labelled import part
from ...compendium.study import PAPERS_ELEVEN
from ...lab import statistics
from ...lab.evaluation import CONTROLS
from .. import comparison
from ..comparison import MEASURES

COLUMNS = ["rms_db", "ir_db", "sdi", "delta_pesq", "delta_stoi"]
TIES_NAMED = 3


def entries(results: xr.Dataset) -> xr.Dataset:
    """The scores over `row`: the estimators, NAME+tuned for each that was tuned, and the controls.

    Ours come first, so that a user's copy of one does not displace it.
    """
    plain = results[[name for name in results if "estimator" in results[name].dims and "tuned_" not in str(name)]]
    tuned = part(results, "tuned_").assign(results[["real_time_factor", "causal"]]).dropna("estimator", subset=["beta"])
    tuned["estimator"] = [name + TUNED for name in tuned.estimator.values]
    parts = [
        plain.rename(estimator="row"),
        tuned.rename(estimator="row"),
        part(results, "control_").rename(control="row"),
    ]
    board = xr.concat(parts, "row", data_vars="all", coords="minimal", compat="override", join="exact")
    return board.sel(row=sorted(board.row.values, key=lambda row: row.removesuffix(TUNED) not in INFO))


def label(row: str) -> str:
    """What readers see for a row."""
    return row if row in CONTROLS else plots.label(row)


def in_table_one(row: str) -> bool:
    """Whether a row is one of the paper's eleven, tuned or not."""
    return row.removesuffix(TUNED) in PAPERS_ELEVEN


def strongest_baseline(board: xr.Dataset, own: Sequence[str]) -> str:
    """The most accurate row of the paper's eleven or, without any, the most accurate that is not the user's."""
    order = [row for row in numbers(board).index if row != "oracle" and row.removesuffix(TUNED) not in own]
    return next(filter(in_table_one, order), order[0])


def numbers(board: xr.Dataset) -> pd.DataFrame:
    """A line for each row, best error first: each measure's mean and half its interval, speed and causality."""
    scores, columns = comparison.by_item(board[COLUMNS]), {}
    for name in COLUMNS:
        columns[name] = scores[name].mean("item", skipna=False).to_series()
        columns[f"{name}_ci95"] = comparison.margins(scores[name])
    columns |= {"real_time_factor": board.real_time_factor.to_series(), "causal": board.causal.to_series() > 0}
    return pd.DataFrame(columns).rename_axis("estimator").sort_values("rms_db", kind="stable")


def leaderboard(board: xr.Dataset, setting: str) -> Table:
    """`numbers` as text. A rank is one more than the number of rows with a clearly lower error; a control has none."""
    table, scores = numbers(board), _without_controls(board)
    errors, groups = comparison.by_speaker(scores.rms_db)
    lines, rank = [], 1
    for name, row in table.iterrows():
        line = {"rank": "", "estimator": label(str(name))}
        line |= {MEASURES[measure].heading: _with_interval(row, measure) for measure in COLUMNS}
        if name in CONTROLS:
            lines.append(line | dict.fromkeys(["real-time factor", "causal", "error tied with"], ""))
            continue
        others = statistics.paired(errors, str(name), groups).sort_values("difference", key=abs, kind="stable")
        tied = others.p >= statistics.ALPHA
        rank = max(rank, int((others.difference[~tied] < 0).sum()) + 1)  # ties are not transitive
        peers = [label(peer) for peer in others.index[tied]]
        more = f" and {len(peers) - TIES_NAMED} more" if len(peers) > TIES_NAMED else ""
        line |= {"real-time factor": f"{row.real_time_factor:.2g}", "causal": "yes" if row.causal else "no"}
        lines.append(line | {"rank": str(rank), "error tied with": ", ".join(peers[:TIES_NAMED]) + more})
    caption = f"All estimators by their RMS log error, with 95 % intervals over the speakers ({setting})."
    return Table(
        pd.DataFrame(lines), caption, {}, comparison.bold_cells(scores, list(table.index)), comparison.BOLD_KEY
    )


def for_a_paper(board: xr.Dataset, setting: str) -> Table:
    """The means alone, in the order of the rows, so that the table fits a page."""
    frame = comparison.means(comparison.by_item(board[COLUMNS])).assign(RTF=board.real_time_factor.values)
    bold = comparison.bold_cells(_without_controls(board), list(frame.index))
    names = [label(str(row)) + ("*" if causal == 0 else "") for row, causal in board.causal.to_series().items()]
    caption = f"Means ({setting}). RTF is CPU time over duration. Tuned: smoothing and scale chosen in other rooms."
    if (board.causal == 0).any():
        caption += " * Not causal."
    frame = frame.set_axis(pd.Index(names, name="estimator"))
    return Table(frame, caption, comparison.FORMATS | {"RTF": ".4f"}, bold, comparison.BOLD_KEY)


def differences(board: xr.Dataset, baseline: str) -> pd.DataFrame:
    """`comparison.differences` of every other row from `baseline`, under the names that readers see."""
    names = [label(row) for row in board.row.values]
    scores = comparison.by_item(board[COLUMNS]).assign_coords(row=names)
    return comparison.differences(scores, {name: label(baseline) for name in names if name != label(baseline)})


def winners(board: xr.Dataset) -> pd.DataFrame:
    """For each measure that was taken, the best row and those that cannot be told from it."""
    scores, lines = _without_controls(board), []
    for measure in comparison.taken(scores):
        best, *peers = [label(row) for row in comparison.leaders(scores, measure)] or ["none"]
        lines.append({"measure": MEASURES[measure].heading, "best": best, "tied with it": ", ".join(peers)})
    return pd.DataFrame(lines)


def _without_controls(board: xr.Dataset) -> xr.Dataset:
    return comparison.by_item(board[COLUMNS].drop_sel(row=list(CONTROLS), errors="ignore"))


def _with_interval(row: pd.Series, measure: str) -> str:
    mean, margin, digits = row[measure], row[f"{measure}_ci95"], MEASURES[measure].digits
    if np.isnan(mean):
        return "not measured"
    return f"{mean:.{digits}f}" + ("" if np.isnan(margin) else f" ± {margin:.{digits}f}")
