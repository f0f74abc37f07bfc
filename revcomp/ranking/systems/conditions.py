"""The rooms of a test set. A condition is one room at one distance: a list of responses that are used in turn."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from ...algorithms.arrays import Real
from ...lab import audio, corpus, rooms
from ...lab.audio.recordings import Recording
from ...lab.responses import Room, analyse_response

Condition = list[Room]

RATE = 16000
NEAR_M = 1.0  # a talker up to this distance is near
SOFA_MEASUREMENTS = 6  # of a user's SOFA file, which may hold thousands of directions


def reverb() -> list[Condition]:
    """Three rooms × near (0.5 m) and far (2 m), each from two angles, with the microphones' own gains."""
    found = [room.as_recorded() for room in rooms.reverb_rooms()]
    found = [replace(room, group=f"REVERB {room.group[-1]}") for room in found]
    return [found[index : index + 2] for index in range(0, len(found), 2)]


def mardy() -> list[Condition]:
    """A line of 8 microphones, with the talker 1, 2 and 3 m away: in the centre, to the left and to the right."""
    found = _from_mono_files(corpus.fetch("mardy"), "MARDY")
    return [found[index : index + 3] for index in range(0, len(found), 3)]


def binaural() -> list[Condition]:
    """A dummy head, with the talker 1.5 m away: ahead, and to the side."""
    path = corpus.fetch("binaural")[0]
    ahead, aside = [18, 15, 22], [30, 6, 36]  # 0°, −15° and 20°; 60°, −60° and 90°
    return [[replace(room, group="binaural") for room in _from_sofa(path, rows)] for rows in (ahead, aside)]


MEASURED: tuple[Callable[[], list[Condition]], ...] = (reverb, mardy, binaural)  # the rooms of the paper profile


def simulated(positions: Real | None = None, azimuth_deg: float | None = None) -> list[Condition]:
    """Three image-method rooms × near and far, for an array (mic, 3), by default the circle of Braun et al.

    The near talker is at `azimuth_deg`, by default 45°, and the far one 90° further round.
    """
    near = 45.0 if azimuth_deg is None else azimuth_deg
    return [
        [rooms.simulated_room(t60, distance, positions, azimuth_deg=azimuth).as_recorded()]
        for t60 in (0.3, 0.5, 0.7)
        for distance, azimuth in ((0.5, near), (2.0, near + 90))
    ]


def own(path: Path) -> list[Condition]:
    """A user's responses: a SOFA file, or a folder of SOFA files, multichannel files or mono files NAME_MIC.wav."""
    if path.is_file():
        found = _from_sofa(path)
    elif sofa_files := [file for file in sorted(path.glob("[!.]*")) if file.suffix.lower() == ".sofa"]:
        found = [room for file in sofa_files for room in _from_sofa(file)]
    elif all(Recording([file]).channels == 1 for file in audio.audio_files(path)):
        found = _from_mono_files(audio.audio_files(path), path.resolve().name)
    else:
        found = rooms.folder_rooms(path)
    return [[room] for room in found]


def _from_mono_files(files: Sequence[Path], group: str) -> list[Room]:
    """One room's responses, a file for each microphone. MARDY's names, ir_METRES_SIDE_MIC, also give the distance."""
    takes: dict[str, dict[int, Path]] = {}
    for file in files:
        if not (match := re.fullmatch(r"(.+)_(\d+)", file.stem)):
            raise ValueError(f"{file}: has one channel, so its name must end in its microphone's number: NAME_1.wav")
        takes.setdefault(match[1], {})[int(match[2])] = file
    mics = sorted({mic for take in takes.values() for mic in take})
    found = []
    for name, take in takes.items():
        if absent := [mic for mic in mics if mic not in take]:
            raise ValueError(f"{files[0].parent}: {name} has no file for microphone {absent[0]}")
        channels = [audio.read_audio(take[mic], RATE)[0][0] for mic in mics]
        length = min(map(len, channels))
        room = analyse_response(name, [channel[:length] for channel in channels], RATE)
        metres = re.fullmatch(r"ir_(\d)_[LCR]", name)
        found.append(replace(room, group=group, distance=_distance(float(metres[1])) if metres else ""))
    return found


def _from_sofa(path: Path, rows: Sequence[int] | None = None) -> list[Room]:
    """Those measurements of a SOFA file (AES69), by default a few that are spread evenly over it."""
    try:
        with h5py.File(path) as file:
            count, mics, _ = file["Data.IR"].shape
            rows = rows or np.unique(np.linspace(0, count - 1, SOFA_MEASUREMENTS).round().astype(int)).tolist()
            responses, rate = [file["Data.IR"][row] for row in rows], int(file["Data.SamplingRate"][0])
            delays = np.broadcast_to(file["Data.Delay"], (count, mics)).round().astype(int)
            offset = _cartesian(file["SourcePosition"]) - _cartesian(file["ListenerPosition"])
    except (OSError, KeyError, ValueError) as error:
        raise ValueError(f"{path}: not a SOFA file of impulse responses, nor a folder ({error})") from None
    metres = np.broadcast_to(np.linalg.norm(offset, axis=1), count)
    found = []
    for row, response in zip(rows, responses, strict=True):
        late = delays[row] - delays[row].min()
        shifted = np.array([np.pad(one, (lag, late.max() - lag)) for one, lag in zip(response, late, strict=True)])
        room = analyse_response(f"{path.stem}, measurement {row}", audio.resample(shifted, rate, RATE), RATE)
        found.append(replace(room, group=path.stem, distance=_distance(metres[row])))
    return found


def _cartesian(positions: h5py.Dataset) -> Real:
    """(measurement, 3) metres."""
    if "spherical" not in str(positions.attrs.get("Type")):
        return np.asarray(positions)
    (azimuth, elevation), radius = np.radians(positions[:, :2]).T, positions[:, 2]
    return (radius * [np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)]).T


def _distance(metres: float) -> str:
    return "near" if metres <= NEAR_M else "far"
