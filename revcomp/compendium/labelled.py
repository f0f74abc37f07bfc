"""From the rows that an experiment's loop returns to a labelled dataset, and the views of it that notebooks need."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from ..lab.experiments.readings import DEVIATING, OURS
from ..lab.measures import METRICS

Data = TypeVar("Data", xr.Dataset, xr.DataArray)

_UNITS = {"_db": "dB", "_s": "s", "_ms": "ms", "_m": "m", "_deg": "degree", "_hz": "Hz", "_cd": "dB", "_cd_lpc": "dB"}
_UNITS |= {"t60": "s"}
_MEANINGS = {
    "mean_db": "mean log error, Eq. (65)",
    "lower_db": "lower semi-deviation of the log error, Eq. (66a)",
    "upper_db": "upper semi-deviation of the log error, Eq. (66b)",
    "kept": "share of the bins that the scoring rule keeps",
    "start_db": "mean log error in the first second of speech",
    "settled_db": "mean log error from the third second of speech on",
    "speech_drr_db": "power of the direct over the late sound",
    "rsnr_span_db": "largest minus smallest RSNR of the octaves from 125 Hz to 4 kHz",
    "counted_db": "median estimate over the noise PSD in speech pauses",
} | {name: metric.long_name for name, metric in METRICS.items() if metric.long_name}


def collect(
    groups: Iterable[Iterable[Mapping[str, Any]]],
    dims: Sequence[str],
    *,
    prefix: str = "",
    inner: Mapping[str, Any] | None = None,
) -> xr.Dataset:
    """A dataset from lists of rows. The keys in `dims` label a row, in order of appearance; the rest are its values.

    A value that is an array lies along the one coordinate in `inner`. Cells without a row are NaN. `prefix` goes before
    the names of the variables, so that one dataset can hold several experiments; see `part`.
    """
    rows = list(chain.from_iterable(groups))
    positions = {dim: {label: i for i, label in enumerate(dict.fromkeys(row[dim] for row in rows))} for dim in dims}
    arrays: dict[str, np.ndarray] = {}
    for row in rows:
        index = tuple(positions[dim][row[dim]] for dim in dims)
        for name in row.keys() - positions.keys():
            if name not in arrays:
                arrays[name] = np.full((*map(len, positions.values()), *np.shape(row[name])), np.nan, np.float32)
            arrays[name][index] = row[name]
    all_dims = [*dims, *(inner or ())]
    variables = {
        prefix + name: (all_dims[: values.ndim], values, {"long_name": _MEANINGS[name]} if name in _MEANINGS else {})
        for name, values in sorted(arrays.items())
    }
    return with_units(
        xr.Dataset(variables, {dim: list(labels) for dim, labels in positions.items()} | dict(inner or {}))
    )


def with_units(dataset: xr.Dataset) -> xr.Dataset:
    """Give each numeric variable and coordinate that has none the unit that its name ends in, or else "1"."""
    for name, variable in dataset.variables.items():
        if variable.dtype.kind in "biuf":
            unit = next((unit for suffix, unit in _UNITS.items() if str(name).endswith(suffix)), "1")
            variable.attrs.setdefault("units", unit)
    return dataset


def part(dataset: xr.Dataset, prefix: str) -> xr.Dataset:
    """The variables that `collect` stored under `prefix`, without it."""
    names = {name: str(name).removeprefix(prefix) for name in dataset.data_vars if str(name).startswith(prefix)}
    return dataset[list(names)].rename(names)


def mean_by(data: Data, label: str) -> Data:
    """Average the conditions that share a `label`, such as "room", in their order. A missing score stays missing."""
    if data.sizes["condition"] == 0:
        raise KeyError(f"there is no condition to average by {label}")
    return data.groupby(label).mean("condition", skipna=False).sel({label: list(dict.fromkeys(data[label].values))})


def prefixed(dataset: xr.Dataset, prefix: str) -> xr.Dataset:
    """The reverse of `part`."""
    return dataset.rename({name: f"{prefix}{name}" for name in dataset.data_vars})


def spread(errors: xr.Dataset) -> xr.DataArray:
    """One number for the length of the whiskers: the mean of the two semi-deviations, in dB."""
    return (errors.lower_db + errors.upper_db) / 2


def extent(values: xr.DataArray) -> xr.DataArray:
    """Largest minus smallest value over the estimators."""
    return values.max("estimator", skipna=False) - values.min("estimator", skipna=False)


def by_choice(probe: xr.Dataset) -> dict[str, tuple[xr.Dataset, xr.Dataset]]:
    """For each other `choice`, the results with it and with ours. An estimator that it does not affect keeps ours."""
    if "choice" not in probe.dims:
        return {}
    for dim in {"condition", "trial"} & set(probe.dims):
        probe = probe.dropna(dim, how="all", subset=[name for name in probe if {dim, "choice"} <= {*probe[name].dims}])
    base = probe.sel(choice=OURS, drop=True)
    others = [str(name) for name in probe.choice.values if name != OURS]
    return {name: (probe.sel(choice=name, drop=True).fillna(base), base) for name in others}


def as_printed(results: xr.Dataset, **labels: Any) -> xr.Dataset | None:
    """The results with every equation as printed, from the variables `printed_*`, at `labels`; None without them."""
    printed = part(results, "printed_")
    if not printed:
        return None
    deviates = results.estimator.isin(DEVIATING)
    replaced = {name: results[name].where(~deviates, values) for name, values in printed.items()}
    return results.assign(replaced).sel(labels)


def ours_and_alternatives(errors: xr.Dataset) -> tuple[xr.Dataset, dict[str, Any]]:
    """Errors over (choice, rule, ...) as a `Checker` takes them: our results, and those under other interpretations."""
    positive = errors.sel(rule="positive")
    rules = {f"scoring rule {rule}": errors.sel(rule=rule, choice=OURS) for rule in errors.rule.values[1:]}
    return positive.sel(choice=OURS), rules | by_choice(positive)
