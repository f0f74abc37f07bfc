"""A file by FFmpeg: the new sound, with the original's tags, cover art, chapters, video and other tracks."""

import base64
import heapq
import struct
from collections.abc import Iterable
from contextlib import ExitStack
from fractions import Fraction
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, cast

import av
import numpy as np
import soundfile
from av.container import InputContainer, OutputContainer
from av.stream import Disposition, Stream

from ..algorithms.arrays import Real
from ..lab.audio.containers import ANY_TAG_BYTES, MATROSKA, QUICKTIME, Packets, is_cover, open_container
from ..lab.audio.filters import as_frames
from .copying import Copies, has_inner_cuts
from .formats import MUXERS, Encoding
from .matroska import TITLE_ROOM, set_display_sizes
from .original import Cover, Original, lasting_tags
from .quicktime import shorten_edits

_VIDEO_FORMATS = ("MP4", "MOV", "MKV", "WEBM")
_APPLE = ("M4A", "MP4", "MOV")
_ENCODERS = {"mp3": "libmp3lame", "opus": "libopus"}
# AAC, ALAC and AC-3 must name their channels. These layouts have no subwoofer, which would keep only its bass.
_FULL_RANGE = {3: "3.0", 4: "4.0", 5: "5.0", 6: "6.0", 7: "7.0", 8: "octagonal"}
# MP4 has fields for these. A file with others, as from a phone, stores all its tags under free names.
_MP4_TAGS = {
    *("title", "artist", "album_artist", "album", "composer", "date", "comment", "genre", "copyright", "grouping"),
    *("lyrics", "description", "synopsis", "show", "episode_id", "network", "keywords", "track", "disc", "timecode"),
    *("compilation", "media_type", "hd_video", "gapless_playback", "creation_time", "location", "location-eng"),
}


def mux(
    path: Path,
    sound: Iterable[Real] | Path,
    encoding: Encoding,
    original: Original,
    *,
    trial: bool = False,
    tag_room: int = 0,
) -> int:
    """Write `sound`, which is pieces (channel, sample) or an Ogg Vorbis file. Returns its number as an audio track.

    A `trial` has only the start of the video. `tag_room` is the bytes of tags that will be added afterwards.
    """
    with ExitStack() as stack:
        muxer, options = MUXERS[encoding.format][0], _muxer_options(encoding, original, tag_room)
        output = av.open(f"file:{path}", "w", muxer, container_options=options, **ANY_TAG_BYTES)
        stack.enter_context(output)
        copies = None
        if isinstance(sound, Path):
            encoded = stack.enter_context(av.open(f"file:{sound}"))
            stream = output.add_stream_from_template(encoded.streams.audio[0])
            vorbis = Copies(encoded, {0: stream}).packets()
            packets = _retimed(vorbis, soundfile.info(sound).frames)
        elif encoding.format in (*_VIDEO_FORMATS, "M4A") and original.container:
            source = stack.enter_context(open_container(stack.enter_context(original.path.open("rb"))))
            stream, start, copies = _add_tracks(output, source, original.track, encoding)
            packets = _encoded(stream, sound, encoding, start)
        else:
            stream = _add_sound(output, encoding)
            packets = _encoded(stream, sound, encoding, Fraction(0))
            packets = _with_whole_trimming(packets) if encoding.format == "MP3" else packets
        (stream if encoding.format == "OGG" else output).metadata.update(original.tags)
        output.set_chapters([{**chapter, "id": number} for number, chapter in enumerate(original.chapters, 1)])
        covers = [packet for cover in original.covers for packet in _add_cover(output, stream, cover, encoding)]
        number = [track.index for track in output.streams.audio].index(stream.index)
        aspects = _reserve_aspects(output) if muxer in ("matroska", "webm") else {}
        output.start_encoding()
        copied = islice(copies.packets() if copies else (), 20 if trial else None)
        for packet in chain(covers, heapq.merge(packets, copied, key=_time)):
            output.mux(packet)
    if aspects:
        set_display_sizes(path, aspects, in_pixels=muxer == "webm")
    if copies and copies.overhang and encoding.format in _APPLE:
        shorten_edits(path, copies.overhang, encoding.rate)
    return number


