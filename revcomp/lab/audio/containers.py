"""Opening a file with FFmpeg, choosing its audio track, and reading its packets."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition, Stream

QUICKTIME, MATROSKA = "mov,mp4,m4a,3gp,3g2,mj2", "matroska,webm"  # FFmpeg's names for two families of containers
# Tags need not be UTF-8. PyAV 19 always accepts such bytes, and no longer has the option.
ANY_TAG_BYTES: dict[str, Any] = {"metadata_errors": "surrogateescape"} if av.__version__.startswith("18.") else {}
_MAX_RETRIES = 10_000  # in a row; each one moves a demuxer on by a packet, or by 64 kB in Ogg

Packets = Iterator["av.Packet[Any]"]


def open_container(file: BinaryIO) -> InputContainer:
    """FFmpeg gets the open file and may use no protocol, so neither a name nor a playlist can send it elsewhere."""
    return av.open(file, "r", container_options={"protocol_whitelist": "none"}, **ANY_TAG_BYTES)


def is_cover(stream: Stream) -> bool:
    return bool(stream.disposition & Disposition.attached_pic)


def default_track(container: InputContainer) -> int:
    """The number of the audio track that players choose: the first that is marked as the default, or else the first."""
    tracks = container.streams.audio
    marked = (number for number, track in enumerate(tracks) if track.disposition & Disposition.default)
    return next((number for number in marked if tracks[number].codec_context is not None), 0)


def read_packets(container: InputContainer, streams: list[Stream]) -> Packets:
    """The packets of these streams. Reading continues after a damaged part, and stops where the file breaks off."""
    retries = 0
    while retries < _MAX_RETRIES:
        try:
            for packet in container.demux(streams):
                retries = 0
                yield packet
            return
        except (av.InvalidDataError, av.BlockingIOError):
            retries += 1
        except (av.EOFError, IndexError):  # PyAV raises the second at the end, if damage looked like a new track
            return
