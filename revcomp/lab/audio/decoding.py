"""The samples in a file's bytes, by FFmpeg: the one place that decodes recordings."""

import math
import struct
from collections.abc import Generator, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain, groupby
from typing import Any, BinaryIO, NamedTuple, cast

import av
import numpy as np
import soundfile

from ...algorithms.arrays import Real

OPUS_RATES = (8000, 12000, 16000, 24000, 48000)
QUICKTIME, MATROSKA = "mov,mp4,m4a,3gp,3g2,mj2", "matroska,webm"  # FFmpeg's names for two families of containers
# Tags need not be UTF-8. PyAV 19 always lets such bytes pass, and no longer has the option.
ANY_TAG_BYTES: dict[str, Any] = {"metadata_errors": "surrogateescape"} if av.__version__.startswith("18.") else {}
_GAP_S = 0.04  # about a frame of the picture, and more than the jitter of timestamps
_OGG_ORDER = ("FL", "FC", "FR", "SL", "SR", "BL", "BR", "BC", "LFE")  # the loudspeakers of an Ogg file, as stored
_MISREAD = {("caf", "alac"), ("wav", "g726")}  # FFmpeg drops the end of the first, and makes noise of the second
_PADDED = {(QUICKTIME, "aac"), ("ogg", "vorbis")}  # FFmpeg may leave the encoder's padding on these
_SUBTYPES = {"s16": "PCM_16", "s32": "PCM_32", "flt": "FLOAT", "dbl": "DOUBLE"}


class Piece(NamedTuple):
    """Some (sample, channel) of a file, with full scale at 1. The other fields are alike in all of its pieces."""

    samples: Real
    rate: int
    subtype: str  # soundfile's name for the sample format, if it has one
    tracks: int = 1  # sound tracks in the file, of which this is the first


def open_container(file: BinaryIO) -> av.container.InputContainer:
    """FFmpeg gets the open file and may use no protocol, so neither a name nor a playlist can send it elsewhere."""
    return av.open(file, "r", container_options={"protocol_whitelist": "none"}, **ANY_TAG_BYTES)


def is_cover(stream: av.stream.Stream) -> bool:
    return bool(stream.disposition & av.stream.Disposition.attached_pic)


def ogg_order(layout: str) -> list[int]:
    """FFmpeg's number for each channel that an Ogg file stores."""
    names = [channel.name for channel in av.AudioLayout(layout).channels]
    known = set(names) <= set(_OGG_ORDER)
    return sorted(range(len(names)), key=lambda channel: _OGG_ORDER.index(names[channel]) if known else channel)


def decode(file: BinaryIO) -> Generator[Piece, None, None]:
    """The first sound track of an open file, as far as it goes. A ValueError says why there is none."""
    try:
        container = open_container(file)
    except (av.FFmpegError, OSError):
        yield from _by_libsndfile(file)
        return
    with container:
        if not container.streams.audio:
            raise ValueError("not readable as audio (it has no sound track)")
        stream = container.streams.audio[0]
        if stream.codec_context is None or (container.format.name, stream.codec_context.name) in _MISREAD:
            yield from _by_libsndfile(file)
        elif stream.duration and stream.time_base and (container.format.name, stream.codec_context.name) in _PADDED:
            yield from _unpadded(_by_ffmpeg(container, stream), stream.duration * stream.time_base)
        else:
            yield from _by_ffmpeg(container, stream)


def _by_ffmpeg(container: av.container.InputContainer, stream: av.AudioStream) -> Iterator[Piece]:
    frames = _frames(container, stream)
    if (first := next(frames, None)) is None:
        return
    codec, rate, order = stream.codec_context, first.rate, list(range(first.layout.nb_channels))
    in_ogg = container.format.name == "ogg" and codec.name in ("vorbis", "opus")
    header = (codec.extradata or b"") if codec.name == "opus" else b""  # RFC 7845
    if in_ogg or header[18:19] == b"\xff":  # microphones are no loudspeakers: undo FFmpeg's sorting
        order = ogg_order(first.layout.name)
    if in_ogg and header:  # Opus is always decoded at 48 kHz; the header has the rate of the recording
        recorded = int.from_bytes(header[12:16], "little") or rate
        rate = next((allowed for allowed in OPUS_RATES if allowed >= recorded), rate)
    subtype = _subtype(codec.name, first.format.packed.name)
    frames = chain([first], frames)
    if container.format.name in (QUICKTIME, MATROSKA) and not all(map(is_cover, container.streams.video)):
        frames = _without_gaps(frames, float(stream.time_base or 0), (container.duration or math.inf) / av.time_base)
    for frame in _conformed(frames, first.layout, rate):
        yield Piece(_samples(frame)[:, order], rate, subtype, len(container.streams.audio))


def _without_gaps(frames: Iterator[av.AudioFrame], tick_s: float, duration_s: float) -> Iterator[av.AudioFrame]:
    """Fill with silence where a film's sound drops out, so that what follows stays with the picture."""
    due = None
    for frame in frames:
        time = (due or 0.0) if frame.pts is None else frame.pts * tick_s
        due = time if due is None else due
        missing = round((time - due) * frame.rate) if _GAP_S < time - due < min(duration_s, 3600) else 0
        for start in range(0, missing, frame.rate):
            silence = av.AudioFrame(frame.format.name, frame.layout.name, min(frame.rate, missing - start))
            silence.rate = frame.rate
            for plane in silence.planes:
                plane.update((b"\x80" if frame.format.bits == 8 else b"\0") * plane.buffer_size)
            yield silence
        due += (missing + frame.samples) / frame.rate
        yield frame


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


def _frames(container: av.container.InputContainer, stream: av.AudioStream) -> Iterator[av.AudioFrame]:
    """As a player does, pass over a packet that cannot be decoded, and stop where the file breaks off."""
    decoder = stream.codec_context
    if decoder.name == "opus":  # FFmpeg's own decoder loses the last samples of speech
        decoder = cast(av.AudioCodecContext, av.CodecContext.create("libopus", "r"))
        decoder.extradata, decoder.layout = stream.codec_context.extradata, stream.codec_context.layout
    with suppress(av.InvalidDataError, av.EOFError):
        for packet in container.demux(stream):
            if packet.has_sidedata("skip_samples"):
                _correct_trimming(packet, stream.codec_context)
            with suppress(av.FFmpegError):
                yield from decoder.decode(packet)


def _correct_trimming(packet: "av.Packet[av.AudioStream]", codec: av.AudioCodecContext) -> None:
    """Mend the numbers of samples that FFmpeg will drop from the start and the end of a packet."""
    trimming = packet.get_sidedata("skip_samples")
    start, end, reasons = struct.unpack("<II2s", bytes(trimming))
    if codec.name == "vorbis":  # too many in a file of one page, so `_unpadded` does it
        end = 0
    if codec.name == "opus" and start:  # too few in WebM below 48 kHz; the header has the delay (RFC 7845)
        start = max(start, int.from_bytes((codec.extradata or b"")[10:12], "little"))
    trimming.update(struct.pack("<II2s", start, end, reasons))
    packet.set_sidedata(trimming)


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
