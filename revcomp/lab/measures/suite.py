"""Several measures of speech quality in one call."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from .metrics import METRICS
from .modulation import modulation_ratios
from .signals import Unmeasurable

# What `score` reports. Programs may rely on the order, so a new name comes last.
QUALITY = ("cd", "cd_lpc", "llr", "fwsegsnr", "pesq", "stoi", "srmr", "srmr_norm", "estoi", "si_sdr")
NON_INTRUSIVE = tuple(name for name in QUALITY if METRICS[name].needs == "nothing")
_RATIOS = ("srmr", "srmr_norm")  # computed together, since they share a filter bank


def check_names(names: Iterable[str]) -> list[str]:
    """Return one name or several as a list, if all are measures of quality."""
    listed = [names] if isinstance(names, str) else list(names)
    if unknown := [name for name in listed if name not in QUALITY]:
        raise ValueError(f"unknown measure {unknown[0]!r}; choose from {', '.join(QUALITY)}")
    return listed


def quality(
    reference: ArrayLike | None, degraded: ArrayLike, rate: int, names: Iterable[str] = QUALITY
) -> dict[str, float]:
    """The named measures of two aligned (sample,) signals, with NaN for each one that has no value.

    Without a reference only `srmr` and `srmr_norm` have one. `revcomp.score` also resamples and aligns.
    """
    return quality_with_reasons(reference, degraded, rate, names)[0]


def quality_with_reasons(
    reference: ArrayLike | None, degraded: ArrayLike, rate: int, names: Iterable[str] = QUALITY
) -> tuple[dict[str, float], dict[str, str]]:
    """The values of `quality`, and the reason for each NaN among them."""
    values = dict.fromkeys(check_names(names), np.nan)
    reasons = {}
    for name in values:
        function = METRICS[name].function
        if function is None or name in _RATIOS:
            continue
        try:
            if name in NON_INTRUSIVE:
                values[name] = function(degraded, rate)
            elif reference is None:
                raise Unmeasurable("there is no reference")
            else:
                values[name] = function(reference, degraded, rate)
        except Unmeasurable as error:
            reasons[name] = str(error)
    if ratios := [name for name in values if name in _RATIOS]:
        try:
            values |= modulation_ratios(degraded, rate, ratios)
        except Unmeasurable as error:
            reasons |= dict.fromkeys(ratios, str(error))
    return values, reasons
