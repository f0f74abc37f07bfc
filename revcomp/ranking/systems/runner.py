"""Running a benchmark outside a notebook: its systems, metrics, cache and workers."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import pooch
import xarray as xr
from threadpoolctl import threadpool_limits

from ...algorithms.checks import suggestion
from ...compendium.batch.cache import Cached
from ...compendium.results import provenance
from ...lab.files import sha256
from ...lab.parallel import parallel_map
from .benchmark import Benchmark
from .metrics import BUILT_IN, own_metric
from .mismatch import check_outputs
from .systems import BASELINE, built_in, own_system
from .testset import read_testset

MAX_JOBS = 8  # each worker holds Whisper, in about 1 GB


def plan(
    folder: Path,
    systems: Sequence[str],
    measures: Sequence[str],
    without: Sequence[str],
    baseline: str,
    all_words: bool,
) -> Benchmark:
    """The benchmark that the options of `revcomp bench rank` ask for. All mistakes in them show here."""
    testset, baselines = read_testset(folder), built_in()
    optional = [
        *(system.name for system in baselines if system.name != BASELINE),
        *(metric.name for metric in BUILT_IN),
    ]
    if unknown := [name for name in without if name not in optional]:
        raise ValueError(
            f"there is no baseline or metric {unknown[0]!r} to leave out{suggestion(unknown[0], optional)}"
        )
    compared = [system for system in baselines if system.name not in without] + list(map(own_system, systems))
    metrics = [metric for metric in BUILT_IN if metric.name not in without] + list(map(own_metric, measures))
    if len(compared) < 2 or not any(metric.headline and not metric.extra for metric in metrics):
        raise ValueError("--without must leave two systems, and a metric of the main table that needs no extra")
    extras = {system.name: system.extra for system in compared}
    if baseline not in extras:
        raise ValueError(f"there is no system {baseline!r} to compare against{suggestion(baseline, extras)}")
    if (extra := extras[baseline]) and (why := extra.missing_reason(download=testset.recipe.profile == "paper")):
        raise ValueError(f"cannot compare against {baseline}: {why}")
    cache = Path(os.environ.get("REVCOMP_CACHE") or pooch.os_cache("revcomp") / "scores")
    benchmark = Benchmark(testset, compared, metrics, partial(Cached, folder=cache), all_words)
    for system in compared:
        if isinstance(system.source, Path):
            check_outputs(system.source, testset)
    return benchmark


def run(benchmark: Benchmark, jobs: int | None, progress: Callable[[int, int], None]) -> xr.Dataset:
    """The scores, with their provenance. `progress` receives the number of finished tasks and the total."""

    def map_calls(function: Callable[..., Any], arguments: Iterable[Sequence[Any]]) -> list[Any]:
        calls, values = list(arguments), []
        for value in parallel_map(function, calls, jobs=jobs or min(joblib.cpu_count(), MAX_JOBS)):
            values.append(value)
            progress(len(values), len(calls))
        return values

    with threadpool_limits(1):
        results = benchmark.run(map_calls)
    testset = benchmark.testset
    recipe = {name: value.name if isinstance(value, Path) else value for name, value in testset.recipe}
    inputs = {name: sha256(testset.folder / name) for name in ("manifest.csv", "set.json")}
    return results.assign_attrs(provenance("bench", recipe | {"version": testset.version}, inputs))
