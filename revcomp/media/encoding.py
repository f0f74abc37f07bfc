"""Writing a signal in a chosen encoding, and making sure that all of it reached the disk."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import soundfile

from ..algorithms.arrays import Real
from ..lab.audio.decoding import ogg_order
from ..lab.audio.reading import AudioFile
from .chunks import RIFF, add_chunks, read_chunks
from .formats import Encoding
from .muxing import mux
from .original import Original

_STRINGS = {name: name for name in ("title", "artist", "album", "date", "comment", "genre", "copyright")}
_STRINGS["track"] = "tracknumber"  # FFmpeg's name of a tag, and libsndfile's


def write_audio(
    path: Path, pieces: Iterable[Real], encoding: Encoding, original: Original, *, trial: bool = False
) -> int:
    """Write pieces (channel, sample), in FFmpeg's order of loudspeakers, with what else the `original` holds.

    A `trial` copies only the start of a video. Returns the number of the new audio track.
    """
    chunks = read_chunks(original.path, encoding.format, encoding.subtype, same_channels=original.same_channels)
    track = 0
    original = replace(original, tags={}, covers=[], chapters=[]) if chunks else original
    # FFmpeg gives a 24-bit WAV file the extensible header, which some programs cannot read.
    plain = encoding.format in RIFF and not encoding.layout and "time_reference" not in map(str.lower, original.tags)
    try:
        with _with_room(path):
            if encoding.codec == "vorbis":
                _write_vorbis(path, pieces, encoding, original)
            elif plain or not encoding.codec:
                _by_libsndfile(path, pieces, encoding, original.tags)
            else:
                track = mux(path, pieces, encoding, original, trial=trial, tag_room=len(chunks))
    except soundfile.LibsndfileError as error:
        raise ValueError(_refusal(encoding, error.error_string)) from None
    except av.FFmpegError as error:
        raise ValueError(_refusal(encoding, error.strerror)) from None
    if chunks:
        add_chunks(path, chunks)
    return track


def read_back(path: Path, encoding: Encoding, length: int, track: int = 0) -> Iterator[Real]:
    """The pieces of a written file, and an error if it holds fewer than `length` samples or other channels."""
    order = np.argsort(ogg_order(encoding.layout)) if encoding.format == "OGG" and encoding.layout else slice(None)
    try:
        with AudioFile(path, track) as file:
            while file.channels == encoding.channels and (piece := file.read(1 << 16)).size:
                yield piece[order]
        count = -(-(file.position - file.gap_samples + 1) * encoding.rate // encoding.stored_rate) - 1
    except ValueError:
        count = 0
    if count < length:
        raise ValueError(f"cannot be written (only {count} of {length} samples could be read back)")


def _refusal(encoding: Encoding, cause: str | None) -> str:
    return f"cannot be written as {encoding.subtype} with {encoding.channels} channel(s) at {encoding.rate} Hz: {cause}"


def _by_libsndfile(
    target: Path | io.BytesIO,
    pieces: Iterable[Real],
    encoding: Encoding,
    tags: dict[str, str],
    level: float | None = None,
) -> None:
    shape = encoding.rate, encoding.channels, encoding.subtype
    with soundfile.SoundFile(target, "w", *shape, format=encoding.format, compression_level=level) as file:
        for name, text in tags.items():
            if name.lower() in _STRINGS and encoding.format in (*RIFF, "AIFF", "CAF", "FLAC"):
                setattr(file, _STRINGS[name.lower()], text.encode(errors="replace").decode())
        for piece in pieces:
            file.write(piece.T)


def _write_vorbis(path: Path, pieces: Iterable[Real], encoding: Encoding, original: Original) -> None:
    """PyAV has no good Vorbis encoder, and libsndfile knows few tags: one encodes, and the other adds them."""

    def nominal_bit_rate(level: float) -> int:
        _by_libsndfile(header := io.BytesIO(), [np.zeros((encoding.channels, 1))], encoding, {}, level)
        return int.from_bytes(header.getvalue().partition(b"\x01vorbis")[2][13:17], "little", signed=True)

    level = min(np.linspace(0.05, 1, 20), key=lambda level: abs(nominal_bit_rate(level) - encoding.bit_rate))
    order = ogg_order(encoding.layout) if encoding.layout else slice(None)
    bare = path.with_name(f"{path.name}.ogg")
    with ExitStack() as stack:
        stack.callback(bare.unlink, missing_ok=True)
        with _with_room(bare):
            _by_libsndfile(bare, (piece[order] for piece in pieces), encoding, {}, level)
        with _with_room(path):  # asked while the other file still takes its room
            mux(path, bare, encoding, original)


@contextmanager
def _with_room(path: Path) -> Iterator[None]:
    """Raise the system's own error if the file cannot grow by a byte afterwards, as after a write that was cut short.

    libsndfile does not report a write that fails while it closes a file, and most encoders write then.
    """
    try:
        yield
    finally:
        with path.open("ab", buffering=0) as file:
            size = file.tell()
            file.write(b"\0")
            file.truncate(size)
            os.fsync(file.fileno())
