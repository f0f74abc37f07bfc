"""The chunks that describe a WAV, AIFF or MP3 file. The libraries keep only a part, so they are copied whole."""

import os
from pathlib import Path
from typing import Literal

RIFF = ("WAV", "WAVEX", "RF64")
# Broadcast Wave with its time reference, a field recorder's notes, markers, radio playout, and three kinds of tags
_IN_WAV = (b"bext", b"iXML", b"cue ", b"smpl", b"cart", b"LIST", b"id3 ", b"ID3 ", b"_PMX")
_IN_AIFF = (b"NAME", b"AUTH", b"(c) ", b"ANNO", b"COMT", b"MARK", b"ID3 ", b"id3 ")
_STALE = (b"replaygain_", b"itunnorm", b"itunsmpb")  # tags that would be false of the new samples


def read_chunks(path: Path, target_format: str) -> bytes:
    """Those of a file's chunks, with their headers, that a file of the target format can take as they are."""
    with path.open("rb") as file:
        head = file.read(36)
        if target_format == "MP3" and head.startswith(b"ID3") and not head[5] & 0x10:  # that flag announces a footer
            file.seek(0)
            return _unless_stale(file.read(_id3_size(head)))
        aiff = target_format == "AIFF" and head[8:11] == b"AIF"
        if not (aiff or (target_format in RIFF and head[8:12] == b"WAVE")):
            return b""
        chunks, end = b"", path.stat().st_size
        file.seek(12)
        while len(header := file.read(8)) == 8 and (name := header[:4]).decode("latin-1").isprintable():
            long = (head[:4], name) == (b"RF64", b"data")
            size = int.from_bytes(head[28:36] if long else header[4:], _byte_order(head))
            if (stop := file.tell() + size) > end:
                break
            if name in (_IN_AIFF if aiff else _IN_WAV) and head[:4] != b"RIFX":
                chunk = header + file.read(size) + b"\0" * (size % 2)
                chunks += chunk if aiff or name.lower() != b"id3 " else _unless_stale(chunk)
            file.seek(stop + size % 2)
    return _unless_stale(chunks) if aiff else chunks


def _unless_stale(chunks: bytes) -> bytes:
    """FFmpeg must rewrite an ID3 tag from which something has to go."""
    text = chunks.replace(b"\0", b"").lower()  # it may be UTF-16
    return b"" if any(name in text for name in _STALE) else chunks


def add_chunks(path: Path, chunks: bytes) -> None:
    """Append them and correct the file's size. In an MP3 file they replace its tag, which must be no shorter."""
    with path.open("r+b") as file:
        head = file.read(10)
        if head.startswith(b"ID3"):
            file.seek(0)
            file.write((chunks[:6] + head[6:] + chunks[10:]).ljust(_id3_size(head), b"\0"))
            return
        file.write(b"\0" * (file.seek(0, os.SEEK_END) % 2) + chunks)
        size, (offset, width) = file.tell() - 8, (20, 8) if head.startswith(b"RF64") else (4, 4)
        file.seek(offset)
        file.write(size.to_bytes(width, _byte_order(head)))


def _byte_order(head: bytes) -> Literal["big", "little"]:
    return "big" if head.startswith(b"FORM") else "little"


def _id3_size(head: bytes) -> int:
    """With the header, which states the rest in four bytes of 7 bits."""
    return 10 + sum(byte << shift for byte, shift in zip(head[6:10], (21, 14, 7, 0), strict=True))
