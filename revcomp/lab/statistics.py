"""Paired comparisons of methods, on items that share rooms and speakers.

`scores` has a row for each item and a column for each method. `groups` has the same rows, and a column for each thing
that items share, such as `room` and `speaker`. A method with a missing score gets NaN: no item is left out for it.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import optimize, stats

from ..algorithms.arrays import Real

ALPHA = 0.05


class _Variance(NamedTuple):
    """An estimate of the variance of a mean, and its degrees of freedom; both (...)."""

    value: Real
    freedom: Real

    def margin(self, alpha: ArrayLike) -> Real:
        """Half the width of the interval at the level 1 - alpha."""
        return np.sqrt(self.value) * stats.t.isf(np.divide(alpha, 2), self.freedom)

    def p(self, mean: Real) -> Real:
        """The two-sided p value."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return 2 * stats.t.sf(np.where(mean == 0, 0, np.abs(mean) / np.sqrt(self.value)), self.freedom)


def standard_error(values: ArrayLike, groups: pd.DataFrame) -> tuple[Real, Real]:
    """The standard error of the mean of (item, ...) over its items, and the degrees of freedom; both (...).

    Of the clusterings that `paired` tests, they are those of the one with the widest 95 % interval.
    """
    variances = _variances(np.asarray(values, float), groups)
    widest = np.argmax([each.margin(ALPHA) for each in variances], axis=0)
    value, freedom = (np.choose(widest, field) for field in zip(*variances, strict=True))
    return np.sqrt(value), freedom


def _variances(values: Real, groups: pd.DataFrame) -> list[_Variance]:
    """The variance of the mean of (item, ...), clustered by each group alone and by all groups together.

    Together, it is that of the cells of one room and one speaker, plus the excess of the rooms and of the speakers over
    it: two-way clustering (Cameron, Gelbach and Miller, 2011), with the excesses kept from going negative. Its degrees
    of freedom are the harmonic mean of those groups' own, weighted by their variances; Satterthwaite's would give too
    many false alarms. A group with one member is taken as given.
    """
    if len(values) < 2:
        return [_Variance(np.full(values.shape[1:], np.nan), np.full(values.shape[1:], np.nan))]
    residuals = values - values.mean(axis=0)
    labels = [pd.factorize(groups[name], use_na_sentinel=False)[0] for name in groups]
    labels = [label for label in labels if label.any()]
    cells = np.unique(labels, axis=1, return_inverse=True)[1].ravel() if labels else np.arange(len(values))
    of_cells, of_groups = _clustered(residuals, cells), [_clustered(residuals, label) for label in labels]
    excesses = [np.maximum(group.value - of_cells.value * (1 + 1e-9), 0) for group in of_groups]
    weights = [group.value * (excess > 0) for group, excess in zip(of_groups, excesses, strict=True)]
    with np.errstate(invalid="ignore"):
        inverse = np.sum([weight / group.freedom for weight, group in zip(weights, of_groups, strict=True)], axis=0)
        freedom = np.where(inverse > 0, np.sum(weights, axis=0) / inverse, of_cells.freedom)
    return [_Variance(of_cells.value + sum(excesses), freedom), *of_groups]


def _clustered(residuals: Real, label: np.ndarray) -> _Variance:
    """The variance of the mean if only items of one label are dependent: Bell and McCaffrey's (2002) estimator, CR2."""
    sizes = np.bincount(label)
    sums = np.zeros((len(sizes), *residuals.shape[1:]))
    np.add.at(sums, label, residuals)
    variance = np.tensordot(1 / (1 - sizes / len(label)), sums**2, 1) / len(label) ** 2
    factor, freedom = _small_sample_terms(tuple(sorted(sizes)))
    return _Variance(factor * variance, np.full(variance.shape, freedom))


@lru_cache(maxsize=64)
def _small_sample_terms(sizes: tuple[int, ...]) -> tuple[float, float]:
    """For clusters of these sizes, a factor for the CR2 variance, and Bell and McCaffrey's degrees of freedom.

    CR2 is unbiased for independent items, but too small if unequal clusters have effects of their own. The factor is
    our addition: the smallest, from 1 up, that limits the false alarms to ALPHA when such effects dominate.
    """
    if len(set(sizes)) == 1:
        return 1.0, len(sizes) - 1.0
    shares = np.array(sizes) / sum(sizes)
    odds = shares**2 / (1 - shares)
    freedom = 1 / (shares @ shares + odds.sum() ** 2 - odds @ odds)
    # With one unit Gaussian x for each cluster, the mean is shares @ x and its estimated variance is x @ form @ x.
    centring = np.eye(len(sizes)) - shares
    form = stats.t.isf(ALPHA / 2, freedom) ** 2 * centring.T * odds @ centring
    angles = (np.arange(200) + 0.5) * np.pi / 400

    def excess(factor: float) -> float:
        """P(mean² > factor t² variance) - ALPHA, from Craig's form of the Gaussian tail. One eigenvalue is positive."""
        *negative, positive = np.linalg.eigvalsh(np.outer(shares, shares) - factor * form)
        terms = np.log1p(np.outer(np.sin(angles) ** -2, np.abs(negative)) / positive)
        return float(np.exp(-terms.sum(axis=1) / 2).mean()) - ALPHA

    return (1.0 if excess(1) <= 0 else optimize.brentq(excess, 1, sum(sizes), rtol=1e-4)), freedom


def holm(p: ArrayLike) -> Real:
    """Holm's (1979) correction of p values (test,). A NaN is no test."""
    values = np.asarray(p, float)
    order = np.argsort(values)
    remaining = np.count_nonzero(~np.isnan(values)) - np.arange(len(values))
    corrected = np.empty_like(values)
    corrected[order] = np.minimum(np.maximum.accumulate(values[order] * remaining), 1)
    return corrected


