"""A paper's statement as a rule on a dataset, with a value, an interval and a verdict.

A rule names a quantity for each trial (a speaker or noise sample) and the range that its mean must lie in. Comparisons
are differences within a trial, so they are paired. The interval is Student's, at 95 %, over the trials:

- Each cell (an estimator, a condition, ...) holds if its interval lies in the range, and fails if it lies outside.
- A room holds if all its cells hold, and fails if any fails.
- A claim is `reproduced` if every room holds, `not reproduced` if some room fails and none holds, and else
  `inconclusive`. Rooms are never pooled: three are too few to stand for rooms in general.
- A verdict that changes with a choice that the paper leaves open is `inconclusive`, and names the choice.
- A run that lacks an estimator or a condition of the rule is `inconclusive`. A misspelt name in a rule is an error.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
import scipy.stats
import xarray as xr

from ..algorithms.estimators import ESTIMATORS
from ..lab.methods import ORACLES

Verdict = Literal["reproduced", "not reproduced", "inconclusive"]
Paper = Literal["braun2018", "schmid2012"]
Quantity = Callable[[xr.Dataset], xr.DataArray]
Alternative = xr.Dataset | tuple[xr.Dataset, xr.Dataset]


@dataclass(frozen=True)
class Claim:
    """A checked statement. `value` and `interval` belong to the cell that is least favourable to it."""

    id: str
    paper: Paper
    statement: str
    rule: str
    verdict: Verdict
    value: float | None
    interval: tuple[float, float] | None
    unit: str
    detail: str

    def as_dict(self) -> dict[str, Any]:
        """The entry of claims.json."""
        return asdict(self) | {"interval": self.interval and list(self.interval)}


def half_width(samples: xr.DataArray, dim: str = "trial") -> xr.DataArray:
    """Half the width of the 95 % interval of the mean over `dim`; NaN with one sample or a missing one."""
    count = samples.sizes[dim]
    if count < 2:
        return samples.mean(dim) * np.nan
    return samples.std(dim, ddof=1, skipna=False) * scipy.stats.t.ppf(0.975, count - 1) / np.sqrt(count)


class Checker:
    """Collects the claims about one dataset.

    `alternatives` maps the name of each open choice to the dataset that results from making it differently. It may
    also map it to a pair: a smaller experiment with and without the change. Their difference, trial by trial, is then
    added to the quantity; a trial in which the smaller experiment has no value stays as it is.
    """

    def __init__(
        self, paper: Paper, results: xr.Dataset, alternatives: Mapping[str, Alternative] | None = None
    ) -> None:
        self.paper, self.results, self.alternatives = paper, results, alternatives or {}
        self.claims: list[Claim] = []

    def __call__(
        self,
        id: str,
        statement: str,
        rule: str,
        quantity: Quantity,
        *,
        above: float = -np.inf,
        below: float = np.inf,
        unit: str = "dB",
    ) -> None:
        """Check that `quantity`, over (trial, ...) and described by `rule`, lies between `above` and `below`."""
        samples = _samples(quantity, self.results)
        verdict, value, interval, detail = _judge(samples, above, below)
        if value is None:
            _refuse_typos(id, quantity, self.results)
        else:
            others = {
                name: _judge(_samples(quantity, data, samples), above, below)[0]
                for name, data in self.alternatives.items()
            }
            flips = [f"{other} with {name}" for name, other in others.items() if other != verdict]
            if flips:
                detail = f"As we chose: {verdict}. It turns {'; '.join(flips)}. {detail}"
                verdict = "inconclusive"
        bounds = [f"{word} {bound:g}" for word, bound in (("above", above), ("below", below)) if np.isfinite(bound)]
        rule = f"{rule}: {' and '.join(bounds)} {unit}".strip()
        self.claims.append(Claim(id, self.paper, statement, rule, verdict, value, interval, unit, detail))


def _refuse_typos(id: str, quantity: Quantity, results: xr.Dataset) -> None:
    """With a row for every estimator that exists, all that a sound rule can fail to find is a condition."""
    if "estimator" in results.dims:
        results = results.reindex(estimator=list(dict.fromkeys([*results.estimator.values, *ESTIMATORS, *ORACLES])))
    try:
        quantity(results)
    except KeyError as error:
        if not re.search("found in index '(?!estimator'|rival')|there is no condition", str(error)):
            raise ValueError(f"the rule of the claim {id} names something that does not exist: {error}") from error


def _samples(quantity: Quantity, data: Alternative, base: Any = None) -> xr.DataArray:
    try:
        return base + (quantity(data[0]) - quantity(data[1])).fillna(0) if isinstance(data, tuple) else quantity(data)
    except KeyError:  # a rerun with other parameters
        return xr.DataArray(np.nan)


def _judge(
    samples: xr.DataArray, above: float, below: float
) -> tuple[Verdict, float | None, tuple[float, float] | None, str]:
    if samples.size == 0 or not np.isfinite(samples).all():
        return "inconclusive", None, None, "This run lacks a condition, an estimator or a score that the rule needs."
    if samples.sizes["trial"] < 2:
        return "inconclusive", None, None, "One trial gives no interval."
    mean, width = samples.mean("trial"), half_width(samples)
    slack = (mean - above).clip(max=below - mean)  # how far inside the range the mean lies
    cell_holds, cell_fails = slack > width, slack < -width
    cells = [dim for dim in mean.dims if dim != "room"]
    holds, fails = cell_holds.all(cells), cell_fails.any(cells)
    verdict: Verdict = "inconclusive"
    if holds.all():
        verdict = "reproduced"
    elif fails.any() and not holds.any():
        verdict = "not reproduced"

    deciding = (slack + width if fails.any() else slack - width).transpose(*mean.dims)
    worst = dict(zip(mean.dims, np.unravel_index(deciding.values.argmin(), mean.shape), strict=True))
    value, margin = float(mean[worst]), float(width[worst])
    notes = []
    if mean.size > 1:
        place = ", ".join(_cell_label(str(dim), mean[dim].values[index]) for dim, index in worst.items())
        notes.append(f"Holds in {int(cell_holds.sum())} and fails in {int(cell_fails.sum())} of {mean.size} cases.")
        notes.append(f"Least favourable: {place}.")
    if "room" in mean.dims and holds.any() and not holds.all():
        notes.insert(0, f"Holds in {', '.join(mean.room.values[holds.values])} only.")
    return verdict, value, (value - margin, value + margin), " ".join(notes)


def _cell_label(dim: str, value: Any) -> str:
    return str(value) if isinstance(value, str) else f"{dim} = {value:g}"
