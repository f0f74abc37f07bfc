"""The rooms of a test set. A condition is one room at one distance: a list of responses that are used in turn."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ...algorithms.arrays import Real
from ...lab import corpus, rooms
from ...lab.material.analysis import measured_rooms
from ...lab.material.response_files import audio_responses, sofa_responses
from ...lab.responses import Room

Condition = list[Room]

RATE = 16000


def reverb() -> list[Condition]:
    """Three rooms × near (0.5 m) and far (2 m), each from two angles, with the microphones' own gains."""
    found = [room.as_recorded() for room in rooms.reverb_rooms()]
    found = [replace(room, group=f"REVERB {room.group[-1]}") for room in found]
    return [found[index : index + 2] for index in range(0, len(found), 2)]


def mardy() -> list[Condition]:
    """A line of 8 microphones, with the talker 1, 2 and 3 m away: in the centre, to the left and to the right."""
    found = measured_rooms(audio_responses(corpus.fetch("mardy"), RATE, "MARDY"), RATE)
    return [found[index : index + 3] for index in range(0, len(found), 3)]


def binaural() -> list[Condition]:
    """A dummy head, with the talker 1.5 m away: ahead, and to the side."""
    path = corpus.fetch("binaural")[0]
    ahead, aside = [18, 15, 22], [30, 6, 36]  # 0°, −15° and 20°; 60°, −60° and 90°
    found = [measured_rooms(sofa_responses(path, RATE, rows), RATE) for rows in (ahead, aside)]
    return [[replace(room, group="binaural") for room in condition] for condition in found]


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


def own(path: Path, array: Path | None = None) -> list[Condition]:
    """A user's responses. The array only bounds their delays: diffuse noise takes its coherence from the responses."""
    found = rooms.folder_rooms(path, array, RATE)
    if deaf := [room.name for room in found if not room.hears_direct[0]]:
        raise ValueError(f"{deaf[0]}: the first channel is the reference, but the direct sound does not reach it")
    return [[replace(room, positions=None, free_field=False)] for room in found]
