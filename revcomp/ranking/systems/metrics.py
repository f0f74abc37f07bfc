"""The metrics of a benchmark: the built-in ones, and the user's own."""

from functools import partial
from typing import Literal

from ...lab.measures import METRICS, Metric
from ...lab.own_code import load_function

BUILT_IN = tuple(metric for metric in METRICS.values() if metric.function)
_NEEDS: dict[str, Literal["reference", "direct"]] = {"dry": "reference", "direct": "direct"}


def own_metric(spec: str) -> Metric:
    """From "FILE.py:FUNCTION,key=value,...".

    The function's attribute `higher_is_better` gives the direction, and `reference` is "dry" (the default) or "direct".
    """
    function, options = load_function(spec, "reference", "output", "rate")
    higher = getattr(function.load(), "higher_is_better", None)
    if (reference := str(getattr(function.load(), "reference", "dry"))) not in _NEEDS:
        raise ValueError(f'{function.__name__}.reference must be "dry" or "direct", got {reference!r}')
    name = "_".join([function.__name__, *(f"{key}={value}" for key, value in options.items())]).replace("/", "_")
    better = 0 if higher is None else 1 if higher else -1
    return Metric(name, name, partial(function, **options), better, digits=3, needs=_NEEDS[reference], own=True)
