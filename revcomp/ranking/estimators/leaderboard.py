"""Rank the estimators of a dataset, each as it is and tuned, between the two controls."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
import xarray as xr

from ...algorithms.estimators import INFO
from ...compendium.display import plots
from ...compendium.display.plots import TUNED
from ...compendium.display.tables import Table
from ...compendium.labelled import part
from ...compendium.study import PAPERS_ELEVEN
from ...lab.evaluation import CONTROLS
from .. import tables
from ..comparison import Comparison, by_item, compare, margins
from .prior_knowledge import KNOWLEDGE

COLUMNS = ["rms_db", "ir_db", "sdi", "delta_pesq", "delta_stoi"]
KEY = (
    "Prior knowledge, all of it exact: "
    + ", ".join(f"{letter} {name}" for letter, name in KNOWLEDGE.values())
    + ". Tuned: smoothing and scale chosen in other rooms. RTF: CPU time over duration."
)
_KNOWN_TO_CONTROLS = {"no estimator": "none", "oracle": "true PSD"}


def entries(results: xr.Dataset) -> xr.Dataset:
    """The scores over `row`: the estimators, NAME+tuned for each that was tuned, and the controls.

    Ours come first, so that a user's copy of one does not displace it.
    """
    plain = results[[name for name in results if "estimator" in results[name].dims and "tuned_" not in str(name)]]
    traits = plain[[name for name in plain if "condition" not in plain[name].dims]]  # tuning leaves them as they are
    tuned = part(results, "tuned_").assign(traits).dropna("estimator", subset=["beta"])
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
    order = [row for row in _by_error(board) if row != "oracle" and row.removesuffix(TUNED) not in own]
    return next(filter(in_table_one, order), order[0])


def compared(
    board: xr.Dataset, baseline: str, own: Sequence[str] = (), tested: Sequence[str] = (), *, fixed_rooms: bool = False
) -> Comparison:
    """The rows `tested` against `baseline`: by default those of the user's estimators, which are named in `own`.

    With `fixed_rooms` the test clusters by speaker alone, and holds for these rooms only.
    """
    rows = [str(row) for row in board.row.values]
    scores = by_item(board[COLUMNS]).rename(row="method").assign_coords({"method": list(map(label, rows))})
    return compare(
        scores.drop_vars("room") if fixed_rooms else scores,
        label(baseline),
        methods=list(map(label, tested)),
        own=[label(row) for row in rows if row.removesuffix(TUNED) in own],
        controls=CONTROLS,
        noun="estimator",
    )


def numbers(board: xr.Dataset) -> pd.DataFrame:
    """A line for each row, best error first: each metric's mean and half its 95 % interval, speed and causality."""
    scores, columns = by_item(board[COLUMNS]), {}
    for name in COLUMNS:
        columns[name] = scores[name].mean("item", skipna=False).to_series()
        columns[f"{name}_ci95"] = margins(scores[name])
    columns |= {"real_time_factor": board.real_time_factor.to_series(), "causal": board.causal.to_series() > 0}
    return pd.DataFrame(columns).rename_axis("estimator").loc[_by_error(board)]


def leaderboard(board: xr.Dataset, comparison: Comparison, setting: str) -> Table:
    """All rows, ranked by their RMS log error. A control has no rank."""
    rows, ranks = _by_error(board), comparison.ranks(comparison.metrics[0])
    table = _table(board.sel(row=rows), comparison, f"All estimators, ranked by their mean RMS log error ({setting}).")
    column = {"rank": ["" if pd.isna(rank) else f"{rank:.0f}" for rank in ranks[list(map(label, rows))]]}
    frame, data = (pd.DataFrame(column).join(pd.DataFrame(each).reset_index()) for each in (table.frame, table.data))
    own = [label(row) for row in rows if label(row) in comparison.own and not row.endswith(TUNED)]
    return replace(table, frame=frame, data=data, summary=summary(comparison, own) if own else "")


def summary(comparison: Comparison, names: Sequence[str]) -> str:
    """A few sentences on the estimators that readers see under these names."""
    first = comparison.metrics[0]
    ranks = comparison.ranks(first).dropna()
    places = [f"{name} ranks {ranks[name]:.0f} of {len(ranks)} in {first.label}." for name in names if name in ranks]
    return " ".join([*places, comparison.summary(names)])


def for_a_paper(board: xr.Dataset, comparison: Comparison, setting: str) -> Table:
    """The rows of `board`, which may be a few of the comparison's, in their order."""
    return _table(board, comparison, f"Means ({setting}).")


def _table(board: xr.Dataset, comparison: Comparison, caption: str) -> Table:
    """The means of the rows of `board`, with their cost and their prior knowledge."""
    names, late = [label(str(row)) for row in board.row.values], board.causal.values == 0
    table = tables.means_table(comparison.part(names), caption)
    letters = pd.Series([KNOWLEDGE[name][0] for name in board.knowledge.values])
    known = [
        _KNOWN_TO_CONTROLS.get(name) or "".join(letters[used > 0]) or "none"
        for name, used in zip(names, board.prior_knowledge.transpose("row", ...).values, strict=True)
    ]
    more = {"RTF": board.real_time_factor.values, "prior knowledge": known}
    starred = {name: f"{name}*" for name, is_late in zip(names, late, strict=True) if is_late}
    causal = board.causal.to_series().map({0: "no", 1: "yes"}).values
    return replace(
        table,
        frame=table.frame.assign(**more).rename(starred),
        data=pd.DataFrame(table.data).assign(**more, causal=causal),
        formats={tables.heading(metric): f".{metric.digits}f" for metric in comparison.metrics} | {"RTF": ".4f"},
        key=f"{table.key} {KEY}" + (" An asterisk means not causal." if starred else ""),
    )


def _by_error(board: xr.Dataset) -> list[str]:
    errors = board.rms_db.astype(float).mean(["condition", "trial"], skipna=False).to_series()
    return list(errors.sort_values(kind="stable").index)
