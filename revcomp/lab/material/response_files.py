"""The responses that a file or a folder holds: SOFA files, multichannel files, or a file for each microphone."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...algorithms.arrays import Real
from ..audio.reading import AUDIO_SUFFIXES, AudioFile, resample
from ..files import visible_paths
from ..remarks import listed, remark
from .sofa import read_sofa

MAX_RESPONSE_S = 20.0
NEAR_M = 1.0  # a talker up to this distance is near

_NUMBERED = re.compile(r"(.*?)(?:[-_. ]?(?<![a-z])(?:ch|chan|channel|mic)[-_ ]?|[-_. ])(\d+)", re.IGNORECASE)
_MARDY = re.compile(r"ir_(\d)_[LCR]")  # metres, and the side


@dataclass(frozen=True, eq=False)
class Response:
    """Samples (channel, sample) as they were measured, with the labels of `Room`.

    `source` names the response in messages. `files` are the names of its channels' files, if each has its own.
    """

    name: str
    source: str
    samples: Real
    group: str
    distance: str = ""
    files: tuple[str, ...] = ()


def read_responses(path: Path, rate: int) -> list[Response]:
    """The responses of a file, of a folder or, if that holds none itself, of the folders below it."""
    if not path.exists():
        raise ValueError(f"{path}: no such file or folder")
    if not path.is_dir():
        return _in_one_folder([path], rate, path.stem)
    folders: dict[Path, list[Path]] = {}
    for file in visible_paths(path, recursive=True):
        if file.suffix.lower() in {*AUDIO_SUFFIXES, ".sofa"} and not file.is_dir():
            folders.setdefault(file.parent, []).append(file)
    if not folders:
        raise ValueError(f"{path}: holds no audio files (such as .wav or .flac) and no .sofa files")
    below = {folder.relative_to(path).as_posix(): files for folder, files in folders.items() if folder != path}
    if path in folders:
        if below:
            remark(f"{path.name} holds responses itself, so its subfolders are not read: {listed(list(below))}")
        return _in_one_folder(folders[path], rate, path.resolve().name)
    return [
        replace(one, name=f"{name}/{one.name}", source=f"{name}/{one.source}", group=f"{name}/{one.group}".rstrip("/"))
        for name, files in below.items()
        for one in _in_one_folder(files, rate, "")
    ]


def sofa_responses(path: Path, rate: int, rows: Sequence[int] | None = None) -> list[Response]:
    """Measurements of a SOFA file, which counts as one room."""
    found = []
    for name, samples, file_rate, metres in read_sofa(path, rows):
        _check_length(name, samples, file_rate)
        found.append(Response(name, name, resample(samples, file_rate, rate), path.stem, _distance(metres)))
    return found


def audio_responses(files: Sequence[Path], rate: int, group: str) -> list[Response]:
    """A multichannel file is a room. Mono files NAME_MIC are the microphones of positions in the room `group`."""
    signals = {file: _read(file, rate) for file in files}
    mono = {file: samples[0] for file, samples in signals.items() if len(samples) == 1 and len(files) > 1}
    stems = Counter(file.stem for file in files)
    names = {file: file.stem if stems[file.stem] == 1 else file.name for file in files if file not in mono}
    found = [Response(name, file.name, signals[file], name) for file, name in names.items()] + _joined(mono, group)
    for one in found:
        if len(one.samples) != len(found[0].samples):
            raise ValueError(
                f"{one.source} has {len(one.samples)} channels, but {found[0].source} has {len(found[0].samples)}"
            )
    return found


def _in_one_folder(files: list[Path], rate: int, group: str) -> list[Response]:
    audio = [file for file in files if file.suffix.lower() in AUDIO_SUFFIXES]
    found = [one for file in files if file not in audio for one in sofa_responses(file, rate)]
    return found + audio_responses(audio, rate, group)


def _read(path: Path, rate: int) -> Real:
    with AudioFile(path) as file:
        samples = file.read(round(MAX_RESPONSE_S * file.samplerate) + 1)
    _check_length(path.name, samples, file.samplerate)
    return resample(samples, file.samplerate, rate)


def _check_length(name: str, samples: Real, rate: int) -> None:
    if samples.shape[1] > MAX_RESPONSE_S * rate:
        raise ValueError(f"{name} is longer than {MAX_RESPONSE_S:g} s, the limit for an impulse response")


def _joined(signals: dict[Path, Real], group: str) -> list[Response]:
    """The responses that mono files form, with their channels in the order of the microphones' numbers."""
    positions: dict[str, dict[int, Path]] = {}
    for file in signals:
        if not (match := _NUMBERED.fullmatch(file.stem)):
            raise ValueError(f"{file} has one channel, so its name must end in its microphone's number: NAME_1.wav")
        twin = positions.setdefault(match[1] or "response", {}).setdefault(int(match[2]), file)
        if twin != file:
            raise ValueError(f"{file} and {twin.name} are both microphone {int(match[2])} of one response")
    mics = sorted({mic for files in positions.values() for mic in files})
    found = []
    for name, files in positions.items():
        if absent := [mic for mic in mics if mic not in files]:
            raise ValueError(f"{next(iter(signals)).parent}: {name} has no file for microphone {absent[0]}")
        length = min(len(signals[file]) for file in files.values())
        samples = np.array([signals[files[mic]][:length] for mic in mics])
        distance = _distance(float(match[1])) if (match := _MARDY.fullmatch(name)) else ""
        found.append(Response(name, name, samples, group, distance, tuple(files[mic].name for mic in mics)))
    return found


def _distance(metres: float) -> str:
    if not metres > 0:
        return ""
    return "near" if round(metres, 6) <= NEAR_M else "far"