def _reserve_aspects(output: OutputContainer) -> dict[int, Fraction]:
    """The pixel aspect ratio of each video track that states one. Its title gets room for `set_display_sizes`."""
    aspects = {}
    for stream in output.streams.video:
        if aspect := stream.codec_context.sample_aspect_ratio:
            aspects[stream.index] = Fraction(aspect.numerator, aspect.denominator)
            stream.metadata["title"] = stream.metadata.get("title", "") + TITLE_ROOM
    return aspects


def _muxer_options(encoding: Encoding, original: Original, tag_room: int) -> dict[str, str]:
    if encoding.format in _APPLE:
        free = original.container == QUICKTIME and set(original.tags) - _MP4_TAGS
        flags = "+use_metadata_tags" if free and encoding.format != "M4A" and not original.covers else ""
        brand = {"brand": "M4A "} if encoding.format == "M4A" else {}
        return {"movflags": f"+faststart{flags}", "movie_timescale": str(encoding.rate), **brand}  # to the sample
    bext = {"write_bext": str(int("time_reference" in map(str.lower, original.tags)))}
    return {
        "WAV": bext,
        "RF64": bext | {"rf64": "always"},
        "AIFF": {"write_id3v2": str(int(not tag_room))},
        "MKV": {"write_crc32": "0"},  # `set_display_sizes` edits the header
        "MP3": {"metadata_header_padding": str(tag_room)},
    }.get(encoding.format, {})


def _add_sound(output: OutputContainer, encoding: Encoding) -> av.AudioStream:
    codec, channels = encoding.codec, encoding.channels
    layout = encoding.layout or {1: "mono", 2: "stereo"}.get(channels, f"{channels} channels")
    if codec in ("aac", "alac", "ac3", "eac3"):
        layout = encoding.layout or _FULL_RANGE.get(channels, layout)
    stream = cast(av.AudioStream, output.add_stream(_ENCODERS.get(codec, codec), encoding.stored_rate, layout=layout))
    encoder = stream.codec_context
    encoder.thread_count = 1
    encoder.time_base = Fraction(1, encoding.stored_rate)
    encoder.bit_rate = min(encoding.bit_rate, 256_000 * channels) if codec == "opus" else encoding.bit_rate
    if codec in ("flac", "alac"):
        bits = 16 if encoding.subtype.endswith("16") else 32  # of which the encoders keep 24
        encoder.format = av.AudioFormat(f"s{bits}{'p' if codec == 'alac' else ''}")
    elif codec == "opus":
        encoder.format = av.AudioFormat("flt")
        family = "0" if channels <= 2 else "1" if encoding.layout else "255"  # 255: channels that have no place
        encoder.options.update(vbr="constrained", mapping_family=family)
    return stream


def _add_tracks(
    output: OutputContainer, source: InputContainer, replaced: int, encoding: Encoding
) -> tuple[av.AudioStream, Fraction, Copies | None]:
    """The source's tracks, in order. Returns the new sound track, its start in seconds, and the other tracks."""
    old, copies = source.streams.audio[replaced], {}
    alike = source.format.name == QUICKTIME and encoding.format in _APPLE
    for track in source.streams:
        stream: Stream
        if track is old:
            stream = sound = _add_sound(output, encoding)
            stream.metadata.update({} if source.format.name == "ogg" else lasting_tags(track.metadata))
        elif _can_copy(track, output, encoding):
            stream = copies[track.index] = output.add_stream_from_template(track, opaque=True)
            stream.metadata.update(track.metadata)
            if isinstance(stream, av.VideoStream) and track.average_rate:
                stream.codec_context.framerate = track.average_rate  # with which the muxer writes the time code anew
            if isinstance(stream, av.VideoStream) and isinstance(track, av.VideoStream) and track.sample_aspect_ratio:
                stream.codec_context.sample_aspect_ratio = track.sample_aspect_ratio  # the container's, if any
            if alike and track.type == "video":  # Apple's players refuse HEVC under the tag that FFmpeg would choose
                stream.codec_context.codec_tag = track.codec_context.codec_tag
        else:
            continue
        stream.disposition = track.disposition
    if not copies:
        return sound, Fraction(0), None
    # A broadcast stream's clock starts anywhere.
    origin = Fraction(0 if source.format.name in (QUICKTIME, MATROSKA) else source.start_time or 0, av.time_base)
    start = (old.start_time or 0) * (old.time_base or 0) - origin
    return sound, start, Copies(source, copies, origin, has_edit_list=encoding.format in _APPLE)


