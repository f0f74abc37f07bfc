"""A paper's statement as a rule on a dataset, and the verdict that follows.

A rule names a quantity over (trial, ...) and the range that it must lie in. A trial is a speaker or a noise sample.
Each combination of the other labels (an estimator, a room, ...) is a *case*, which holds if its mean over the trials
lies in the range.

| verdict           | when                                                                                        |
|-------------------|---------------------------------------------------------------------------------------------|
| reproduced        | at least 80 % of the cases hold; where the paper says "all", that many for each estimator   |
| partly reproduced | at least half of them hold                                                                  |
| not reproduced    | fewer hold                                                                                  |
| too close to call | the 95 % interval of the median case contains a threshold, or the rule ranks tied values    |
| not testable      | by the kind of claim, whether it holds or not: it is vague, or about code that we lack      |
| inconclusive      | the run lacks the paper's conditions, or a score; it can neither confirm nor refute         |

The verdict is that of our implementation, with the deviations of docs/deviations.md. The verdicts with every equation
as printed, and under other interpretations, are recorded beside it.

The rules of a notebook are in `notebooks/claims/NAME.py`, which names its `PAPER` and has a function
`rules(check, results)` that calls the `Checker` once for each claim. `judge` runs it.
"""

import re
import runpy
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import scipy.stats
import xarray as xr

from ..algorithms.estimators import ESTIMATORS
from ..lab import resources
from ..lab.measures import METRICS
from ..lab.methods import ORACLES
from .display import plots

Verdict = Literal[
    "reproduced", "partly reproduced", "not reproduced", "too close to call", "not testable", "inconclusive"
]
Paper = Literal["braun2018", "schmid2012"]
Quantity = Callable[[xr.Dataset], xr.DataArray]
Reading = xr.Dataset | tuple[xr.Dataset, xr.Dataset]

MOST, HALF = 0.8, 0.5
NAMED_EXCEPTIONS = 4
_AXES = {  # the name and the unit that readers see for a numeric dimension
    "rsnr_db": ("RSNR", " dB"),
    "rsnr_axis_db": ("RSNR", " dB"),
    "ddr_db": ("DDR", " dB"),
    "local_drr_db": ("local DRR", " dB"),
    "t60": ("T60", " s"),
}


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
    controls: dict[str, float] = field(default_factory=dict)
    as_printed: Verdict | None = None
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

    def use(
        self, results: xr.Dataset, readings: Mapping[str, Reading] | None = None, printed: xr.Dataset | None = None
    ) -> None:
        """Apply the rules that follow to these results.

        `readings` maps the name of each other interpretation to the results under it, or to a pair: a smaller
        experiment with and without the change. Their mean difference is then added to the quantity, wherever it has a
        value. `printed` holds the results with every equation as printed.
        """
        self.results, self.readings, self.printed = results, readings or {}, printed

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
        tie: tuple[Quantity, float] | None = None,
        controls: Mapping[str, Quantity] | None = None,
        needs: str | None = None,
    ) -> None:
        """Check that `quantity`, over (trial, ...) and described by `rule`, lies between `above` and `below`.

        every : the dimension of which the paper says "all", such as "estimator"
        group : claims that say one thing share it, and count once
        untestable : why the outcome is no verdict on the paper
        cause : why the claim is not reproduced, and which experiment shows that; it is reported only in that case
        tie : for a rule on ranks, the range of the ranked values, and the limit under which they count as tied
        controls : quantities in the same unit whose medians are reported beside the claim's, by their labels
        needs : a variable from an optional experiment; without it the claim is inconclusive
        """
        test = _Test(above, below, unit, every, tie)
        claim = Claim(id, self.paper, statement, f"{rule}: {test}", unit, group or id)
        samples = self._samples(id, quantity, self.results) if needs in (None, *self.results) else xr.DataArray(np.nan)
        if not _whole(samples):
            claim = replace(claim, detail="This run lacks a condition, an estimator or a score that the rule needs.")
        else:
            holds, (value, interval) = test.holds(samples), _median(samples)
            compared = {name: self._samples(id, control, self.results) for name, control in (controls or {}).items()}
            claim = replace(claim, passed=int(holds.sum()), cases=holds.size, value=value, interval=interval)
            claim = replace(claim, controls={name: _median(each)[0] for name, each in compared.items() if _whole(each)})
            if not self.papers_conditions:
                claim = replace(claim, detail=f"This run lacks the paper's conditions. {_exceptions(holds)}".strip())
            elif untestable:
                claim = replace(claim, detail=_exceptions(holds))
            else:
                claim = self._judged(claim, test, quantity, samples, cause)
        if untestable:
            claim = replace(claim, verdict="not testable", detail=f"{untestable} {claim.detail}".strip())
        self.claims.append(claim)

    def _judged(self, claim: Claim, test: "_Test", quantity: Quantity, samples: xr.DataArray, cause: str) -> Claim:
        def verdict_under(reading: Reading) -> Verdict | None:
            other = self._under(claim.id, quantity, reading, samples)
            results = reading if isinstance(reading, xr.Dataset) else self.results
            return test.verdict(other, results) if _whole(other) else None

        verdict = test.verdict(samples, self.results)
        return replace(
            claim,
            verdict=verdict,
            detail=test.doubt(samples, self.results) or _exceptions(test.holds(samples)),
            cause="" if verdict == "reproduced" else cause,
            as_printed=None if self.printed is None else verdict_under(self.printed),
            readings={name: other for name, reading in self.readings.items() if (other := verdict_under(reading))},
        )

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


