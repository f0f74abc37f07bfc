"""Decoding a file to samples: by FFmpeg, or by libsndfile for the formats that FFmpeg lacks."""

from collections.abc import Generator, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain, groupby
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

import av
import numpy as np
import soundfile

from ...algorithms.arrays import Real
from .containers import QUICKTIME, default_track, open_container
from .gaps import Gap, frames_and_gaps

OPUS_RATES = (8000, 12000, 16000, 24000, 48000)
_OGG_ORDER = ("FL", "FC", "FR", "SL", "SR", "BL", "BR", "BC", "LFE")  # the loudspeakers of an Ogg file, as stored
# Where libsndfile wrote these, FFmpeg reorders the channels of the first and decodes the second to noise.
_LIBSNDFILE_FIRST = {("caf", "alac"), ("wav", "g726")}
_PADDED = {(QUICKTIME, "aac"), ("ogg", "vorbis")}  # FFmpeg may leave the encoder's padding on these
_SUBTYPES = {"s16": "PCM_16", "s32": "PCM_32", "flt": "FLOAT", "dbl": "DOUBLE"}


class Piece(NamedTuple):
    """Some (sample, channel) of a file, with full scale at 1. `rate` to `tracks` are the same in all of its pieces."""

    samples: Real
    rate: int
    subtype: str  # soundfile's name for the sample format, if it has one
    track: int = 0
    tracks: int = 1  # the number of audio tracks in the file
    is_gap: bool = False  # silence in place of audio that is missing or damaged


def ogg_order(layout: str) -> list[int]:
    """FFmpeg's number for each channel that an Ogg file stores."""
    names = [channel.name for channel in av.AudioLayout(layout).channels]
    known = set(names) <= set(_OGG_ORDER)
    return sorted(range(len(names)), key=lambda channel: _OGG_ORDER.index(names[channel]) if known else channel)


def decode(file: BinaryIO, track: int | None = None) -> Generator[Piece, None, None]:
    """An audio track of an open file, by default the one that players choose. A ValueError says why there is none."""
    try:
        container = open_container(file)
    except (av.FFmpegError, OSError):
        _check_track(track or 0, 1)
        yield from _by_libsndfile(file)
        return
    with container:
        if not container.streams.audio:
            raise ValueError("not readable as audio (it has no audio track)")
        track = default_track(container) if track is None else track
        _check_track(track, len(container.streams.audio))
        stream = container.streams.audio[track]
        kind = container.format.name, stream.codec_context.name if stream.codec_context else ""
        if stream.codec_context is None or (kind in _LIBSNDFILE_FIRST and _libsndfile_opens(file)):
            yield from _by_libsndfile(file)
        elif stream.duration and stream.time_base and (kind in _PADDED or (kind[0] == "mp3" and stream.start_time)):
            yield from _unpadded(_by_ffmpeg(file, container, track), stream.duration * stream.time_base)
        else:
            yield from _by_ffmpeg(file, container, track)


def _check_track(track: int, tracks: int) -> None:
    if not 0 <= track < tracks:
        raise ValueError(f"there is no audio track {track}; tracks count from 0, and the last is {tracks - 1}")


def _by_ffmpeg(file: BinaryIO, container: av.container.InputContainer, track: int) -> Iterator[Piece]:
    stream = container.streams.audio[track]
    parts = frames_and_gaps(Path(file.name), container, stream)
    if (opening := next(parts, None)) is None:
        return
    first = cast(av.AudioFrame, next(parts)) if isinstance(opening, Gap) else opening
    parts = chain([first] if first is opening else [opening, first], parts)
    codec, rate, order = stream.codec_context, first.rate, list(range(first.layout.nb_channels))
    in_ogg = container.format.name == "ogg" and codec.name in ("vorbis", "opus")
    header = (codec.extradata or b"") if codec.name == "opus" else b""  # RFC 7845
    if in_ogg or header[18:19] == b"\xff":  # microphones are no loudspeakers: undo FFmpeg's sorting
        order = ogg_order(first.layout.name)
    if in_ogg and header:  # Opus is always decoded at 48 kHz; the header has the rate of the recording
        recorded = int.from_bytes(header[12:16], "little") or rate
        rate = next((allowed for allowed in OPUS_RATES if allowed >= recorded), rate)
    common = rate, _subtype(codec.name, first.format.packed.name), track, len(container.streams.audio)
    for is_gap, run in groupby(parts, lambda part: isinstance(part, Gap)):
        if is_gap:
            missing = round(sum(cast(Gap, gap).seconds for gap in run) * rate)
            for start in range(0, missing, rate):
                yield Piece(np.zeros((min(rate, missing - start), len(order))), *common, is_gap=True)
        else:
            for frame in _conformed(cast(Iterator[av.AudioFrame], run), first.layout, rate):
                yield Piece(_samples(frame)[:, order], *common)


def _conformed(frames: Iterator[av.AudioFrame], layout: av.AudioLayout, rate: int) -> Iterator[av.AudioFrame]:
    """Convert the frames that have another rate or number of channels, as those of joined files may."""
    for kind, alike in groupby(frames, lambda frame: (frame.rate, frame.layout.nb_channels)):
        if kind == (rate, layout.nb_channels):
            yield from alike
        else:
            resampler = av.AudioResampler("dbl", layout, rate)
            for frame in chain(alike, [None]):
                yield from resampler.resample(frame)


def _samples(frame: av.AudioFrame) -> Real:
    """(sample, channel) with full scale at 1."""
    stored = frame.to_ndarray()
    samples = np.asarray(stored.T if frame.format.is_planar else stored.reshape(frame.samples, -1), float)
    if stored.dtype.kind == "f":
        return samples
    return samples / 2.0 ** (frame.format.bits - 1) - (1 if stored.dtype.kind == "u" else 0)


def _unpadded(pieces: Iterator[Piece], seconds: Fraction) -> Iterator[Piece]:
    """End at the stated length if that lies within the last piece, which the encoder filled up."""
    if (last := next(pieces, None)) is None:
        return
    left = round(seconds * last.rate)
    for piece in pieces:
        yield last
        left, last = left - len(last.samples), piece
    yield last._replace(samples=last.samples[:left]) if left > 0 else last


def _subtype(codec: str, sample_format: str) -> str:
    """FFmpeg gives 24-bit samples as 32-bit ones, and those of lossy codecs as floats."""
    if codec.startswith("pcm_") and "24" not in codec:
        return _SUBTYPES.get(sample_format, "")
    return {"s16": "PCM_16", "s32": "PCM_24"}.get(sample_format, "")


def _libsndfile_opens(file: BinaryIO) -> bool:
    with suppress(soundfile.LibsndfileError), soundfile.SoundFile(file.name):
        return True
    return False


def _by_libsndfile(file: BinaryIO) -> Iterator[Piece]:
    """For the formats of speech research that FFmpeg lacks, such as HTK and MATLAB's."""
    try:
        with soundfile.SoundFile(file.name) as sound:
            while len(samples := sound.read(1 << 14, always_2d=True)):
                yield Piece(samples, sound.samplerate, sound.subtype)
    except soundfile.LibsndfileError as error:
        raise ValueError(
            "not readable as audio (its format is unknown, or its header is missing or damaged)"
        ) from error
