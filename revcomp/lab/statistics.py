"""Paired comparisons of methods, on items that share rooms and speakers.

`scores` has a row for each item and a column for each method. `groups` has the same rows, and a column for each thing
that items share, such as `room` and `speaker`. A method with a missing score gets NaN: no item is left out for it.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from ..algorithms.arrays import Real

ALPHA = 0.05


def standard_error(values: ArrayLike, groups: pd.DataFrame) -> tuple[Real, Real]:
    """The standard error of the mean of (item, ...) over its items, and the degrees of freedom; both (...).

    Items in one room, or of one speaker, are not independent. So the variance of the mean is estimated from the sums
    over rooms, over speakers, and over cells of one room and one speaker. It is that of the cells, plus the excess of
    the rooms and of the speakers over it: two-way clustering (Cameron, Gelbach and Miller, 2011), with the excesses
    kept from going negative. The degrees of freedom are Satterthwaite's. A group with one member is taken as given.
    """
    residuals = np.array(values, float)
    residuals -= residuals.mean(axis=0)
    labels = [pd.factorize(groups[name], use_na_sentinel=False)[0] for name in groups]
    labels = [label for label in labels if label.any()]
    cells = np.unique(labels, axis=1, return_inverse=True)[1].ravel() if labels else np.arange(len(residuals))
    if len(residuals) < 2:
        return np.full(residuals.shape[1:], np.nan), np.full(residuals.shape[1:], np.nan)
    of_cells = _clustered_variance(residuals, cells)
    cell_weight, variance, spread = 1, 0.0, 0.0
    for label in labels:
        of_group = _clustered_variance(residuals, label)
        exceeds = of_group > of_cells * (1 + 1e-9)
        cell_weight -= exceeds
        variance += exceeds * of_group
        spread += exceeds * of_group**2 / label.max()
    total = variance + cell_weight * of_cells
    with np.errstate(invalid="ignore"):
        freedom = total**2 / (spread + (cell_weight * of_cells) ** 2 / cells.max())
    return np.sqrt(total), np.where(total == 0, cells.max(), freedom)


def _clustered_variance(residuals: Real, label: np.ndarray) -> np.ndarray:
    """The variance of the mean if only items of one label are dependent; Bell and McCaffrey's (2002) correction."""
    members = np.eye(label.max() + 1)[label]  # (item, cluster)
    sums = np.tensordot(residuals, members, (0, 0))
    return np.sum(sums**2 / (1 - members.mean(axis=0)), axis=-1) / len(label) ** 2


def holm(p: ArrayLike) -> Real:
    """Holm's (1979) correction of p values (test,). A NaN is no test."""
    values = np.asarray(p, float)
    order = np.argsort(values)
    remaining = np.count_nonzero(~np.isnan(values)) - np.arange(len(values))
    corrected = np.empty_like(values)
    corrected[order] = np.minimum(np.maximum.accumulate(values[order] * remaining), 1)
    return corrected


def paired(scores: pd.DataFrame, baseline: str, groups: pd.DataFrame) -> pd.DataFrame:
    """Each other method less `baseline`: the mean `difference`, its 95 % interval `low` to `high`, `p` and `p_holm`.

    Each interval holds for its own comparison; `p_holm` allows for all of the table's.
    """
    if baseline not in scores:
        raise ValueError(f"there is no {baseline!r} to compare against; choose from {', '.join(map(str, scores))}")
    differences = scores.drop(columns=baseline).sub(scores[baseline], axis=0)
    mean = differences.to_numpy(float).mean(axis=0)
    error, freedom = standard_error(differences.to_numpy(float), groups)
    margin = error * stats.t.ppf(1 - ALPHA / 2, freedom)
    with np.errstate(divide="ignore", invalid="ignore"):
        p = 2 * stats.t.sf(np.where(mean == 0, 0, np.abs(mean) / error), freedom)
    columns = {"difference": mean, "low": mean - margin, "high": mean + margin, "p": p, "p_holm": holm(p)}
    return pd.DataFrame(columns, differences.columns)


def best_and_ties(scores: pd.DataFrame, groups: pd.DataFrame, *, higher_is_better: bool = True) -> list[str]:
    """The method with the best mean, followed by those that the corrected test cannot tell from it."""
    complete = scores.dropna(axis=1)
    if complete.empty:
        return []
    best = (complete.mean() if higher_is_better else -complete.mean()).idxmax()
    table = paired(complete, best, groups)
    return [best, *table.index[~(table.p_holm < ALPHA)]]


def sentence(table: pd.DataFrame, method: str, baseline: str, measure: str, groups: pd.DataFrame) -> str:
    """One row of `paired`, as it would stand in a paper."""
    row = table.loc[method]
    if np.isnan(row.p):
        return f"{method} cannot be compared with {baseline} in {measure}: scores are missing, or too few."
    digits = int(np.clip(1 - np.floor(np.log10(row.high - row.difference or 0.1)), 1, 4))
    difference, low, high = (f"{value:+.{digits}f}".replace("-", "−") for value in row[["difference", "low", "high"]])
    if row.p_holm < ALPHA:
        finding = f"was {'higher' if row.difference > 0 else 'lower'} with {method} than with {baseline}"
    else:
        finding = f"did not differ significantly between {method} and {baseline}"
    p = "p < 0.001" if row.p_holm < 0.001 else f"p = {row.p_holm:.3f}"
    tests = table.p.count()
    correction = f", Holm-corrected for {tests} comparisons" if tests > 1 else ""
    counts = groups.nunique(dropna=False).items()
    shared = " and ".join(f"{count} {name}s" if count > 1 else f"{count} {name}" for name, count in counts)
    return (
        f"{measure[0].upper()}{measure[1:]} {finding} (mean difference {difference}, 95 % interval {low} to {high}; "
        f"{p}{correction}; paired t test on {len(groups)} items{shared and f', clustered by {shared}'})."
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
    p = paired(pd.DataFrame(differences).assign(baseline=0.0), "baseline", groups).p
    return {"clustered": np.mean(p < ALPHA), "plain": np.mean(stats.ttest_1samp(differences, 0).pvalue < ALPHA)}
