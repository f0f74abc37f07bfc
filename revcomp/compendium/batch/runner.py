"""`revcomp reproduce`: notebooks in turn, each with its checked parameters, into one folder."""

import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..display import pages, report
from . import notebooks, records
from .notebooks import Notebook
from .records import Record

LEADERBOARD_NOTEBOOK = "10_your_own"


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
    if estimators and all(notebook.name != LEADERBOARD_NOTEBOOK for notebook in chosen):
        chosen.append(notebooks.find(LEADERBOARD_NOTEBOOK))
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


def run(job: Job, *, cores: int | None = None, progress: Callable[[str], None] = lambda _: None) -> Record:
    """Execute one notebook into a folder that the caller has locked. A failure is returned in the record's `error`."""
    import nbformat  # these take seconds to import, which a mistake on the command line should not wait for

    from .execution import execute

    name, folder = job.notebook.name, job.folder
    started = records.begin(folder, name, job.values["profile"])
    report.write_report(folder)
    environment = {"REVCOMP_RUN": json.dumps([str(folder), name, started.writer])}
    executed = None
    error: str | None = "interrupted"
    try:
        executed, error = execute(
            job.notebook.text,
            {**job.values, "out_dir": str(folder)},
            cwd=Path.cwd(),
            environment=environment | ({"LOKY_MAX_CPU_COUNT": str(cores)} if cores else {}),
            progress=progress,
        )
    finally:
        record = records.read_record(folder, name) or started
        record.title, record.writer = job.notebook.title, ""
        if executed:
            source, page = (record.new_file(folder, f"notebooks/{name}.{suffix}") for suffix in ("ipynb", "html"))
            record.write(folder)  # first, or a kill would leave files that the next run takes for the user's
            records.write_text(source, nbformat.writes(executed))
            records.write_text(page, pages.notebook_page(executed, replace(record, error=error)))
        record.error = error
        record.write(folder)
        records.write_claims(folder)
        report.write_report(folder)
    if error is None:
        for previous in (name, f"{name}-run-all"):
            shutil.rmtree(folder / "previous" / previous, ignore_errors=True)
        if (folder / "previous").is_dir() and not any((folder / "previous").iterdir()):
            (folder / "previous").rmdir()
    return record
