"""`revcomp reproduce`: notebooks, each with its checked parameters, into one folder."""

import json
import os
import shutil
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from joblib import cpu_count

from .. import published
from ..batch import records
from ..batch.records import Record
from ..display import pages, report
from . import notebooks
from .notebooks import Notebook

# Has Linux's C library keep freed memory for the next array, which would otherwise be paged in anew.
_KEEP_MEMORY = "glibc.malloc.hugetlb=1:glibc.malloc.mmap_threshold=200000000:glibc.malloc.trim_threshold=400000000"
_SHARED_FILES = threading.Lock()  # the report and claims.json, which are built from the records of all notebooks


@dataclass(frozen=True)
class Job:
    """A notebook, and values for it that have been checked."""

    notebook: Notebook
    values: dict[str, Any]
    folder: Path


def plan(
    words: Sequence[str] = (),
    *,
    profile: str | None = None,
    out: Path | None = None,
    pairs: Sequence[tuple[str, str]] = (),
    estimators: Sequence[str] = (),
) -> list[Job]:
    """Turn a command line into jobs, or raise ValueError. Nothing runs and nothing is written.

    A parameter goes to the notebooks that declare it. With `estimators`, the leaderboard's notebook runs too.
    """
    chosen = notebooks.choose(words)
    if estimators:
        others = [path for path in published.paths() if all(notebook.name != path.stem for notebook in chosen)]
        chosen += [notebooks.read(path) for path in others if published.declaration(path.stem).has_leaderboard]
    texts = {"profile": "quick"} | notebooks.settings(pairs, profile, chosen)
    notebooks.check_estimators(estimators, chosen)
    jobs = []
    for notebook in chosen:
        known = notebook.parameters
        try:
            values = {name: known[name].parse(text) for name, text in texts.items() if name in known}
            if estimators and "own_estimators" in known:
                values["own_estimators"] = list(estimators)
            values = notebook.checked(values)
        except ValueError as error:
            raise ValueError(f"{notebook.name}: {error}") from None
        folder = records.output_folder(out, values["profile"])
        if notebook.path.parent == folder / "notebooks":
            raise ValueError(f"the run would overwrite {notebook.path}; choose another folder with --out")
        records.refuse_foreign_files(folder, notebook.name)
        jobs.append(Job(notebook, values, folder))
    return jobs


def run_all(
    jobs: Sequence[Job], cores: int | None, progress: Callable[[str], None], finished: Callable[[Record, float], None]
) -> list[Record]:
    """Execute the jobs into a folder that the caller has locked, and tell `finished` each one's record and seconds.

    A quick notebook spends too much of its time on imports and figures to keep several cores busy, so those run side
    by side. Notebooks of the paper profile take turns, each with all cores and with nothing to disturb its timings.
    """
    cores = min(filter(None, [cores, cpu_count(), *(job.values.get("jobs") for job in jobs)]))
    lanes = min(cores, len(jobs)) if jobs[0].values["profile"] == "quick" else 1
    queue = sorted(jobs, key=lambda job: published.declaration(job.notebook.name).quick_order) if lanes > 1 else jobs
    stop, running = threading.Event(), {}

    def attend(job: Job) -> Record:
        def show(detail: str) -> None:
            running[job.notebook.name] = f"{job.notebook.name}: {detail}"
            progress("; ".join(list(running.values())))

        started = time.monotonic()
        record = _run(job, cores // lanes, show, stop)
        running.pop(job.notebook.name, None)
        with _SHARED_FILES:
            if not stop.is_set():
                finished(record, time.monotonic() - started)
        return record

    # These threads only wait for kernels. Unlike `parallel_map`, the pool lets each end its kernel after Ctrl-C.
    pool = ThreadPoolExecutor(lanes)
    try:
        futures = {job.notebook.name: pool.submit(attend, job) for job in queue}
        while (state := wait(futures.values(), timeout=0.5)).not_done:  # on Windows, Ctrl-C ends no endless wait
            for future in state.done:
                future.result()
        return [futures[job.notebook.name].result() for job in jobs]
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _run(job: Job, cores: int, progress: Callable[[str], None], stop: threading.Event) -> Record:
    """Execute one notebook. A failure is returned in the record's `error`."""
    name, folder = job.notebook.name, job.folder
    with _SHARED_FILES:
        import nbformat  # these are slow to import, which a mistake on the command line should not wait for

        from .execution import execute

        started = records.begin(folder, name, job.values["profile"])
        report.write_report(folder)
    environment = {"REVCOMP_RUN": json.dumps([str(folder), name, started.writer]), "LOKY_MAX_CPU_COUNT": str(cores)}
    if not published.declaration(name).measures_speed:
        environment["GLIBC_TUNABLES"] = os.environ.get("GLIBC_TUNABLES", _KEEP_MEMORY)
    values = {**job.values, "out_dir": str(folder)}
    executed, error = execute(
        job.notebook.text, values, cwd=Path.cwd(), environment=environment, progress=progress, stop=stop
    )
    with _SHARED_FILES:
        record = records.read_record(folder, name) or started
        record.title, record.writer = job.notebook.title, ""
        source, page = (record.new_file(folder, f"notebooks/{name}.{suffix}") for suffix in ("ipynb", "html"))
        record.write(folder)  # first, or a kill would leave files that the next run takes for the user's
        record.error = error
        records.write_text(source, nbformat.writes(executed))
        records.write_text(page, pages.notebook_page(executed, record))
        record.write(folder)
        records.write_claims(folder)
        report.write_report(folder)
        if error is None:
            for previous in (name, f"{name}-run-all"):
                shutil.rmtree(folder / "previous" / previous, ignore_errors=True)
            with suppress(OSError):  # unless it is absent, or holds another notebook's
                (folder / "previous").rmdir()
    return record
