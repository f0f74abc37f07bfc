"""Numbers from a dataset as parts of a sentence. They cope with a run that has only some of the estimators."""

from collections.abc import Sequence

import xarray as xr

from .plots import label

ABSENT = "(not measured in this run)"


def number(value: float | xr.DataArray, spec: str = "+z.1f") -> str:
    """The value with a typographic minus."""
    return format(float(value), spec).replace("-", "−")


def span(values: xr.DataArray, of: Sequence[str] | None = None, spec: str = "+z.1f", unit: str = " dB") -> str:
    """As in "−0.5 to +1.2 dB": the range of `values`, or of the estimators `of`. It is one number if the ends agree."""
    values = _among(values, of)
    if values.isnull().all():
        return ABSENT
    return " to ".join(dict.fromkeys(number(end, spec) for end in (values.min(), values.max()))) + unit


def ends(values: xr.DataArray, of: Sequence[str] | None = None, spec: str = ".2f", unit: str = "") -> str:
    """As in "from 0.75 for PSD LS to 0.87 for CDR": the lowest and the highest of `values` (estimator,)."""
    ranked = _among(values, of).to_series().dropna().sort_values()
    if ranked.empty:
        return ABSENT
    low, high = (f"{number(ranked.iloc[i], spec)}{unit} for {label(ranked.index[i])}" for i in (0, -1))
    return low if len(ranked) == 1 else f"from {low} to {high}"


def _among(values: xr.DataArray, names: Sequence[str] | None) -> xr.DataArray:
    return values if names is None else values.reindex(estimator=list(names))
