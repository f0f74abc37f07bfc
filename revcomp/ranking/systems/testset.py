"""A test set on disk: mix/ID.wav, ref/ID.wav, direct/ID.wav, manifest.csv, and set.json with the recipe."""

import json
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import soundfile

from ...algorithms.arrays import Real
from ...lab.audio import resample
from . import checksums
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
    def is_version_1(self) -> bool:
        """Such a set has no direct sound and no checksums."""
        return self.version == 1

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
        """(sample,) the dry speech, or None for a real recording."""
        return _read(self.folder / "ref" / f"{item}.wav")[0] if self.manifest.reference[item] else None

    def direct(self, item: str) -> Real | None:
        """(sample,) the direct sound at microphone 0, or None for a real recording and in version 1."""
        known = self.manifest.reference[item] and not self.is_version_1
        return _read(self.folder / "direct" / f"{item}.wav")[0] if known else None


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
    """A set that is still as it was exported. An edited one is refused, since its scores compare with no others."""
    testset, about = _open(folder)
    if testset.version > VERSION:
        raise ValueError(f"{folder}: is a test set of version {testset.version}; upgrade revcomp to read it")
    unchecked = testset.is_version_1 and checksums.KEY not in about
    if changed := _first_inconsistent(testset) if unchecked else checksums.first_changed(about, folder):
        cause = "was edited after the export" if changed.exists() else "is missing"
        raise ValueError(f"{changed}: {cause}; export the test set again, so that its scores can be compared")
    return testset


def _open(folder: Path) -> tuple[Testset, dict[str, Any]]:
    """The set, unchecked, and the content of its set.json."""
    try:
        about = json.loads((folder / "set.json").read_text(encoding="utf-8"))
        manifest = pd.read_csv(folder / "manifest.csv", dtype=str, keep_default_na=False)[COLUMNS]
        manifest = manifest.astype({"scene": int, "mics": int, "duration_s": float}).set_index("id")
        manifest["reference"] = manifest.reference.str.lower() == "true"
        known = {name: value for name, value in about["recipe"].items() if name in Recipe.model_fields}
        return Testset(folder, manifest, Recipe.of(known), int(about["version"])), about
    except (OSError, KeyError, ValueError, TypeError, AttributeError) as error:
        raise ValueError(f"{folder}: not a test set from `revcomp bench export` ({error})") from None


def _first_inconsistent(testset: Testset) -> Path | None:
    """For a set without checksums: the first file that contradicts the manifest or another file of its scene."""
    folder, manifest = testset.folder, testset.manifest
    on_disk = {path.stem for path in (folder / "mix").glob("[0-9]*_*mic.wav")}
    numbered = set(manifest.scene) == set(range(1, manifest.scene.nunique() + 1))
    if manifest.empty or not (numbered and manifest.index.is_unique) or on_disk - set(manifest.index):
        return folder / "manifest.csv"
    for _, scene in manifest.groupby("scene"):
        if len(scene.drop(columns="mics").drop_duplicates()) > 1:
            return folder / "manifest.csv"
        fullest = str(scene.mics.idxmax())
        signal, reference = testset.signal(fullest), testset.reference(fullest)
        if signal.shape[0] != scene.mics[fullest] or abs(signal.shape[1] / RATE - scene.duration_s[fullest]) > 0.001:
            return folder / "mix" / f"{fullest}.wav"
        for item in scene.index:
            if not np.array_equal(testset.signal(item), signal[: scene.mics[item]]):
                return folder / "mix" / f"{item}.wav"
            if reference is not None and not np.array_equal(_read(folder / "ref" / f"{item}.wav")[0], reference):
                return folder / "ref" / f"{item}.wav"
    return None


def export(folder: Path, recipe: Recipe) -> Testset:
    """Write each scene as 1, 2 and all of its microphones hear it. The set appears whole or not at all."""
    about = {"version": VERSION, "recipe": recipe.model_dump(mode="json")}
    again = _names_the_same_set(folder / "set.json", about)
    if folder.exists() and not again and (folder.is_file() or any(folder.iterdir())):
        raise ValueError(f"{folder}: exists and is not this test set; name a new or empty folder")
    parent = folder if folder.exists() else folder.parent
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=parent) as scratch:
        draft = Path(scratch, "set")
        _write(draft, recipe)
        text = json.dumps(checksums.with_checksums(about, draft), indent=1) + "\n"
        (draft / "set.json").write_text(text, encoding="utf-8", newline="\n")
        if folder.exists():
            shutil.copytree(draft, folder, copy_function=shutil.move, dirs_exist_ok=True)
        else:
            draft.rename(folder)
    return read_testset(folder)


def _names_the_same_set(path: Path, about: dict[str, Any]) -> bool:
    """Whether an earlier set.json has this version and recipe. The other files may be damaged."""
    try:
        earlier = json.loads(path.read_text(encoding="utf-8"))
        return all(earlier[name] == value for name, value in about.items())
    except (OSError, KeyError, ValueError, TypeError):
        return False


def _write(folder: Path, recipe: Recipe) -> None:
    rows = []
    for number, scene in enumerate(recipe.scenes(), 1):
        count, length = scene.signal.shape
        for mics in sorted({min(wanted, count) for wanted in (1, 2, recipe.n_mics or count, count)}):
            item = f"{number:03d}_{mics}mic"
            write_wav(folder / "mix" / f"{item}.wav", scene.signal[:mics])
            for part, signal in (("ref", scene.reference), ("direct", scene.direct)):
                if signal is not None:
                    write_wav(folder / part / f"{item}.wav", signal)
            row = {"id": item, "scene": number, "mics": mics, "duration_s": round(length / RATE, 3)}
            rows.append(row | scene.labels | {"reference": scene.reference is not None})
    if (most := max(row["mics"] for row in rows)) < (recipe.n_mics or 0):
        raise ValueError(f"parameter n_mics is {recipe.n_mics}, but there are {most} microphones")
    pd.DataFrame(rows, columns=COLUMNS).to_csv(folder / "manifest.csv", index=False, lineterminator="\n")
