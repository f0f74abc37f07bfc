"""A paper's statement as a rule on a dataset, and the verdict that follows.

A rule names a quantity over (trial, ...) and the range that it must lie in. A trial is a speaker or a noise sample.
Each combination of the other labels (an estimator, a room, ...) is a *case*, which holds if its mean over the trials
lies in the range.

| verdict           | when                                                                                        |
|-------------------|---------------------------------------------------------------------------------------------|
| reproduced        | at least 80 % of the cases hold; where the paper says "all", that many for each estimator   |
| partly reproduced | at least half of them hold                                                                  |
| not reproduced    | fewer hold                                                                                  |
| not testable      | by the kind of claim, whether it holds or not: it is vague, or about code that we lack      |
| inconclusive      | the run lacks the paper's conditions, or a score; it can neither confirm nor refute         |

One declared interpretation of the paper decides. The verdicts under others are recorded, but do not change it.

The rules of a notebook are in `notebooks/claims/NAME.py`, which names its `PAPER` and has a function
`rules(check, results)` that calls the `Checker` once for each claim. `judge` runs it.
"""

import re
import runpy
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np
import scipy.stats
import xarray as xr

from ..algorithms.estimators import ESTIMATORS
from ..lab import resources
from ..lab.methods import ORACLES

Verdict = Literal["reproduced", "partly reproduced", "not reproduced", "not testable", "inconclusive"]
Paper = Literal["braun2018", "schmid2012"]
Quantity = Callable[[xr.Dataset], xr.DataArray]
Reading = xr.Dataset | tuple[xr.Dataset, xr.Dataset]

MOST, HALF = 0.8, 0.5
NAMED_EXCEPTIONS = 6


@dataclass(frozen=True)
class Claim:
    """A checked statement. docs/datasets.md describes the fields."""

    id: str
    paper: Paper
    statement: str
    rule: str
    unit: str
    group: str
    verdict: Verdict = "inconclusive"
    passed: int = 0
    cases: int = 0
    value: float | None = None
    interval: tuple[float, float] | None = None
    detail: str = ""
    cause: str = ""
    readings: dict[str, Verdict] = field(default_factory=dict)

    def as_dict(self) -> dict[str, Any]:
        """The entry of claims.json."""
        return asdict(self) | {"interval": self.interval and list(self.interval)}


def judge(name: str, results: xr.Dataset, papers_conditions: bool) -> list[Claim]:
    """The claims that the rules of the notebook `name` make of its dataset. `name` may also be a file of your own."""
    path = name if name.endswith(".py") else resources.folder("notebooks") / "claims" / f"{name}.py"
    try:
        script = runpy.run_path(str(path))
    except FileNotFoundError:
        raise ValueError(f"there are no rules for {name}: {path} does not exist") from None
    check = Checker(script["PAPER"], results, papers_conditions=papers_conditions)
    script["rules"](check, results)
    return check.claims


