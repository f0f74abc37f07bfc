"""The scores of a benchmark as a comparison, and what went wrong in it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from ...lab.measures import Metric
from ..comparison import Comparison, compare
from .conditions import RATE

GROUPS = ("one", "all", "control")  # of systems, in the order of tables


def metrics_of(results: xr.Dataset, *, headline: bool = False) -> list[str]:
    found = {str(name): scores.attrs for name, scores in results.items() if "better" in scores.attrs}
    return [name for name, facts in found.items() if facts["headline"] or not headline]


def mixed(results: xr.Dataset) -> xr.Dataset:
    """The items that have a reference. A real recording is reported apart."""
    return results.isel(item=results.reference.values)


def in_order(results: xr.Dataset) -> xr.Dataset:
    """The one-microphone systems first, and the control last."""
    return results.isel(system=np.argsort([GROUPS.index(group) for group in results.group.values], kind="stable"))


def compared(results: xr.Dataset, baseline: str = "unprocessed", systems: Sequence[str] = ()) -> Comparison:
    """The `systems` against `baseline` on all items: by default the user's or, without any, all but the controls.

    Its scores keep the labels of the items and of the systems, and the real-time factor `rtf`.
    """
    names, results = metrics_of(results), in_order(results)
    return compare(
        results[[*names, "rtf"]].rename(system="method"),
        baseline,
        methods=systems,
        metrics=[_metric(results[name]) for name in names],
        own=list(map(str, results.system.values[results.own.values])),
        controls=list(map(str, results.system.values[results.group.values == "control"])),
        noun="system",
    )


def means(results: xr.Dataset) -> pd.DataFrame:
    """(system, metric). One missing score leaves no mean."""
    return compared(results, str(results.system.values[0])).means


def by_microphones(comparison: Comparison) -> dict[str, Comparison]:
    """For each number of microphones, the items that have so many, and the systems that use them all.

    With one microphone, that leaves out the systems that pass it through, and those that have a "1 mic" twin.
    The unprocessed signal, which comes first, is in every part.
    """
    scores, names, parts = comparison.scores, np.array(comparison.methods), {}
    single = scores.group.values == "one"
    for count in np.unique(scores.mics):
        items = scores.mics.values == count
        if count == 1:
            twin = np.isin([f"{name}, 1 mic" for name in names], names) & ~scores.own.values
            shown = (single | (scores.rtf.isel(item=items) != 0).any("item").values) & ~twin
        else:
            shown = ~single | (names == names[0])
        parts[str(count)] = comparison.part(list(names[shown]), items)
    return parts


def microphones(count: str) -> str:
    """As in "2 microphones"."""
    return "1 microphone" if count == "1" else f"{count} microphones"


def split(comparison: Comparison, by: str) -> dict[str, Comparison]:
    """The items with each value of a label such as "room", in the order of the manifest."""
    labels = comparison.scores[by].values
    return {str(value) or "unknown": comparison.part(items=labels == value) for value in pd.unique(labels)}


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


def _metric(scores: xr.DataArray) -> Metric:
    """As the attributes of its scores describe it, so that a stored dataset needs no code of a user's metric."""
    facts = {"units": scores.units, "digits": int(scores.digits), "needs": scores.needs}
    return Metric(str(scores.name), scores.long_name, None, int(scores.better), headline=bool(scores.headline), **facts)


def _span(values: pd.Series) -> str:
    return " to ".join(dict.fromkeys(f"{value + 0.0:.1f}" for value in np.round([values.min(), values.max()], 1)))
