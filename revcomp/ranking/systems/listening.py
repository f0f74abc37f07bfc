"""The outputs of a benchmark for listening: aligned, equally loud, and with the input and the reference."""

import re
import shutil
import tempfile
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from ...algorithms.arrays import Real
from ...lab.audio import resample
from ...lab.audio.meter import integrated_loudness
from .benchmark import Benchmark
from .conditions import RATE
from .testset import write_wav

LOUDNESS_LUFS = -23.0  # as in EBU R 128
CEILING_DB = -1.0  # for the peak of the signal upsampled four times
INPUT, REFERENCE = "input", "reference"
FOLDER, INDEX = "listening", "files.csv"

_LONGEST_NAME = 60


def clips(benchmark: Benchmark, item: str, systems: Collection[str]) -> dict[str, Real]:
    """The signals (sample,) of one item at 16 kHz: "input", "reference" if it has one, and each system's output.

    The outputs are those that were scored; one that could not be scored is left out. All signals have `LOUDNESS_LUFS`,
    or all are lower by the same amount if a peak would otherwise exceed `CEILING_DB`.
    """
    signals = {INPUT: benchmark.testset.signal(item)[0]}
    if (reference := benchmark.testset.reference(item)) is not None:
        signals[REFERENCE] = reference
    by_name = {system.name: system for system in benchmark.systems}
    for name in systems:
        with suppress(ValueError):  # the results name the fault
            signals[_label(name)] = benchmark.aligned(by_name[name], item).speech
    signals = {name: _at_loudness(signal) for name, signal in signals.items()}
    peak = max(np.abs(resample(signal, RATE, 4 * RATE)).max() for signal in signals.values())
    gain = min(10 ** (CEILING_DB / 20) / peak, 1.0)
    return {name: gain * signal for name, signal in signals.items()}


def check_folder(out: Path) -> None:
    """Refuse, before any work, to replace a folder that holds anything but the files of `save_all`."""
    folder = out / FOLDER
    if not folder.exists():
        return
    try:
        ours = {folder / name for name in [INDEX, *pd.read_csv(folder / INDEX, dtype=str)["file"]]}
    except (OSError, KeyError, ValueError):
        ours = set()
    found = [path for path in (folder, *folder.rglob("[!.]*")) if path.is_file()]
    if others := [path for path in found if path not in ours]:
        raise ValueError(f"{others[0]}: was not saved by a ranking, and would be lost; move it, or use another --out")


def save_all(benchmark: Benchmark, systems: Collection[str], out: Path) -> Path:
    """Write the `clips` of every item as listening/ID/NAME.wav, and list them in files.csv. Returns the folder.

    The folder replaces an earlier one once it is complete.
    """
    check_folder(out)
    stems, rows = file_stems([INPUT, REFERENCE, *map(_label, systems)]), []
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=out) as scratch:
        draft = Path(scratch, FOLDER)
        for item in benchmark.testset.manifest.index:
            for name, signal in clips(benchmark, item, systems).items():
                rows.append({"file": f"{item}/{stems[name]}.wav", "item": item, "system": name})
                write_wav(draft / rows[-1]["file"], signal)
        pd.DataFrame(rows).to_csv(draft / INDEX, index=False, lineterminator="\n")
        if (out / FOLDER).exists():
            shutil.move(out / FOLDER, Path(scratch, "earlier"))
        return draft.rename(out / FOLDER)


def file_stems(names: Iterable[str]) -> dict[str, str]:
    """A file name without extension for each name. They are valid, and differ even where letter case is ignored."""
    stems: dict[str, str] = {}
    for name in names:
        plain = re.sub(r"[^\w-]+", "_", name).strip("_-")[:_LONGEST_NAME] or "system"
        stem, number = plain, 1
        while stem.casefold() in map(str.casefold, stems.values()):
            number += 1
            stem = f"{plain}_{number}"
        stems[name] = stem
    return stems


def _label(system: str) -> str:
    return f"{system} (system)" if system in (INPUT, REFERENCE) else system


def _at_loudness(signal: Real) -> Real:
    signal = signal - signal.mean()
    signal *= 10 ** (LOUDNESS_LUFS / 20) / signal.std()  # near the target, since the meter has an absolute gate
    return signal * 10 ** ((LOUDNESS_LUFS - integrated_loudness([signal[None]], RATE, "mono")) / 20)
