"""The metrics of a benchmark: the built-in ones, and the user's own."""

from functools import partial

from ...lab.measures import METRICS, Metric
from ...lab.own_code import load_function

BUILT_IN = tuple(metric for metric in METRICS.values() if metric.function)


def own_metric(spec: str) -> Metric:
    """From "FILE.py:FUNCTION,key=value,...". The function's attribute `higher_is_better` says which way is up."""
    function, options = load_function(spec, "reference", "output", "rate")
    higher = getattr(function.load(), "higher_is_better", None)
    name = "_".join([function.__name__, *(f"{key}={value}" for key, value in options.items())]).replace("/", "_")
    better = 0 if higher is None else 1 if higher else -1
    return Metric(name, name, partial(function, **options), better, digits=3, own=True)
