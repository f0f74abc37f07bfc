"""`revcomp bench`."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from cyclopts import App, Parameter

from .options import Pairs, Profile, check_jobs, plain_console, print_table, spinner

Words = Annotated[tuple[str, ...], Parameter(negative=(), show_default=False)]

bench = App(name="bench", help="Write a test set, and rank whole systems on it.")


@bench.command
def export(testset: Path, /, *, profile: Profile = None, parameter: Pairs = ()) -> None:
    """Write a seeded test set: mix/ID.wav with all microphones, ref/ID.wav, direct/ID.wav and manifest.csv.

    Parameters
    ----------
    testset
        A new or empty folder.
    profile
        quick (the default) needs no download; paper has measured rooms, transcribed speech and everyday noise.
    parameter
        NAME VALUE: seed, rsnr_db, everyday_snr_db, duration_s, trials, n_mics, azimuth_deg, or your own array,
        responses, speech or noise, and the language of the speech. Can be repeated.
    """
    from ..ranking.systems.recipe import Recipe
    from ..ranking.systems.testset import export

    recipe = Recipe.of(dict(parameter) | ({"profile": profile} if profile else {}))
    console = plain_console()
    with spinner(console, "mixing"):
        written = export(testset, recipe)
    items = written.manifest
    console.print(f"Wrote {testset}: {len(items)} items, {items.duration_s.sum() / 60:.1f} minutes ({written.title})")
    console.print(f"Put your system's output for each {testset / 'mix' / 'ID.wav'} in FOLDER/ID.wav, then run")
    console.print(f"  revcomp bench rank {testset} --system NAME=FOLDER")


@bench.command
def rank(
    testset: Path,
    /,
    *,
    system: Words = (),
    against: str = "unprocessed",
    compare: Words = (),
    measure: Words = (),
    without: Words = (),
    all_words: Annotated[bool, Parameter(negative="")] = False,
    save_audio: Annotated[bool, Parameter(negative="")] = False,
    out: Path = Path("runs/bench"),
    jobs: int | None = None,
) -> int:
    """Score systems beside the built-in baselines, and write a report with a table for a paper.

    A delay, a gain or another rate is undone. The exit status is 1 if an output is missing, short or silent.
    Outputs that were made for another export are refused, and so is a set that was edited.

    Parameters
    ----------
    testset
        A folder from `revcomp bench export`.
    system
        NAME=FOLDER with a file ID.wav for each item, perhaps with a suffix that all share; or NAME=FILE.py:FUNCTION
        for a function from (signal, rate) to speech. Can be repeated.
    against
        The system from which the paired differences are taken.
    compare
        A system to test against it. By default yours or, without any, all. Can be repeated.
    measure
        FILE.py:FUNCTION: your own metric, a function from (reference, output, rate) to a number. Can be repeated.
    without
        A baseline or a metric to leave out, such as nara_wpe or wer. Can be repeated.
    all_words
        Let Whisper transcribe every scene of a large set.
    save_audio
        Also save every output, aligned and equally loud, with the input and the reference, for a listening test.
    out
        The folder for the report.
    jobs
        The number of workers; one a core by default, up to 8.
    """
    from ..algorithms.checks import suggestion
    from ..compendium.batch.records import locked
    from ..compendium.display.tables import alignment, with_marks
    from ..ranking.systems import listening, runner, tables
    from ..ranking.systems import report as ranking_report
    from ..ranking.systems.analysis import compared, corrections, faults, mixed, omissions

    check_jobs(jobs)
    console, errors = plain_console(), plain_console(stderr=True)
    planned = runner.plan(testset, system, measure, without, against, all_words)
    names = [each.name for each in planned.systems]
    if unknown := [name for name in compare if name not in names]:
        raise ValueError(f"there is no system {unknown[0]!r} to compare{suggestion(unknown[0], names)}")
    ranking_report.check_folder(out)
    if save_audio:
        listening.check_folder(out)
    with locked(out), TemporaryDirectory() as scratch, spinner(console, "scoring") as progress:
        planned = replace(planned, scratch=Path(scratch))
        results = runner.run(planned, jobs, lambda done, total: progress(f"{done} of {total}"))
        comparison = compared(mixed(results), against, [name for name in compare if name in results.system])
        ranking_report.write_report(results, comparison, planned, out)
        reason = ranking_report.compile_table(out)
        if save_audio:
            progress("saving the audio")
            listening.save_all(planned, results.system.values.tolist(), out)
    table = tables.systems_table(comparison)
    (columns, rows), sides = table.text, alignment(*table.text)
    print_table(console, columns, with_marks(rows, sides, table.marked), sides, bold=table.bold)
    for line in ["", table.caption, *omissions(results), *corrections(results), ranking_report.summary(comparison)]:
        console.print(line)
    compiled = f"; no PDF, since {reason}" if reason else " and systems.pdf"
    console.print(f"Wrote {out / 'index.html'}, {out / 'tables' / 'systems.tex'}{compiled}", style="bold")
    if save_audio:
        console.print(f"Saved the audio for a listening test in {out / listening.FOLDER}")
    for line in faults(results):
        errors.print(f"not scored: {line}")
    return int(bool(faults(results)))