@dataclass(frozen=True)
class _Test:
    """The thresholds of one claim, which turn samples over (trial, ...) into a verdict. See `Checker.__call__`."""

    above: float
    below: float
    unit: str
    every: str | None
    tie: tuple[Quantity, float] | None

    def __str__(self) -> str:
        bounds = {"above": self.above, "below": self.below}
        limits = " and ".join(f"{word} {_number(bound)}" for word, bound in bounds.items() if np.isfinite(bound))
        return f"{limits} {self.unit}".strip() + (f", for every {_axis(self.every)[0]}" if self.every else "")

    def holds(self, samples: xr.DataArray) -> xr.DataArray:
        return (samples.mean("trial") > self.above) & (samples.mean("trial") < self.below)

    def doubt(self, samples: xr.DataArray, results: xr.Dataset) -> str:
        """Why the claim is too close to call, or nothing if it is not."""
        if self.tie and _median(self.tie[0](results))[0] < self.tie[1]:
            return "The values that the rule ranks are tied."
        if interval := _median(samples)[1]:
            for bound in (self.above, self.below):
                if interval[0] < bound < interval[1]:
                    return f"The interval contains our threshold of {_number(bound)} {self.unit}".strip() + "."
        return ""

    def verdict(self, samples: xr.DataArray, results: xr.Dataset) -> Verdict:
        holds = self.holds(samples)
        least = holds.mean([dim for dim in holds.dims if dim != self.every]).min(self.every)
        if self.doubt(samples, results):
            return "too close to call"
        return "reproduced" if least >= MOST else "partly reproduced" if holds.mean() >= HALF else "not reproduced"


def on_lrsv(quantity: Callable[[str, xr.Dataset], xr.DataArray], **controls: Quantity) -> dict[str, Any]:
    """Keywords for a claim about the temporal estimators, from `quantity(estimator, results)`.

    Our CTF is a reconstruction, so LRSV alone decides the verdict, and CTF's value is reported beside it.
    """
    return {"quantity": partial(quantity, "lrsv"), "controls": {"CTF": partial(quantity, "ctf"), **controls}}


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
        if not re.search("found in index '(?!estimator'|baseline'|rival')|there is no condition", str(error)):
            return error
    return None


def _whole(samples: xr.DataArray) -> bool:
    return samples.size > 0 and bool(np.isfinite(samples).all())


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
    """A sentence that names the cases that fail. A label that fails throughout stands for all of its cases."""
    if holds.all() or not holds.any():
        return ""
    holds = holds.squeeze(drop=True)
    names, left = [], ~holds
    for dim in holds.dims:
        throughout = ~holds.any([other for other in holds.dims if other != dim])
        names += [_label(dim, value) for value in holds[dim].values[throughout.values]]
        left = left & ~throughout
    single = np.argwhere(left.values)
    if len(single) > NAMED_EXCEPTIONS:
        if not names:
            return ""
        names.append(f"{len(single)} other cases")
    else:
        for index in single:
            first, *others = (_label(dim, left[dim].values[i]) for dim, i in zip(left.dims, index, strict=True))
            names.append(f"{first} ({', '.join(others)})")
    return f"It fails for {' and '.join(filter(None, [', '.join(names[:-1]), names[-1]]))}".removesuffix(".") + "."


def _label(dim: Any, value: Any) -> str:
    if not isinstance(value, str):
        name, unit = _axis(dim)
        return f"{name} {_number(value)}{unit}"
    if dim == "baseline":
        return f"the comparison with {plots.label(value)}"
    return METRICS[value].heading if value in METRICS else plots.label(" ".join(value.split()))


def _axis(dim: str) -> tuple[str, str]:
    return _AXES.get(dim, (dim.replace("_", " "), ""))


def _number(value: float) -> str:
    return f"{value:g}".replace("-", "−")