class Checker:
    """Collects the claims about one dataset. Without the paper's conditions it measures, but gives no verdict."""

    def __init__(
        self,
        paper: Paper,
        results: xr.Dataset,
        readings: Mapping[str, Reading] | None = None,
        *,
        papers_conditions: bool = False,
    ) -> None:
        self.paper, self.papers_conditions = paper, papers_conditions
        self.claims: list[Claim] = []
        self.use(results, readings)

    def use(self, results: xr.Dataset, readings: Mapping[str, Reading] | None = None) -> None:
        """Apply the rules that follow to these results.

        `readings` maps the name of each other reading to the results under it, or to a pair: a smaller experiment with
        and without the change. Their mean difference is then added to the quantity, wherever it has a value.
        """
        self.results, self.readings = results, readings or {}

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
        every: str | None = None,
        group: str | None = None,
        untestable: str = "",
        cause: str = "",
    ) -> None:
        """Check that `quantity`, over (trial, ...) and described by `rule`, lies between `above` and `below`.

        every : the dimension of which the paper says "all", such as "estimator"
        group : claims that say one thing share it, and count once
        untestable : why the outcome is no verdict on the paper
        cause : why the claim fails, and which experiment shows that; it is reported only if the claim does fail
        """
        bounds = [f"{word} {bound:g}" for word, bound in (("above", above), ("below", below)) if np.isfinite(bound)]
        rule = f"{rule}: {' and '.join(bounds)} {unit}".strip() + (f", for every {every}" if every else "")
        claim = Claim(id, self.paper, statement, rule, unit, group or id)

        def holding(samples: xr.DataArray) -> xr.DataArray:
            return (samples.mean("trial") > above) & (samples.mean("trial") < below)

        samples = self._samples(id, quantity, self.results)
        if not _whole(samples):
            claim = replace(claim, detail="This run lacks a condition, an estimator or a score that the rule needs.")
        else:
            holds = holding(samples)
            value, interval = _median(samples)
            claim = replace(claim, passed=int(holds.sum()), cases=holds.size, value=value, interval=interval)
            claim = replace(claim, detail=_exceptions(holds))
            if not self.papers_conditions:
                claim = replace(claim, detail=f"This run lacks the paper's conditions. {claim.detail}".strip())
            elif not untestable:
                others = {name: self._under(id, quantity, reading, samples) for name, reading in self.readings.items()}
                verdicts = {name: _verdict(holding(other), every) for name, other in others.items() if _whole(other)}
                verdict = _verdict(holds, every)
                claim = replace(
                    claim, verdict=verdict, readings=verdicts, cause="" if verdict == "reproduced" else cause
                )
        if untestable:
            claim = replace(claim, verdict="not testable", detail=f"{untestable} {claim.detail}".strip())
        self.claims.append(claim)

    def _under(self, id: str, quantity: Quantity, reading: Reading, samples: xr.DataArray) -> xr.DataArray:
        if isinstance(reading, xr.Dataset):
            return self._samples(id, quantity, reading)
        changed, ours = (self._samples(id, quantity, data) for data in reading)
        return samples + (changed - ours).mean("trial").reindex_like(samples).fillna(0)

    def _samples(self, id: str, quantity: Quantity, results: xr.Dataset) -> xr.DataArray:
        """A run with the paper's conditions has all that a sound rule names. Another may lack labels, but no more."""
        try:
            return quantity(results)
        except KeyError as error:
            if typo := error if self.papers_conditions else _unknown_name(quantity, results):
                raise ValueError(f"the rule of the claim {id} names something that does not exist: {typo}") from typo
            return xr.DataArray(np.nan)


def half_width(samples: xr.DataArray, dim: str = "trial") -> xr.DataArray:
    """Half the width of the 95 % interval of the mean over `dim`; NaN with one sample or a missing one."""
    count = samples.sizes[dim]
    if count < 2:
        return samples.mean(dim) * np.nan
    return samples.std(dim, ddof=1, skipna=False) * scipy.stats.t.ppf(0.975, count - 1) / np.sqrt(count)


def _unknown_name(quantity: Quantity, results: xr.Dataset) -> KeyError | None:
    """With a row for every estimator that exists, all that a sound rule can fail to find is a condition."""
    if "estimator" in results.dims:
        results = results.reindex(estimator=list(dict.fromkeys([*results.estimator.values, *ESTIMATORS, *ORACLES])))
    try:
        quantity(results)
    except KeyError as error:
        if not re.search("found in index '(?!estimator'|rival')|there is no condition", str(error)):
            return error
    return None


def _whole(samples: xr.DataArray) -> bool:
    return samples.size > 0 and bool(np.isfinite(samples).all())


def _verdict(holds: xr.DataArray, every: str | None) -> Verdict:
    least = holds.mean([dim for dim in holds.dims if dim != every]).min(every)
    return "reproduced" if least >= MOST else "partly reproduced" if holds.mean() >= HALF else "not reproduced"


def _median(samples: xr.DataArray) -> tuple[float, tuple[float, float] | None]:
    """The median of the cases, and its 95 % jackknife interval over the trials: Student's, if there is one case."""
    count, total = samples.sizes["trial"], samples.astype(float).sum("trial")
    value = float((total / count).median())
    if count < 2:
        return value, None
    without_one = ((total - samples) / (count - 1)).median(total.dims)
    width = float(half_width((count - 1) * without_one))
    return value, (value - width, value + width)


def _exceptions(holds: xr.DataArray) -> str:
    """The cases that fail, by name. A label that fails throughout stands for all of its cases."""
    if holds.all() or not holds.any():
        return ""
    names, left = [], ~holds
    for dim in holds.dims:
        throughout = ~holds.any([other for other in holds.dims if other != dim])
        names += [_label(dim, value) for value in holds[dim].values[throughout.values]]
        left = left & ~throughout
    for index in np.argwhere(left.values):
        names.append(", ".join(_label(dim, left[dim].values[i]) for dim, i in zip(left.dims, index, strict=True)))
    more = f"; and {len(names) - NAMED_EXCEPTIONS} more" if len(names) > NAMED_EXCEPTIONS else ""
    return f"Exceptions: {'; '.join(names[:NAMED_EXCEPTIONS])}{more}."


def _label(dim: Any, value: Any) -> str:
    return " ".join(value.split()) if isinstance(value, str) else f"{dim} = {value:g}"
