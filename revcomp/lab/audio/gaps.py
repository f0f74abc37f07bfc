"""Finding where audio is missing or damaged, and for how long, so that the audio after it keeps its timing."""

import math
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer

from .containers import MATROSKA, QUICKTIME, is_cover, open_container
from .frames import TAG_STARTS, Decoded, decoded_frames, id3_size

_JITTER_S = 0.04  # timestamps may be this late without a gap; about one video frame
_PRECISION_S = 0.002  # the same after an undecodable packet; Matroska rounds to milliseconds
_RESTART_S = 1.0  # timestamps that go back by more belong to another file, joined to the first
_LONGEST_GAP_S = 3600.0
_MP3_START_BYTES = 4 * 1441  # the header and the frames of the encoder's delay, at the highest bit rate
_WITHOUT_TIMESTAMPS = ("mp3", "aac", "loas", "ac3", "eac3")  # bare sequences of frames; "mp3" includes MP2


class Gap(NamedTuple):
    seconds: float


def frames_and_gaps(path: Path, container: InputContainer, stream: av.AudioStream) -> Iterator[av.AudioFrame | Gap]:
    """The frames of a track, with a `Gap` wherever audio is missing. `path` is the file of the `container`."""
    only_track = all(other is stream or is_cover(other) for other in container.streams)
    stated_s = float((stream.duration or 0) * (stream.time_base or 0))
    if only_track and container.format.name == MATROSKA:
        stated_s = (container.duration or 0) / av.time_base
    if container.format.name in _WITHOUT_TIMESTAMPS:
        gaps = _gaps_by_bytes(path, container, stream, stated_s)
    else:
        gaps = _gaps_by_timestamps(path, container, stream, stated_s, only_track)
    elapsed_s, frame_s, last = 0.0, 0.0, None
    for gap_s, decoded in gaps:
        if gap_s:
            yield Gap(gap_s)
        yield decoded.frame
        elapsed_s, frame_s = elapsed_s + gap_s + decoded.seconds, max(frame_s, decoded.seconds)
        last = decoded if decoded.size else last
    missing_s = stated_s - elapsed_s
    may_be_lost = (only_track or container.format.name == QUICKTIME) and missing_s > frame_s + _JITTER_S
    if may_be_lost and last and _end_is_lost(path, last, missing_s / elapsed_s):
        yield Gap(missing_s)


def _gaps_by_timestamps(
    path: Path, container: InputContainer, stream: av.AudioStream, stated_s: float, only_track: bool
) -> Iterator[tuple[float, Decoded]]:
    """Each frame, after the seconds by which it is later than the audio before it ends."""
    tick_s, due_s = float(stream.time_base or 0), None
    longest_s = min((container.duration or math.inf) / av.time_base, _LONGEST_GAP_S)
    for index, (current, following) in enumerate(pairwise(chain(decoded_frames(container, stream), [None]))):
        assert current is not None
        gap_s = 0.0
        if (time_s := _time_s(current, following, tick_s)) is not None:
            if index == 0 and only_track and _start_is_lost(current, time_s, stated_s, path.stat().st_size):
                due_s = 0.0
            elif index == 0 and current.lost_bytes:
                due_s = (stream.start_time or 0) * tick_s
            elif due_s is None or not -_RESTART_S < time_s - due_s < longest_s:
                due_s = time_s
            if time_s - due_s > (_PRECISION_S if current.lost_bytes else _JITTER_S):
                gap_s = time_s - due_s
        if due_s is not None:
            due_s += gap_s + current.seconds
        yield gap_s, current


def _gaps_by_bytes(
    path: Path, container: InputContainer, stream: av.AudioStream, stated_s: float
) -> Iterator[tuple[float, Decoded]]:
    """Each frame, after the seconds of the whole frames that the undecodable bytes before it have held."""
    lost = None
    for decoded in _counted_from_header(path, container, stream):
        if not decoded.lost_bytes:
            yield 0.0, decoded
            continue
        frame_s, frames_per_byte = lost = lost or _lost_frames(path, stated_s if _has_header(stream) else 0.0)
        yield round(decoded.lost_bytes * frames_per_byte) * frame_s, decoded


def _has_header(stream: av.AudioStream) -> bool:
    """Whether an MP3 file starts with a frame that states its length. That frame also states the encoder's delay."""
    return bool(stream.start_time)


def _counted_from_header(path: Path, container: InputContainer, stream: av.AudioStream) -> Iterator[Decoded]:
    """The decoded frames. Damaged bytes just after an MP3 header count as lost, although FFmpeg skips them."""
    frames = decoded_frames(container, stream)
    for first in islice(frames, 1):
        with path.open("rb") as file:
            skipped = first.position - id3_size(file.read(10))
        is_damaged = _has_header(stream) and skipped > _MP3_START_BYTES
        yield first._replace(lost_bytes=skipped) if is_damaged else first
    yield from frames


def _time_s(current: Decoded, following: Decoded | None, tick_s: float) -> float | None:
    """When a frame starts. One timestamp may be wrong, so the next one has priority, unless a gap lies between."""
    if current.frame.pts is None:
        return None
    own_s = current.frame.pts * tick_s
    if following is None or following.frame.pts is None or following.lost_bytes:
        return own_s
    implied_s = following.frame.pts * tick_s - current.seconds
    return implied_s if implied_s < own_s + _JITTER_S else own_s


def _start_is_lost(first: Decoded, time_s: float, stated_s: float, size: int) -> bool:
    """Whether the bytes before the first frame could have held the audio up to `time_s`, at half the mean bit rate.

    If not, the file is an excerpt of a longer stream.
    """
    share = (first.position + first.size) / size  # the packet may include the damaged bytes
    return time_s > first.seconds + _JITTER_S and share > 0.5 * time_s / (time_s + stated_s)


def _end_is_lost(path: Path, last: Decoded, missing_share: float) -> bool:
    """Whether the bytes after the last frame could have held the missing audio, at half the mean bit rate.

    If not, the file was cut, or its header is wrong. `missing_share` is relative to the audio up to that frame.
    """
    stop = last.position + last.size
    with path.open("rb") as file:
        file.seek(stop)
        is_tag = file.read(8).startswith(TAG_STARTS)
    return not is_tag and path.stat().st_size - stop > 0.5 * missing_share * stop


def _lost_frames(path: Path, stated_s: float) -> tuple[float, float]:
    """The seconds of a frame, and the frames for each lost byte, from a pass of its own over the file.

    The stated length gives the exact number of lost frames, if it is plausible. Otherwise the mean bit rate is assumed.
    """
    seconds, frame_s, size, lost_bytes = 0.0, 0.0, 0, 0
    with path.open("rb") as file, open_container(file) as container:
        for decoded in _counted_from_header(path, container, container.streams.audio[0]):
            seconds, frame_s = seconds + decoded.seconds, max(frame_s, decoded.seconds)
            size, lost_bytes = size + decoded.size, lost_bytes + decoded.lost_bytes
    mean = seconds / frame_s / size
    stated = math.ceil((stated_s - seconds) / frame_s - 1e-6) / lost_bytes  # the stated length excludes the padding
    return frame_s, stated if 0.5 < stated / mean < 2 else mean
