"""Where rooms come from: the image method, the REVERB challenge, or the user's files."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
import pyroomacoustics as pra
from numpy.typing import ArrayLike

from ..algorithms.arrays import MAX_MICS, Real
from ..algorithms.checks import count, number
from ..algorithms.field import SPEED_OF_SOUND, as_positions, circular_array
from . import audio, corpus
from .array_file import read_array
from .files import PathLike
from .material.analysis import measured_rooms
from .material.response_files import MAX_RESPONSE_S as MAX_RESPONSE_S
from .material.response_files import read_responses
from .responses import Room, analyse_response, calibrated

ROOM_SIZE_M = (7.0, 5.5, 3.2)
AZIMUTH_DEG = 45.0  # of the talker; ours
MAX_IMAGE_ORDER = 160  # about 2.5 GB of image sources
REVERB_T60 = {"1": 0.3, "2": 0.6, "3": 0.7}  # as quoted by Braun et al., Sec. VIII-A


def check_t60(size: Sequence[float], t60: float) -> None:
    """Refuse a T60 that a shoebox of this size cannot have, or whose simulation would not fit in memory."""
    if len(size) != 3 or min(size) <= 0:
        raise ValueError(f"the room size must be three positive lengths in metres, got {list(size)}")
    x, y, z = size
    label = f"a room of {x:g} × {y:g} × {z:g} m"
    shortest = 24 * np.log(10) * x * y * z / (SPEED_OF_SOUND * 2 * (x * y + y * z + z * x))
    if not t60 > shortest:
        raise ValueError(f"t60 = {t60:g} s is too short: {label} has {shortest:.3f} s with fully absorbing walls")
    order = pra.inverse_sabine(t60, size, SPEED_OF_SOUND)[1]
    if order > MAX_IMAGE_ORDER:
        longest = t60 * MAX_IMAGE_ORDER / (order + 1)
        raise ValueError(f"t60 = {t60:g} s is too long: {label} can be simulated up to about {longest:.2f} s")


def image_method(size: Sequence[float], t60: float, source: ArrayLike, positions: ArrayLike, rate: int = 16000) -> Real:
    """(mic, sample) responses of a shoebox whose absorption follows from `t60` by Sabine's formula.

    They end `t60` seconds after the emission, and are 40 samples late, as all responses of pyroomacoustics are.
    """
    check_t60(size, t60)
    points = as_positions(positions)
    number("rate", rate, 1000, 384000)
    count("the number of microphones", len(points), 1, MAX_MICS)
    for what, places in (("the source", np.atleast_2d(source)), ("a microphone", points)):
        if (outside := ((places <= 0) | (places >= size)).any(axis=1)).any():
            raise ValueError(f"{what} at {places[outside][0].round(2)} m lies outside the room of {list(size)} m")
    absorption, order = pra.inverse_sabine(t60, size, SPEED_OF_SOUND)
    room = pra.ShoeBox(size, fs=rate, materials=pra.Material(absorption), max_order=order)
    room.add_source(source)
    room.add_microphone_array(points.T)
    threads = pra.constants.get("num_threads")
    pra.constants.set("num_threads", 1)  # the samples depend on the number of threads
    try:
        room.compute_rir()
    finally:
        pra.constants.set("num_threads", threads)
    length = round(t60 * rate)
    return np.array([np.pad(row[0], (0, length))[:length] for row in room.rir], np.float64)


def simulated_room(
    t60: float,
    distance: float,
    positions: ArrayLike | None = None,
    *,
    azimuth_deg: float = AZIMUTH_DEG,
    size: Sequence[float] = ROOM_SIZE_M,
    rate: int = 16000,
) -> Room:
    """An image-method room with a talker `distance` metres from the array, by default the paper's circle.

    The array's centre stands a little off the room's, 1.3 m high; the talker is 10 cm higher. The direct sound
    is equalised, and the estimators are given the T60 that the response turns out to have.
    """
    points = circular_array() if positions is None else as_positions(positions)
    centre = np.array([0.44 * size[0], 0.41 * size[1], 1.3])
    azimuth = np.radians(azimuth_deg)
    source = centre + [distance * np.cos(azimuth), distance * np.sin(azimuth), 0.1]
    response = image_method(size, t60, source, points - points.mean(axis=0) + centre, rate)
    room = analyse_response(f"{t60:g} s, {distance:g} m, {azimuth_deg:g}°", response, rate, points)
    return replace(room.equalised(), group=f"{t60:g} s", distance="near" if distance < 1 else "far")


def reverb_rooms() -> list[Room]:
    """The 12 measured conditions of Braun et al.: 3 rooms × near (0.5 m) and far (2 m) × 2 angles.

    The microphones' gains differ from room to room, so each room has its own calibration.
    """
    rooms = []
    for path in corpus.fetch("reverb"):
        _, place, distance, angle = path.stem.split("_")
        response, rate = audio.read_audio(path)
        name = f"room {place[-1]}, {distance}, {angle[-1]}"
        room = analyse_response(name, response, rate, circular_array(), t60=REVERB_T60[place[-1]])
        rooms.append(replace(room, group=f"room {place[-1]}", distance=distance))
    rooms.sort(key=lambda room: (room.group, room.distance == "far", room.name))
    return [room for _, group in groupby(rooms, lambda room: room.group) for room in calibrated(list(group))]


def folder_rooms(folder: PathLike, positions: ArrayLike | PathLike | None = None, rate: int = 16000) -> list[Room]:
    """A user's responses, with their gains as they are: a SOFA or audio file, or a folder of them.

    `positions` are (mic, 3) in metres or an array file, with a row for each channel, dead or not. Dead channels are
    left out and a noise floor is removed, each with a warning. docs/input-files.md has the rules.
    """
    responses = read_responses(Path(folder), rate)
    if isinstance(positions, str | os.PathLike):
        positions = read_array(positions, channels=len(responses[0].samples))
    return measured_rooms(responses, rate, None if positions is None else as_positions(positions))
