"""What the scores of a benchmark show: means, ties, paired differences, disagreements, and what went wrong."""

from itertools import combinations

import numpy as np
import pandas as pd
import xarray as xr

from ...lab import statistics
from .conditions import RATE


def metrics_of(results: xr.Dataset, *, headline: bool = False) -> list[str]:
    found = {str(name): scores.attrs for name, scores in results.items() if "better" in scores.attrs}
    return [name for name, facts in found.items() if facts["headline"] or not headline]


def mixed(results: xr.Dataset) -> xr.Dataset:
    """The items that have a reference. A real recording is reported apart."""
    return results.isel(item=results.reference.values)


def scores_of(results: xr.Dataset, metric: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores (item, system) of those items to which the metric applies, and each item's room and speaker.

    A word error rate is weighted by the item's words, so that the mean is all errors over all words.
    """
    scores = results[metric]
    if scores.needs == "transcript":
        scores = scores.isel(item=scores.words.values > 0)
        scores = scores * scores.words / scores.words.mean() if scores.size else scores
    groups = pd.DataFrame({"room": scores.room.values, "speaker": scores.speaker.values})
    return pd.DataFrame(scores.transpose("item", "system").values, columns=scores.system.values), groups


def means(results: xr.Dataset) -> pd.DataFrame:
    """(system, metric). One missing score leaves no mean."""
    table = {metric: scores_of(results, metric)[0].mean(skipna=False) for metric in metrics_of(results)}
    return pd.DataFrame(table).rename_axis("system")


def winners(results: xr.Dataset, metric: str) -> list[str]:
    """The best system and its ties, among the one-microphone systems and among the others. A control cannot win."""
    (scores, groups), better = scores_of(results, metric), results[metric].better
    peers = (scores.loc[:, results.group.values == group] for group in ("one", "all") if better)
    return [name for part in peers for name in statistics.best_and_ties(part, groups, higher_is_better=better > 0)]


def differences(results: xr.Dataset, baseline: str) -> pd.DataFrame:
    """`statistics.paired` for each metric, indexed by (metric, system), with the `sentence` that says so."""
    tables = {}
    for metric in metrics_of(results):
        scores, groups = scores_of(results, metric)
        table = statistics.paired(scores, baseline, groups)
        label = results[metric].long_name + ("" if results[metric].units == "1" else f" ({results[metric].units})")
        said = [statistics.sentence(table, name, baseline, label, groups) for name in table.index]
        tables[metric] = table.assign(sentence=said)
    return pd.concat(tables, names=["metric", "system"])


def disagreements(results: xr.Dataset) -> pd.DataFrame:
    """Pairs of systems of which some headline metrics clearly prefer the first, and some the second.

    Clearly means that the pair's own 95 % interval excludes zero. This is a guide to where to listen, and no test.
    """
    systems = list(map(str, results.system.values))
    prefer: dict[tuple[str, str], list[str]] = {}
    for metric in metrics_of(results, headline=True):
        scores, groups = scores_of(results, metric)
        for first in systems:
            table = statistics.paired(results[metric].better * scores, first, groups)
            for second in table.index[table.high < 0]:
                prefer.setdefault((first, second), []).append(results[metric].long_name)
    rows = [
        (first, ", ".join(prefer[first, second]), second, ", ".join(prefer[second, first]))
        for first, second in combinations(systems, 2)
        if (first, second) in prefer and (second, first) in prefer
    ]
    return pd.DataFrame(rows, columns=["first", "preferred by", "second", "preferred instead by"])


def faults(results: xr.Dataset) -> list[str]:
    """A line for each system and cause, naming every item."""
    found = results.fault.to_series()
    lines: dict[tuple[str, str], list[str]] = {}
    for (system, item), fault in found[found != ""].items():
        lines.setdefault((system, fault.replace(item, "ID")), []).append(item)
    return [
        f"{system}: {', '.join(items)}: {fault.replace('ID.', f'{items[0]}.') if len(items) == 1 else fault}"
        for (system, fault), items in lines.items()
    ]


def corrections(results: xr.Dataset) -> list[str]:
    """A line for each system whose outputs had to be changed before they were scored."""
    lines = []
    for name in results.system.values:
        done, own = [], results.own.sel(system=name)
        got = results[["rate_hz", "channels", "delay_ms", "gain_db"]].sel(system=name).to_dataframe()
        got = got.dropna(subset="gain_db")
        if rates := sorted(set(got.rate_hz) - {RATE}):
            done.append(f"resampled from {' and '.join(f'{rate:g}' for rate in rates)} Hz")
        if (got.channels > 1).any():
            done.append(f"took channel 0 of {(got.channels > 1).sum()} outputs with several")
        if len(late := got.delay_ms[got.delay_ms.abs() > 0]):
            done.append(f"undid a delay of {_span(late)} ms in {len(late)} of {len(got)} outputs")
        if own and (got.gain_db.abs() >= 0.05).any():
            done.append(f"undid a gain of {_span(got.gain_db)} dB")
        if len(strange := got.index[got.delay_ms.isna()]):
            done.append(f"could not align {', '.join(strange)}, which hardly resemble their inputs")
        lines += [f"{name}: {'; '.join(done)}"] if done else []
    return lines


def omissions(results: xr.Dataset) -> list[str]:
    return [f"{name} is left out: {why}" for name, why in results.reason.to_series().items()]


def _span(values: pd.Series) -> str:
    return " to ".join(dict.fromkeys(f"{value + 0.0:.1f}" for value in np.round([values.min(), values.max()], 1)))
