"""`revcomp sweep`."""

from itertools import count
from pathlib import Path

from .options import Estimators, Pairs, Profile, check_jobs, plain_console, shown, spinner


def sweep(
    notebook: str,
    /,
    *,
    parameter: Pairs = (),
    profile: Profile = None,
    out: Path | None = None,
    estimator: Estimators = (),
    jobs: int | None = None,
    scheduler: str | None = None,
) -> int:
    """Run a notebook over a grid of parameters, and merge the results into sweep.nc.

    The report compares each point with the first. The same command resumes an interrupted sweep, and
    tries failed points again.

    Parameters
    ----------
    notebook
        A number, a name or a file.
    parameter
        NAME V1,V2,...: one axis of the grid, which may have up to 1000 points. Can be repeated.
    profile
        quick (the default) or paper.
    out
        The output folder; runs/PROFILE by default.
    estimator
        Your own estimator, as FILE.py:FUNCTION or NAME=FILE.py:FUNCTION,key=value. It is added at every point.
        Can be repeated.
    jobs
        The number of local workers; one a core by default.
    scheduler
        The address of a running Dask scheduler, to use its workers instead.
    """
    from ..compendium.batch.records import is_sweeps
    from ..compendium.sweep.points import Point, plan
    from ..compendium.sweep.runner import run

    check_jobs(jobs)
    if jobs and scheduler:
        raise ValueError("--jobs starts local workers, so it cannot be combined with --scheduler")
    planned = plan(notebook, parameter, profile=profile, out=out, estimators=estimator)
    console, total = plain_console(), len(planned.points)
    earlier = total - len(planned.pending())
    noun = "point" if total == 1 else "points"
    console.print(f"{planned.notebook.name}: {total} {noun}, {earlier} already done")
    numbers = count(earlier + 1)

    def show(point: Point, error: str | None) -> None:
        line = f"[{next(numbers):{len(str(total))}}/{total}] {point.label}  {'failed' if error else 'done'}"
        console.print(line, style="red" if error else None)

    with spinner(console, f"waiting for the workers of {scheduler}" if scheduler else "running"):
        from ..ranking.sweep_report import write_report  # slow to import, so only once the command line is checked

        errors = run(planned, jobs=jobs, scheduler=scheduler, progress=show, report=write_report)
    console.print(
        f"Wrote {shown(planned.folder / 'sweep.nc')} with {total - len(errors)} of {total} points", style="bold"
    )
    index = planned.folder / "index.html"
    console.print(f"Report {shown(index if is_sweeps(index) else index.with_name('sweep.html'))}", style="bold")
    for point in planned.points:
        if point.label in errors:
            where = f"\n  The traceback is in {shown(point.notebook)}" if point.notebook.exists() else ""
            plain_console(stderr=True).print(f"{point.label} failed: {errors[point.label]}{where}")
    return int(bool(errors))
