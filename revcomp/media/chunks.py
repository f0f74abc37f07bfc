"""The chunks that describe a WAV, AIFF or MP3 file. The libraries keep only a part, so they are copied here."""

import os
import re
from pathlib import Path
from typing import Literal

from ..lab.audio.frames import id3_size

RIFF = ("WAV", "WAVEX", "RF64")
# Broadcast Wave with its time reference, a field recorder's notes, markers, radio playout, and three kinds of tags
_IN_WAV = (b"bext", b"iXML", b"cue ", b"smpl", b"cart", b"LIST", b"id3 ", b"ID3 ", b"_PMX")
_IN_AIFF = (b"NAME", b"AUTH", b"(c) ", b"ANNO", b"COMT", b"MARK", b"ID3 ", b"id3 ")
_STALE = (b"replaygain_", b"itunnorm", b"itunsmpb")  # tags that would be false of the new samples

_BEXT_DESCRIPTION, _BEXT_VERSION, _BEXT_LOUDNESS = slice(0, 256), slice(346, 348), slice(412, 422)  # EBU Tech 3285
_LOUDNESS_UNSET = b"\xff\x7f" * 5
_IXML_LEVELS = rb"LOUDNESS\w*|BWF_LOUDNESS_\w+|BWF_MAX_\w+|maxPeak|rmsPower"
_IXML_CHANNELS = rb"TRACK_LIST|FILE_SET|channelConfig"
_TRACK_NAME = rb"\b[a-z]TRK\d+=[^\r\n<\0]*\r?\n?"  # in a field recorder's description, such as sTRK1=Boom
_BITS = {"PCM_U8": b"8", "PCM_16": b"16", "PCM_24": b"24", "PCM_32": b"32", "FLOAT": b"32", "DOUBLE": b"64"}


def read_chunks(path: Path, target_format: str, subtype: str, *, same_channels: bool) -> bytes:
    """Those of a file's chunks, with their headers, that the target can take, without what would be false of it."""
    with path.open("rb") as file:
        head = file.read(36)
        if target_format == "MP3" and head.startswith(b"ID3") and not head[5] & 0x10:  # that flag announces a footer
            file.seek(0)
            return _unless_stale(file.read(id3_size(head)))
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
                body = file.read(size)
                if name == b"bext":
                    body = _updated_bext(body, same_channels)
                elif name == b"iXML":
                    body = _updated_ixml(body, subtype, same_channels)
                chunk = name + len(body).to_bytes(4, _byte_order(head)) + body + b"\0" * (len(body) % 2)
                chunks += chunk if aiff or name.lower() != b"id3 " else _unless_stale(chunk)
            file.seek(stop + size % 2)
    return _unless_stale(chunks) if aiff else chunks


def _updated_bext(body: bytes, same_channels: bool) -> bytes:
    """Enhancement always changes the loudness, which version 2 of the chunk states."""
    bext = bytearray(body)
    if int.from_bytes(bext[_BEXT_VERSION], "little") >= 2 and len(bext) >= _BEXT_LOUDNESS.stop:
        bext[_BEXT_LOUDNESS] = _LOUDNESS_UNSET
    if not same_channels:
        description = body[_BEXT_DESCRIPTION]
        bext[_BEXT_DESCRIPTION] = re.sub(_TRACK_NAME, b"", description).ljust(len(description), b"\0")
    return bytes(bext)


def _updated_ixml(xml: bytes, subtype: str, same_channels: bool) -> bytes:
    """It is edited as text, so that all else stays as it was, even if it is not well formed."""
    stale = _IXML_LEVELS if same_channels else _IXML_LEVELS + b"|" + _IXML_CHANNELS
    xml = re.sub(rb"(?is)<(%b)(\s[^<>]*)?(?<!/)>.*?</\1\s*>" % stale, b"", xml)
    depth = b"<AUDIO_BIT_DEPTH>%b</AUDIO_BIT_DEPTH>" % _BITS[subtype] if subtype in _BITS else b""
    xml = re.sub(rb"<AUDIO_BIT_DEPTH>[^<]*</AUDIO_BIT_DEPTH>", depth, xml)
    return xml if same_channels else re.sub(_TRACK_NAME, b"", xml)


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
            file.write((chunks[:6] + head[6:] + chunks[10:]).ljust(id3_size(head), b"\0"))
            return
        file.write(b"\0" * (file.seek(0, os.SEEK_END) % 2) + chunks)
        size, (offset, width) = file.tell() - 8, (20, 8) if head.startswith(b"RF64") else (4, 4)
        file.seek(offset)
        file.write(size.to_bytes(width, _byte_order(head)))


def _byte_order(head: bytes) -> Literal["big", "little"]:
    return "big" if head.startswith(b"FORM") else "little"
