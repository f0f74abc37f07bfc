"""Rank estimators on a dataset of scores, with intervals over the speakers and ties named."""

import numpy as np
import pandas as pd
import xarray as xr

from .claims import half_width
from .display.plots import label

# variable: heading, format, and +1 if higher is better
MEASURES = {
    "rms_db": ("RMS error (dB)", ".2f", -1),
    "ir_db": ("IR (dB)", ".1f", 1),
    "sdi": ("SDI", ".3f", -1),
    "delta_pesq": ("ΔPESQ (WB)", ".2f", 1),
    "delta_stoi": ("ΔSTOI", ".3f", 1),
}


def ties(samples: xr.DataArray) -> xr.DataArray:
    """(estimator, rival): whether the interval of the paired difference in `samples` (estimator, trial) holds zero.

    One trial gives no interval, and no ties.
    """
    difference = samples - samples.rename(estimator="rival")
    return abs(difference.mean("trial", skipna=False)) <= half_width(difference)


def numbers(results: xr.Dataset) -> pd.DataFrame:
    """A row for each estimator, best error first: each measure's mean and half its interval, speed and causality."""
    by_speaker = results[list(MEASURES)].mean("condition", skipna=False)
    columns = {}
    for name in MEASURES:
        columns[name] = by_speaker[name].mean("trial", skipna=False).to_pandas()
        columns[f"{name}_ci95"] = half_width(by_speaker[name]).to_pandas()
    columns |= {"real_time_factor": results.real_time_factor.to_pandas(), "causal": results.causal.to_pandas() > 0}
    return pd.DataFrame(columns).sort_values("rms_db", kind="stable")


def leaderboard(results: xr.Dataset) -> pd.DataFrame:
    """`numbers` as text for readers. A rank is one more than the number of estimators with a clearly lower error."""
    table, tied = numbers(results), ties(results.rms_db.mean("condition", skipna=False))
    rows, rank = [], 1
    for name, row in table.iterrows():
        peers = [other for other in table.index if other != name and tied.sel(estimator=name, rival=other)]
        rank = max(rank, int((table.drop(peers).rms_db < row.rms_db).sum()) + 1)  # ties are not transitive
        cells = {
            heading: _with_interval(row[measure], row[f"{measure}_ci95"], spec)
            for measure, (heading, spec, _) in MEASURES.items()
        }
        rows.append(
            {"rank": rank, "estimator": label(str(name)), **cells}
            | {"real-time factor": f"{row.real_time_factor:.2g}", "causal": "yes" if row.causal else "no"}
            | {"error tied with": ", ".join(map(label, peers))}
        )
    return pd.DataFrame(rows)


def winners(results: xr.Dataset) -> pd.DataFrame:
    """For each measure that was taken, the best estimator and those that cannot be told from it."""
    rows = []
    for measure, (heading, _, sign) in MEASURES.items():
        samples = sign * results[measure].mean("condition", skipna=False).dropna("estimator")
        if samples.size:
            best = samples.mean("trial").idxmax().item()
            tied = ties(samples).sel(estimator=best).drop_sel(rival=best)
            peers = ", ".join(map(label, tied.rival.values[tied.values]))
            rows.append({"measure": heading, "best": label(best), "tied with it": peers})
    return pd.DataFrame(rows)


def _with_interval(mean: float, margin: float, spec: str) -> str:
    if np.isnan(mean):
        return "not measured"
    return f"{mean:{spec}}" + ("" if np.isnan(margin) else f" ± {margin:{spec}}")
