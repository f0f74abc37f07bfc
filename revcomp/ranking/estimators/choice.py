"""Which estimator to use when: the one table that weighs filter quality, accuracy, cost and prior knowledge."""

from typing import NamedTuple

import pandas as pd
import xarray as xr

from ...compendium.display.plots import label
from ...compendium.display.tables import Table
from ...lab.evaluation import CONTROLS
from .leaderboard import in_table_one

# Differences that we take to be too small to decide a choice.
SLACK = {"delta_pesq": 0.05, "delta_stoi": 0.01}
SLACK_DB = 0.3
SLACK_IN_COST = 2

INPUTS = {"steering": "direction", "t60": "T60", "drr_db": "DRR"}  # fields of a Model


class Situation(NamedTuple):
    unknown: tuple[str, ...] = ()  # of the INPUTS
    varied: tuple[str, ...] = ()  # of the axes of the study of wrong inputs
    slack_db: float = SLACK_DB
    causal: bool = True


SITUATIONS = {
    "all inputs are exact": Situation(),
    "only the filter's output and its cost matter": Situation(slack_db=float("inf")),
    "the direction is off by 20°": Situation(varied=("doa_deg",)),
    "T60 and DRR are off by 50 % and 6 dB": Situation(varied=("t60_percent", "drr_db")),
    "the noise level is off by 6 dB": Situation(varied=("noise_db",)),
    "the microphones are uncalibrated (3 dB)": Situation(varied=("gains_db",)),
    "all of these errors occur, at half the size": Situation(varied=("all",)),
    "there may be just two microphones": Situation(varied=("mics",)),
    "the noise may be diffuse": Situation(varied=("noise",)),
    "T60 and DRR are unknown": Situation(("t60", "drr_db")),
    "the same, offline and at any cost": Situation(("t60", "drr_db"), slack_db=0, causal=False),
    "the direction is unknown": Situation(("steering",)),
    "T60, DRR and direction are unknown": Situation(tuple(INPUTS)),
}


def choose(candidates: pd.DataFrame, slack_db: float) -> str | None:
    """Keep the good filters; of those the accurate ones; of those the cheap ones; and take the most accurate."""
    if candidates.empty:
        return None
    gains = candidates[list(SLACK)]
    shortfall = ((gains.max() - gains) / pd.Series(SLACK)).max(axis=1).fillna(0)
    kept = candidates[shortfall <= max(shortfall.min(), 1)]
    kept = kept[kept.error <= kept.error.min() + slack_db]
    return str(kept[kept.real_time_factor <= SLACK_IN_COST * kept.real_time_factor.min()].error.round(3).idxmin())


def choice_table(board: xr.Dataset) -> Table:
    """For each situation, what `choose` takes from the rows of a leaderboard, and from the paper's eleven alone."""
    board = board.drop_sel(row=list(CONTROLS))
    errors = board.robustness_rms_db
    right = errors.sel(mismatch="doa_deg = 0", drop=True)
    needs = board.prior_knowledge.transpose("row", ...).to_pandas() > 0
    facts = board[[*SLACK, "real_time_factor", "causal"]].mean(["condition", "trial"], skipna=False).to_dataframe()

    def marked(row: str) -> str:
        return label(row) + ("" if facts.causal[row] else " (not causal)")

    lines = []
    for text, situation in SITUATIONS.items():
        cases = (
            errors.isel(mismatch=errors.varied.isin(situation.varied))
            if situation.varied
            else right.expand_dims("mismatch")
        )
        worst = cases.mean("condition", skipna=False).max("mismatch", skipna=False).to_series()
        able = ~needs[list(situation.unknown)].any(axis=1) & (facts.causal >= situation.causal) & worst.notna()
        candidates = facts.assign(error=worst)[able]
        line: dict[str, object] = {"if": text, "choose": "none"}
        if row := choose(candidates, situation.slack_db):
            needed = ", ".join(word for name, word in INPUTS.items() if needs.loc[row, name]) or "none of these"
            line |= {"choose": marked(row), "prior knowledge": needed, "error (dB)": worst[row]}
            line |= {
                "ΔPESQ (WB)": facts.delta_pesq[row],
                "ΔSTOI": facts.delta_stoi[row],
                "RTF": facts.real_time_factor[row],
            }
        papers = choose(candidates.filter(list(filter(in_table_one, candidates.index)), axis=0), situation.slack_db)
        lines.append(line | {"best of Table I": f"{marked(papers)}: {worst[papers]:.1f} dB" if papers else "none"})
    late = ", ".join(label(row) for row in facts.index[facts.causal == 0]) or "none"
    caption = (
        "Which estimator to use when. The error is the RMS in the worst case of that row; ΔPESQ and ΔSTOI are with "
        f"exact inputs, and RTF is CPU time over duration. Not causal, so for offline use only: {late}."
    )
    return Table(pd.DataFrame(lines), caption, {"error (dB)": ".1f", "ΔPESQ (WB)": ".2f", "ΔSTOI": ".3f", "RTF": ".4f"})
