"""`revcomp bench`."""

from pathlib import Path

from cyclopts import App

from .options import Pairs, Profile, plain_console, spinner

bench = App(name="bench", help="Write a test set, and rank whole systems on it.")


@bench.command
def export(testset: Path, /, *, profile: Profile = None, parameter: Pairs = ()) -> None:
    """Write a seeded test set: mix/ID.wav with all microphones, ref/ID.wav and manifest.csv.

    Parameters
    ----------
    testset
        A new or empty folder.
    profile
        quick (the default) needs no download; paper has measured rooms, transcribed speech and everyday noise.
    parameter
        NAME VALUE: seed, rsnr_db, everyday_snr_db, duration_s, trials, or your own array, responses, speech or noise.
        Can be repeated.
    """
    from ..lab.benchmark.recipe import Recipe
    from ..lab.benchmark.testset import export

    recipe = Recipe.of(dict(parameter) | ({"profile": profile} if profile else {}))
    console = plain_console()
    with spinner(console, "mixing"):
        written = export(testset, recipe)
    items = written.manifest
    console.print(f"Wrote {testset}: {len(items)} items, {items.duration_s.sum() / 60:.1f} minutes ({written.title})")
    console.print(f"Put your system's output for each {testset / 'mix' / 'ID.wav'} in FOLDER/ID.wav, then run")
    console.print(f"  revcomp bench rank {testset} --system NAME=FOLDER")