def _holm_levels(p: Real) -> Real:
    """(test,) the level at which Holm's procedure decides each test. Those not rejected share one level."""
    order = np.argsort(p)
    levels = ALPHA / np.maximum(np.count_nonzero(~np.isnan(p)) - np.arange(len(p)), 1)
    rejected = np.count_nonzero(holm(p) < ALPHA)
    return levels[np.minimum(np.argsort(order), rejected)]


def from_zero(differences: pd.DataFrame, groups: pd.DataFrame) -> pd.DataFrame:
    """Test whether the mean of each column of `differences` (item, comparison) is zero. The result is as of `paired`.

    With few rooms, their variance is often underestimated by chance, and the two-way test then counts on the speakers'
    degrees of freedom. So a difference must pass the t test of each clustering: by room, by speaker, and by both.
    """
    values = differences.to_numpy(float)
    mean, variances = differences.astype(float).mean(skipna=False).to_numpy(), _variances(values, groups)
    p = np.max([each.p(mean) for each in variances], axis=0)
    own, corrected = (np.max([each.margin(alpha) for each in variances], axis=0) for alpha in (ALPHA, _holm_levels(p)))
    columns = {"difference": mean, "low": mean - own, "high": mean + own, "p": p, "p_holm": holm(p)}
    return pd.DataFrame(columns | {"low_holm": mean - corrected, "high_holm": mean + corrected}, differences.columns)


def paired(scores: pd.DataFrame, baseline: str, groups: pd.DataFrame) -> pd.DataFrame:
    """Each other method less `baseline`: the mean `difference`, its 95 % interval `low` to `high`, and `p`.

    These hold for one comparison. `p_holm` and the interval `low_holm` to `high_holm` allow for all of the table's:
    that interval excludes zero exactly if `p_holm` is under ALPHA.
    """
    if baseline not in scores:
        raise ValueError(f"there is no {baseline!r} to compare against; choose from {', '.join(map(str, scores))}")
    return from_zero(scores.drop(columns=baseline).sub(scores[baseline], axis=0), groups)


def best_and_ties(scores: pd.DataFrame, groups: pd.DataFrame, *, higher_is_better: bool = True) -> list[str]:
    """The method with the best mean, followed by those that the corrected test cannot tell from it."""
    complete = scores.dropna(axis=1)
    if complete.empty:
        return []
    best = (complete.mean() if higher_is_better else -complete.mean()).idxmax()
    table = paired(complete, best, groups)
    return [best, *table.index[~(table.p_holm < ALPHA)]]


def printed(row: pd.Series) -> tuple[str, str, str, str]:
    """The difference, the ends of the corrected interval and the corrected p of one row of `paired`, as text.

    Rounding never moves an end of the interval to zero, nor p across ALPHA.
    """
    values = np.array([row.difference, row.low_holm, row.high_holm], float)
    digits = int(np.clip(1 - np.floor(np.log10(values[2] - values[0] or 0.1)), 1, 4))
    while digits < 8 and any(end and not round(end, digits) for end in values[1:]):
        digits += 1
    difference, low, high = (f"{value:+.{digits}f}".replace("-", "−") for value in values)
    p = min(row.p_holm, ALPHA - 0.001) if row.p_holm < ALPHA else row.p_holm
    return difference, low, high, "< 0.001" if p < 0.001 else f"{p:.3f}"


def design(groups: pd.DataFrame) -> str:
    """The test and its data in words, as in "paired t test on 20 items, clustered by 4 rooms and 5 speakers"."""
    counts = groups.nunique(dropna=False)
    clusters = " and ".join(f"{count} {name}s" for name, count in counts.items() if count > 1)
    given = " and ".join(f"one {name}" for name, count in counts.items() if count == 1)
    text = f"paired t test on {len(groups)} items"
    if given:
        text += f" of {given}"
    return f"{text}, clustered by {clusters}" if clusters else text


def sentence(table: pd.DataFrame, method: str, baseline: str, measure: str, groups: pd.DataFrame) -> str:
    """One row of `paired`, as it would stand in a paper. Its interval and its p are both the corrected ones."""
    row = pd.Series(table.loc[method])
    if np.isnan(row.p):
        return f"{method} cannot be compared with {baseline} in {measure}: scores are missing, or too few."
    difference, low, high, p = printed(row)
    if row.p_holm < ALPHA:
        finding = f"was {'higher' if row.difference > 0 else 'lower'} with {method} than with {baseline}"
    else:
        finding = f"did not differ significantly between {method} and {baseline}"
    tests = table.p.count()
    correction = f", both Holm-corrected for {tests} comparisons" if tests > 1 else ""
    return (
        f"{measure[0].upper()}{measure[1:]} {finding} (mean difference {difference}, 95 % interval {low} to {high}; "
        f"p {p if p.startswith('<') else f'= {p}'}{correction}; {design(groups)})."
    )


def false_alarms(
    groups: pd.DataFrame, shared_sd: dict[str, float], rng: np.random.Generator, runs: int = 4000
) -> dict[str, float]:
    """How often two equal methods are called different, by `paired` and by a plain paired t test.

    In each run an item's difference is Gaussian with a deviation of 1, plus one draw for each of its groups, with the
    deviation that `shared_sd` gives: a method happens to suit a room, or a voice.
    """
    differences = rng.standard_normal((len(groups), runs))
    for name, deviation in shared_sd.items():
        label = pd.factorize(groups[name])[0]
        differences += deviation * rng.standard_normal((label.max() + 1, runs))[label]
    p = from_zero(pd.DataFrame(differences), groups).p
    return {"clustered": np.mean(p < ALPHA), "plain": np.mean(stats.ttest_1samp(differences, 0).pvalue < ALPHA)}
