"""The one comparison of estimators, systems and the points of a sweep: scores over (method, item), and one test."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ..algorithms.arrays import Real
from ..lab import statistics
from ..lab.measures import METRICS, Metric

GROUPS = ("room", "speaker")  # what items may share
NOT_SIGNIFICANT, NOT_TESTED = "not significant", "not tested"
MAX_SUMMARISED = 3  # methods that get sentences of their own in a summary


@dataclass(frozen=True, eq=False)
class Comparison:
    """Scores, and the family of comparisons that is tested on them. All that a page says is computed from one of these.

    Attributes
    ----------
    scores : a variable (method, item) for each metric. Items may have the coordinates `room` and `speaker`, by which
        the test clusters them. Methods have the names that readers see.
    family : for each tested method, the method from which its difference is taken
    baseline : what readers see for those
    own : the user's methods, whose rows are marked
    controls : methods that cannot be the best
    noun : what a method is, such as "estimator"
    """

    scores: xr.Dataset
    metrics: Sequence[Metric]
    family: Mapping[str, str]
    baseline: str
    own: Collection[str] = ()
    controls: Collection[str] = ()
    noun: str = "method"

    @property
    def methods(self) -> list[str]:
        return [str(name) for name in self.scores.coords["method"].values]

    @property
    def headline(self) -> list[Metric]:
        """The metrics of the main table."""
        return [metric for metric in self.metrics if metric.headline]

    def part(self, methods: Sequence[str] | None = None, items: Any = slice(None)) -> Self:
        """Some of the methods and items, for a table of means. It tests nothing, so that a page keeps one family."""
        scores = self.scores.sel({"method": self.methods if methods is None else list(methods)})
        return replace(self, scores=scores.isel(item=items), family={})

    def _values(self, metric: Metric) -> tuple[Real, NDArray[np.bool_]]:
        """The scores (item, method) of those items to which the metric applies, and (item,) which of all they are.

        A word error rate is weighted by the item's `words`, so that the mean is all errors over all words.
        """
        values = self.scores.variables[metric.name].transpose("item", "method").values.astype(float)
        weights = self.scores.words.values if metric.needs == "transcript" else np.ones(len(values))
        applies = weights > 0
        return values[applies] * (weights[applies, None] * applies.sum() / max(weights.sum(), 1)), applies

    @cached_property
    def means(self) -> pd.DataFrame:
        """(method, metric). One missing score leaves no mean."""
        values = {metric.name: self._values(metric)[0] for metric in self.metrics}
        columns = {name: each.mean(axis=0) if len(each) else np.nan for name, each in values.items()}
        return pd.DataFrame(columns, pd.Index(self.methods, name=self.noun))

    def ranks(self, metric: Metric) -> pd.Series:
        """(method,) 1 for the best mean. Controls have no rank, and neither has a metric without a direction."""
        means = self.means[metric.name]
        signs = [np.nan if name in self.controls else -metric.better or np.nan for name in means.index]
        return pd.Series(np.round(means.to_numpy() * signs, 9), means.index).rank(method="min")

    def best(self, metric: Metric) -> list[str]:
        """The method with the best mean, or several with the very same one; none if no method is worse."""
        ranks = self.ranks(metric)
        return list(ranks.index[ranks == 1]) if ranks.max() > 1 else []

    @cached_property
    def differences(self) -> pd.DataFrame:
        """The family, indexed by the metric's name and the method. Holm's correction covers it in each metric.

        The columns are those of `statistics.paired`, the `result` in a word, and the `sentence` for a paper.
        """
        tables = {}
        for metric in self.metrics:
            values, applies = self._values(metric)
            scores, groups = pd.DataFrame(values, columns=self.methods), _groups(self.scores, "item")[applies]
            table = statistics.from_zero(scores[list(self.family)] - scores[list(self.family.values())].values, groups)
            tables[metric.name] = table.assign(
                result=[_result(row, metric) for _, row in table.iterrows()],
                sentence=[statistics.sentence(table, *pair, metric.heading, groups) for pair in self.family.items()],
            )
        return pd.concat(tables, names=["metric", self.noun])

    @property
    def test(self) -> str:
        """A sentence that names the test and the family."""
        text = f"The test is a {statistics.design(_groups(self.scores, 'item'))}, at 5 %."
        if len(self.family) > 1:
            text += f" Intervals and p values have Holm's correction for {len(self.family)} comparisons in each metric."
        return text

    def summary(self, methods: Sequence[str] = ()) -> str:
        """A few sentences on these methods of the family or, by default, on the user's; else on the whole family."""
        if not self.family:
            return f"There is no other {self.noun} to compare with {self.baseline}."
        subjects = [name for name in methods or self.own if name in self.family]
        if not subjects and len(self.family) <= MAX_SUMMARISED:
            subjects = list(self.family)
        if subjects:
            return " ".join(map(self._summary_of, subjects[:MAX_SUMMARISED]))
        counts = self.differences.result.loc[[metric.name for metric in self.headline]].value_counts()
        results = enumerated([f"{count} {'is' if count == 1 else 'are'} {result}" for result, count in counts.items()])
        return f"Of {counts.sum()} comparisons with {self.baseline}, {results}."

    def _summary_of(self, method: str) -> str:
        baseline, first = self.family[method], self.headline[0]
        labels: dict[str, list[str]] = {}
        for metric in self.headline:
            labels.setdefault(self.differences.result[metric.name, method], []).append(metric.label)
        phrases = {result: f"is significantly {result}" for result in ("better", "worse", "higher", "lower")}
        phrases |= {NOT_SIGNIFICANT: "does not differ significantly", NOT_TESTED: "could not be tested"}
        findings = [
            f"{phrase} in {enumerated(labels[result])}" for result, phrase in phrases.items() if result in labels
        ]
        text = f"Compared with {baseline}, {method} {'; it '.join(findings)}."
        means = self.means[first.name][[method, baseline]]
        if means.notna().all():
            ours, theirs = (f"{mean:.{first.digits}f}".replace("-", "−") for mean in means)
            unit = "" if first.units == "1" else f" {first.units}"
            text += f" Its mean {first.label} is {ours}{unit}, against {theirs}{unit}."
        return text


