"""Computing the pending points of a sweep, and merging all points into `sweep.nc`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import xarray as xr

from ...lab.files import atomic_path
from .. import results
from ..batch import records
from . import grid as grids
from .points import Point, Sweep

if TYPE_CHECKING:
    from .worker import Outcome

# Receives the sweep's folder, its title, and the dataset or the error of each point under the point's name.
Report = Callable[[Path, str, Mapping[str, xr.Dataset | str]], None]


def run(
    sweep: Sweep,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[Point, str | None], None] = lambda point, error: None,
    report: Report = lambda folder, title, outcomes: None,
) -> dict[str, str]:
    """Compute the pending points, write `sweep.nc` and call `report`. Returns each failed point's error."""
    errors: dict[str, str] = {}

    def receive(point: Point, outcome: "Outcome") -> None:
        if outcome.notebook:
            records.write_text(point.notebook, outcome.notebook)
        if outcome.dataset:
            with atomic_path(point.dataset) as temporary:
                temporary.write_bytes(outcome.dataset)
        else:
            errors[point.label] = str(outcome.error)
        progress(point, outcome.error)

    with records.locked(sweep.folder):
        if pending := sweep.pending():
            paths = {name: path for point in pending for name, path in point.files.items()}
            files = {name: path.read_bytes() for name, path in paths.items()}  # now, before anyone edits them
            from .cluster import compute  # slow to import

            (sweep.folder / "points").mkdir(exist_ok=True)
            compute(sweep, pending, files, receive, jobs=jobs, scheduler=scheduler)
        outcomes = [errors.get(point.label) or results.load(point.dataset) for point in sweep.points]
        merged = grids.merge(sweep.notebook.name, sweep.grid, outcomes)
        results.save(merged.assign_attrs(results.software()), sweep.folder / "sweep.nc")
        title, names = _title_and_names(sweep)
        report(sweep.folder, title, dict(zip(names, outcomes, strict=True)))
    return errors


def _title_and_names(sweep: Sweep) -> tuple[str, list[str]]:
    """A point is named by the parameters that vary. The others appear once, in the title."""
    axes = {name: [f"{name}={label}" for label in grids.labels(name, values)] for name, values in sweep.grid.items()}
    fixed = [words[0] for words in axes.values() if len(words) == 1]
    names = [", ".join(word for word in point.values() if word not in fixed) for point in grids.points(axes)]
    return "; ".join([sweep.notebook.title, *fixed]), names if len(names) > 1 else ["It"]