def _can_copy(track: Stream, output: OutputContainer, encoding: Encoding) -> bool:
    """A video that the format cannot hold is an error. Anything else is left out."""
    if is_cover(track) or track.type == "data" or (encoding.format == "M4A" and track.type != "audio"):
        return False
    if track.type == "attachment":
        return encoding.format == "MKV"
    codec = track.codec_context.name if track.codec_context else "unknown"
    if track.type == "video" and codec not in output.supported_codecs:
        raise ValueError(f"{encoding.format} cannot hold the {codec} video as it is; try .mkv, or .wav for the audio")
    if track.type == "video" and has_inner_cuts(track):
        raise ValueError("the input's video has cuts that cannot be copied; export it again, or write .wav")
    return codec in output.supported_codecs


def _add_cover(output: OutputContainer, sound: Stream, cover: Cover, encoding: Encoding) -> Packets:
    kind = "jpeg" if cover.codec == "mjpeg" else cover.codec
    if encoding.format == "MKV":
        output.add_attachment(cover.tags.get("filename", f"cover.{kind}"), f"image/{kind}", cover.image)
    elif encoding.format == "OGG":  # FLAC's picture block (RFC 9639, 8.8) in a tag; 3 is the front cover
        mime = f"image/{kind}".encode()
        fields = 3, len(mime), mime, 0, cover.width, cover.height, 24, 0, len(cover.image)
        block = struct.pack(f">2I{len(mime)}s6I", *fields) + cover.image
        sound.metadata.setdefault("METADATA_BLOCK_PICTURE", base64.b64encode(block).decode())
    elif encoding.format in ("MP3", "FLAC", "M4A", "MP4") and kind in ("jpeg", "png", "bmp") and cover.width:
        stream = output.add_mux_stream(cover.codec, width=cover.width, height=cover.height)
        stream.disposition = Disposition.attached_pic
        stream.metadata.update({"comment": "Cover (front)"} | cover.tags)
        packet: av.Packet[Any] = av.Packet(cover.image)
        packet.stream, packet.time_base, packet.pts, packet.dts = stream, Fraction(1, 90000), 0, 0
        yield packet


def _encoded(stream: av.AudioStream, pieces: Iterable[Real], encoding: Encoding, start: Fraction) -> Packets:
    if encoding.codec in ("ac3", "eac3"):  # these encoders never give out the 256 samples by which they lag
        pieces = chain(pieces, [np.zeros((encoding.channels, 256))])
    for frame in as_frames(pieces, encoding.rate, stream.codec_context.layout.name, round(start * encoding.rate)):
        yield from stream.encode(frame)
    yield from stream.encode(None)


def _with_whole_trimming(packets: Packets) -> Packets:
    """An MP3 header takes the delay from the first packet and the padding from the last, but each may span two."""
    padding = 0
    for index, (packet, following) in enumerate(pairwise(chain(packets, [None]))):
        assert packet is not None
        if packet.has_sidedata("skip_samples"):
            trimming = packet.get_sidedata("skip_samples")
            padding += struct.unpack("<II2x", bytes(trimming))[1]
            delay = -(packet.pts or 0) if index == 0 else 0
            trimming.update(struct.pack("<II2x", delay, padding if following is None else 0))
            packet.set_sidedata(trimming)
        yield packet


def _retimed(packets: Packets, length: int) -> Packets:
    """Vorbis starts after its first packet and ends within its last. FFmpeg misplaces both in a file of one page."""
    packet = next(packets)
    position = -(packet.duration or 0)
    for following in chain(packets, [None]):
        packet.pts = packet.dts = position
        packet.duration = length - position if following is None else packet.duration
        position += packet.duration or 0
        yield packet
        packet = packet if following is None else following


def _time(packet: "av.Packet[Any]") -> float:
    return float((packet.dts or packet.pts or 0) * (packet.time_base or 0))
