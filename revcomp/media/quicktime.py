"""The end of a track's edit list in an MP4 or MOV file, which FFmpeg's muxer always puts after the last frame."""

import math
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO


def shorten_edits(path: Path, seconds: dict[int, Fraction], timescale: int) -> None:
    """End each of these tracks, by its index, earlier by so many `seconds`. `timescale` is the file's, in hertz."""
    with path.open("r+b") as file:
        movie_end = next(_boxes(file, path.stat().st_size, b"moov"))
        for index, track_end in enumerate(_boxes(file, movie_end, b"trak")):
            if index in seconds:
                list_end = next(_boxes(file, next(_boxes(file, track_end, b"edts")), b"elst"))
                width = 8 if file.read(1) == b"\1" else 4  # by the version of the box
                last_edit = file.seek(list_end - 2 * width - 4)  # a duration, a start and a speed
                duration = int.from_bytes(file.read(width)) - math.ceil(seconds[index] * timescale) - 1  # it rounds up
                file.seek(last_edit)
                file.write(duration.to_bytes(width))


def _boxes(file: BinaryIO, stop: int, name: bytes) -> Iterator[int]:
    """The end of each box of this name before `stop`. The file then stands at that box's body."""
    while (start := file.tell()) < stop:
        size, found = int.from_bytes(file.read(4)), file.read(4)
        end = start + (int.from_bytes(file.read(8)) if size == 1 else size)
        if found == name:
            yield end
        file.seek(end)
