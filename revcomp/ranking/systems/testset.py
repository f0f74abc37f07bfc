"""A test set on disk: mix/ID.wav, ref/ID.wav, manifest.csv, and set.json with the recipe."""

import json
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from ...algorithms.arrays import Real
from ...lab.audio import resample
from .conditions import RATE
from .recipe import VERSION, Recipe

COLUMNS = "id scene mics room distance noise snr_db speaker response duration_s reference transcript".split()  # noqa: SIM905


@dataclass(frozen=True, eq=False)
class Testset:
    """`manifest` has a row for each item, indexed by its id. The items of one scene differ in their microphones."""

    folder: Path
    manifest: pd.DataFrame
    recipe: Recipe
    version: int

    @property
    def title(self) -> str:
        """What to cite: the profile, the version, and each parameter that was changed."""
        changed = self.recipe.model_dump(exclude_defaults=True, exclude={"profile"})
        shown = [f"{name} = {value.name if isinstance(value, Path) else value}" for name, value in changed.items()]
        return ", ".join([f"revcomp test set {self.recipe.profile}", f"version {self.version}", *shown])

    def signal(self, item: str) -> Real:
        """(mic, sample)"""
        return _read(self.folder / "mix" / f"{item}.wav")

    def reference(self, item: str) -> Real | None:
        """(sample,), or None for a real recording."""
        return _read(self.folder / "ref" / f"{item}.wav")[0] if self.manifest.reference[item] else None


def _read(path: Path) -> Real:
    """(channel, sample) of a file that `export` wrote. FFmpeg would take longer to find its format than to read it."""
    try:
        samples, rate = soundfile.read(path, always_2d=True)
    except soundfile.LibsndfileError:
        raise ValueError(f"{path}: missing or damaged; export the test set again") from None
    return resample(np.ascontiguousarray(samples.T), rate, RATE)


def write_wav(path: Path, signal: Real) -> None:
    """Write (sample,) or (channel, sample) at the set's rate with 16 bits."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        soundfile.write(path, signal.T, RATE, "PCM_16")
    except soundfile.LibsndfileError as error:
        raise ValueError(f"{path.name} cannot be written: {error.error_string}") from None


def read_testset(folder: Path) -> Testset:
    try:
        about = json.loads((folder / "set.json").read_text(encoding="utf-8"))
        manifest = pd.read_csv(folder / "manifest.csv", dtype=str, keep_default_na=False)[COLUMNS]
        manifest = manifest.astype({"scene": int, "mics": int, "duration_s": float}).set_index("id")
        manifest["reference"] = manifest.reference.str.lower() == "true"
        return Testset(folder, manifest, Recipe.of(about["recipe"]), about["version"])
    except (OSError, KeyError, ValueError) as error:
        raise ValueError(f"{folder}: not a test set from `revcomp bench export` ({error})") from None


def export(folder: Path, recipe: Recipe) -> Testset:
    """Write each scene as 1, 2 and all of its microphones hear it. The set appears whole or not at all."""
    about = json.dumps({"version": VERSION, "recipe": recipe.model_dump(mode="json")}, indent=1) + "\n"
    old = read_testset(folder) if (folder / "set.json").exists() else None
    again = old and (old.version, old.recipe) == (VERSION, recipe)
    if folder.exists() and not again and (folder.is_file() or any(folder.iterdir())):
        raise ValueError(f"{folder}: exists and is not this test set; name a new or empty folder")
    parent = folder if folder.exists() else folder.parent
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=parent) as scratch:
        draft = Path(scratch, "set")
        _write(draft, recipe)
        (draft / "set.json").write_text(about, encoding="utf-8", newline="\n")
        if folder.exists():
            shutil.copytree(draft, folder, copy_function=shutil.move, dirs_exist_ok=True)
        else:
            draft.rename(folder)
    return read_testset(folder)


def _write(folder: Path, recipe: Recipe) -> None:
    rows = []
    for number, scene in enumerate(recipe.scenes(), 1):
        count, length = scene.signal.shape
        for mics in sorted({min(wanted, count) for wanted in (1, 2, recipe.n_mics or count, count)}):
            item = f"{number:03d}_{mics}mic"
            write_wav(folder / "mix" / f"{item}.wav", scene.signal[:mics])
            if scene.reference is not None:
                write_wav(folder / "ref" / f"{item}.wav", scene.reference)
            row = {"id": item, "scene": number, "mics": mics, "duration_s": round(length / RATE, 3)}
            rows.append(row | scene.labels | {"reference": scene.reference is not None})
    if (most := max(row["mics"] for row in rows)) < (recipe.n_mics or 0):
        raise ValueError(f"parameter n_mics is {recipe.n_mics}, but there are {most} microphones")
    pd.DataFrame(rows, columns=COLUMNS).to_csv(folder / "manifest.csv", index=False, lineterminator="\n")
