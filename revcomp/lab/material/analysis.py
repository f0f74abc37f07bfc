"""From responses as they were measured to rooms: without dead channels, and without a noise floor."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...algorithms.arrays import Real
from ...algorithms.field import SPEED_OF_SOUND
from ..arrivals import WIDE_ARRAY_M, find_arrivals
from ..remarks import listed, remark
from ..responses import Room, analyse_response
from .dead_channels import dead_channels
from .noise_floor import without_floor
from .response_files import Response


def measured_rooms(responses: Sequence[Response], rate: int, positions: Real | None = None) -> list[Room]:
    """A room for each response. `positions` (mic, 3) has a row for each channel, dead or not."""
    counts = {len(one.samples) for one in responses}
    dead = {count: _left_out([one for one in responses if len(one.samples) == count], rate) for count in sorted(counts)}
    rooms, noisy = [], []
    for one in responses:
        if positions is not None and len(positions) != len(one.samples):
            raise ValueError(
                f"{one.source} has {len(one.samples)} channels, but the array has {len(positions)} microphones"
            )
        left_out = dead[len(one.samples)]
        samples = np.delete(one.samples, left_out, axis=0)
        points = None if positions is None else np.delete(positions, left_out, axis=0)
        try:
            arrivals = find_arrivals(samples, rate, points)
        except ValueError as error:
            raise ValueError(f"{one.source}: {error}") from None
        if (cleaned := without_floor(samples, arrivals, rate)) is not None:
            samples = cleaned
            noisy.append(one.source)
        room = analyse_response(one.source, samples, rate, points, arrivals=arrivals)
        rooms.append(replace(room, name=one.name, group=one.group, distance=one.distance, left_out=tuple(left_out)))
    if noisy:
        remark(f"the decay was fitted above the noise floor, and continued in its place, in {listed(noisy)}")
    for room in rooms:
        _remark_on_arrivals(room)
    return rooms


def _remark_on_arrivals(room: Room) -> None:
    """Without a geometry, a distant microphone may be taken for one that the direct sound misses, or the reverse."""
    missed = np.delete(np.arange(room.n_channels), list(room.left_out))[~room.hears_direct]
    if missed.size:
        remark(f"{room.name}: no direct sound was found in channel {listed([str(channel) for channel in missed])}")
    if room.positions is None and np.ptp(room.arrivals) / room.rate * SPEED_OF_SOUND > WIDE_ARRAY_M:
        remark(f"{room.name}: the delays put microphones over {WIDE_ARRAY_M:g} m apart; if they are not, give array")


def _left_out(responses: Sequence[Response], rate: int) -> list[int]:
    """The channels that are dead in any response of one array. All responses lose them, so that it stays one array."""
    dead = np.array([dead_channels(one.samples, rate) for one in responses])  # (response, channel)
    if dead.all(axis=1).any():
        raise ValueError(f"{responses[int(dead.all(axis=1).argmax())].source}: the response is silent")
    channels = np.flatnonzero(dead.any(axis=0)).tolist()
    for channel in channels:
        faulty = [one for one, flags in zip(responses, dead, strict=True) if flags[channel]]
        where = listed([one.files[channel] if one.files else one.source for one in faulty])
        remark(f"channel {channel} (counted from 0) is left out: it is silent or holds only noise in {where}")
    if len(channels) == dead.shape[1]:
        raise ValueError(f"no channel works in all of {listed([one.source for one in responses])}")
    return channels
