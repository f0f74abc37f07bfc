"""The aspect ratio of a video in an MKV or WebM file (RFC 9559), which PyAV 18 cannot pass to the muxer.

The muxer writes a title that is too long. The display size then takes that room, so nothing else in the file moves.
"""

import io
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

TITLE_ROOM = " " * 64

_SEGMENT, _TRACKS, _TRACK_ENTRY, _NAME, _VIDEO, _VOID = 0x18538067, 0x1654AE6B, 0xAE, 0x536E, 0xE0, 0xEC
_PIXEL_WIDTH, _PIXEL_HEIGHT, _DISPLAY_WIDTH, _DISPLAY_HEIGHT, _DISPLAY_UNIT = 0xB0, 0xBA, 0x54B0, 0x54BA, 0x54B2
_PIXELS, _RATIO = 0, 3  # display units; WebM has only the first


def set_display_sizes(path: Path, aspects: dict[int, Fraction], *, in_pixels: bool) -> None:
    """Give tracks, by their index, a pixel aspect ratio. Their titles must end in `TITLE_ROOM`."""
    with path.open("r+b") as file:
        size = path.stat().st_size
        for parent in (_SEGMENT, _TRACKS):
            size = next(size for name, size in _elements(file, size) if name == parent)
        entries = (size for name, size in _elements(file, size) if name == _TRACK_ENTRY)
        for index, size in enumerate(entries):
            if index in aspects:
                entry = _with_display_size(file.read(size), aspects[index], in_pixels)
                file.seek(-size, io.SEEK_CUR)
                file.write(entry + _element(_VOID, bytes(size - len(entry) - len(_element(_VOID, b"")))))


def _with_display_size(entry: bytes, aspect: Fraction, in_pixels: bool) -> bytes:
    """A track's entry without the room in its title, and with the display size."""
    edited = b""
    for name, body, whole in _children(entry):
        if name == _NAME:
            title = body.removesuffix(TITLE_ROOM.encode())
            edited += _element(_NAME, title) if title else b""
        elif name == _VIDEO:
            fields = list(_children(body))
            values = {field: int.from_bytes(value) for field, value, _ in fields}
            width, height = values[_PIXEL_WIDTH] * aspect, values[_PIXEL_HEIGHT]
            shown = (round(width), height, _PIXELS) if in_pixels else (*(width / height).as_integer_ratio(), _RATIO)
            display = dict(zip((_DISPLAY_WIDTH, _DISPLAY_HEIGHT, _DISPLAY_UNIT), shown, strict=True))
            kept = [stored for field, _, stored in fields if field not in display]
            added = [_element(field, number.to_bytes(6)) for field, number in display.items()]
            edited += _element(_VIDEO, b"".join(kept + added))
        else:
            edited += whole
    return edited


def _elements(file: BinaryIO, size: int) -> Iterator[tuple[int, int]]:
    """The identifier and size of each element in the next `size` bytes. The file then stands at that element's body."""
    stop = file.tell() + size
    while file.tell() < stop:
        (name, _), (coded, width) = _read_number(file), _read_number(file)
        length = coded - (1 << 7 * width)
        end = file.tell() + length
        yield name, length
        file.seek(end)


def _children(body: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """The identifier, the body and all the bytes of each element in a `body`."""
    file, start = io.BytesIO(body), 0
    for name, size in _elements(file, len(body)):
        yield name, file.read(size), body[start : file.tell()]
        start = file.tell()


def _read_number(file: BinaryIO) -> tuple[int, int]:
    """A variable-length integer with its marker bit, and its width in bytes."""
    first = file.read(1)
    width = 9 - first[0].bit_length()
    return int.from_bytes(first + file.read(width - 1)), width


def _element(name: int, body: bytes) -> bytes:
    return name.to_bytes((name.bit_length() + 7) // 8) + (1 << 28 | len(body)).to_bytes(4) + body