def compare(
    scores: xr.Dataset,
    baseline: str,
    *,
    methods: Sequence[str] = (),
    metrics: Sequence[Metric] | None = None,
    own: Collection[str] = (),
    controls: Collection[str] = (),
    noun: str = "method",
) -> Comparison:
    """Compare `methods` with one baseline: by default the user's or, without any, all but the controls.

    `metrics` are by default those variables of `scores` (method, item) that are in METRICS and have any value.
    """
    names = [str(name) for name in scores.coords["method"].values]
    if unknown := [name for name in (baseline, *methods) if name not in names]:
        raise ValueError(f"there is no {noun} {unknown[0]!r} to compare; choose from {', '.join(names)}")
    choices = (methods, own, [name for name in names if name not in controls], names)
    tested = next((choice for choice in choices if set(choice) - {baseline}), ())
    family = {name: baseline for name in names if name in tested and name != baseline}
    return Comparison(scores, measured(scores) if metrics is None else metrics, family, baseline, own, controls, noun)


def measured(scores: xr.Dataset) -> list[Metric]:
    """The METRICS among the variables that have any value: PESQ has none without its extra."""
    return [METRICS[str(name)] for name in scores if name in METRICS and scores[name].notnull().any()]


def by_item(results: xr.Dataset) -> xr.Dataset:
    """Scores over (..., condition, trial) as (..., item): each speaker in each condition is an item."""
    items = results.stack(item=["condition", "trial"], create_index=False)
    labels = {"room": items.get("room", items.condition), "speaker": items.trial}
    return items.reset_coords(drop=True).assign_coords({name: ("item", each.values) for name, each in labels.items()})


def margins(scores: xr.DataArray, dim: str = "row") -> pd.Series:
    """(dim,) half the 95 % interval of each mean of `scores` (dim, item), clustered by the items' GROUPS, if any."""
    scores = scores.transpose(..., dim)
    table = statistics.from_zero(pd.DataFrame(scores.to_pandas()), _groups(scores, str(scores.dims[0])))
    return table.high - table.difference


def enumerated(words: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _groups(scores: xr.Dataset | xr.DataArray, dim: str) -> pd.DataFrame:
    names = [name for name in GROUPS if name in scores.coords and scores[name].dims == (dim,)]
    return pd.DataFrame({name: scores[name].values for name in names}, range(scores.sizes[dim]))


def _result(row: pd.Series, metric: Metric) -> str:
    if np.isnan(row.p_holm):
        return NOT_TESTED
    if row.p_holm >= statistics.ALPHA:
        return NOT_SIGNIFICANT
    if metric.better:
        return "better" if row.difference * metric.better > 0 else "worse"
    return "higher" if row.difference > 0 else "lower"
