"""`revcomp reproduce`."""

import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console

from .options import Estimators, Pairs, Profile, check_jobs, plain_console, print_table, shown, spinner

if TYPE_CHECKING:
    from ..compendium.batch.records import Record


def reproduce(
    *notebook: str,
    profile: Profile = None,
    out: Path | None = None,
    parameter: Pairs = (),
    estimator: Estimators = (),
    jobs: int | None = None,
) -> int:
    """Run the notebooks, and write their datasets, figures, verdicts and a report.

    Parameters
    ----------
    notebook
        A number, a name or a file. All notebooks by default.
    profile
        quick (the default) needs no network; paper has the papers' set-ups and downloads the measured rooms.
    out
        The output folder; runs/PROFILE by default.
    parameter
        NAME VALUE, for the notebooks that have this parameter. A list is V1,V2. Can be repeated.
    estimator
        Your own estimator, as FILE.py:FUNCTION or NAME=FILE.py:FUNCTION,key=value. It is ranked beside the others.
        Can be repeated.
    jobs
        The most cores to use; all by default.
    """
    from ..compendium.batch.records import locked
    from ..compendium.reproduce import runner

    check_jobs(jobs)
    planned = runner.plan(notebook, profile=profile, out=out, pairs=parameter, estimators=estimator)
    folder, console = planned[0].folder, plain_console()
    width = max(len(job.notebook.name) for job in planned)
    numbers = itertools.count(1)

    def announce(record: "Record", seconds: float) -> None:
        name = f"[{next(numbers):{len(str(len(planned)))}}/{len(planned)}] {record.name:{width}}"
        outcome = "failed" if record.error else _tally(record.claims) or "done"
        console.print(f"{name} {seconds:5.0f} s  {outcome}", style="red" if record.error else None)

    with locked(folder):
        console.print(f"Running the {planned[0].values['profile']} profile into {shown(folder)}")
        with spinner(console, "running") as show:
            records = runner.run_all(planned, jobs, show, announce)
    _summarise(console, records, folder)
    return int(any(record.error for record in records))


def _tally(claims: list[dict[str, Any]]) -> str:
    from ..compendium.display.report import count_verdicts, is_preview

    if is_preview(claims):
        return "1 claim previewed" if len(claims) == 1 else f"{len(claims)} claims previewed"
    return ", ".join(f"{count} {verdict}" for verdict, count in count_verdicts(claims).items() if count)


def _summarise(console: Console, records: list["Record"], folder: Path) -> None:
    from ..compendium.display.report import is_preview

    finished = [record for record in records if not record.error]
    console.print()
    if claims := [claim for record in finished for claim in record.claims]:
        console.print(f"Verdicts   {shown(folder / 'claims.json')}: {_tally(claims)}")
    if is_preview(claims):
        console.print("           A verdict needs the paper's conditions. The report shows the published ones.")
    kinds = {
        "Notebooks": "notebooks/*.ipynb",
        "Datasets": "data/*.nc",
        "Figures": "figures/*.png",
        "Tables": "tables/*.csv",
    }
    for kind, pattern in kinds.items():
        if count := sum(Path(file).match(pattern) for record in finished for file in record.files):
            console.print(f"{kind:10} {shown(folder / pattern)} ({count})")
    console.print(f"Report     {shown(folder / 'index.html')}", style="bold")
    for record in finished:
        if "leaderboard" in record.tables:
            _print_leaderboard(console, record.tables["leaderboard"])
    for record in records:
        if record.error:
            errors = plain_console(stderr=True)
            errors.print(f"\n{record.name} failed in {record.error}", style="red")
            errors.print(f"  The traceback is in {shown(folder / 'notebooks' / record.name)}.html")
            if (folder / "previous" / record.name).is_dir():
                errors.print(f"  Its earlier outputs are now in {shown(folder / 'previous' / record.name)}")


def _print_leaderboard(console: Console, content: dict[str, Any]) -> None:
    from ..compendium.display.tables import alignment, with_marks

    columns, sides = content["columns"], alignment(content["columns"], content["rows"])
    rows, bold = with_marks(content["rows"], sides, content["marked"]), {tuple(cell) for cell in content["bold"]}
    console.print("\nLeaderboard", style="bold")
    print_table(console, columns, rows, sides, bold=bold, whole=True)
    for paragraph in filter(None, [content["caption"], content["summary"]]):
        console.print("\n" + paragraph, soft_wrap=False)
