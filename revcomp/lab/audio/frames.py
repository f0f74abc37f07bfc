"""Decoding the packets of an audio track, with a count of the bytes that cannot be decoded."""

import struct
from collections.abc import Iterator
from typing import NamedTuple, cast

import av
from av.container import InputContainer

from .containers import read_packets

TAG_STARTS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICS")  # tags lie between the frames of joined files, and after the last


class Decoded(NamedTuple):
    """A frame, the position and size in bytes of its packet, and the number of undecodable bytes just before it."""

    frame: av.AudioFrame
    position: int
    size: int
    lost_bytes: int

    @property
    def seconds(self) -> float:
        return self.frame.samples / self.frame.rate


def id3_size(head: bytes) -> int:
    """The bytes of the ID3 tag that starts with `head`, or 0. Its header states the rest in four bytes of 7 bits."""
    if not head.startswith(b"ID3"):
        return 0
    return 10 + sum(byte << shift for byte, shift in zip(head[6:10], (21, 14, 7, 0), strict=True))


def decoded_frames(container: InputContainer, stream: av.AudioStream) -> Iterator[Decoded]:
    """All the frames of a track that can be decoded."""
    decoder = stream.codec_context
    if decoder.name == "opus":  # FFmpeg's own decoder loses the last samples of speech
        decoder = cast(av.AudioCodecContext, av.CodecContext.create("libopus", "r"))
        decoder.extradata, decoder.layout = stream.codec_context.extradata, stream.codec_context.layout
    if decoder.name == "flac":  # a damaged frame would be noise at full scale
        decoder.options = {"err_detect": "crccheck+explode"}
    position, lost_bytes, in_tag = 0, 0, False
    for packet in read_packets(container, [stream]):
        if packet.has_sidedata("skip_samples"):
            _correct_trimming(packet, stream.codec_context, container.format.name)
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            in_tag = in_tag or bytes(packet).startswith(TAG_STARTS)
            lost_bytes += 0 if in_tag else packet.size
            continue
        zeros = packet.size - len(bytes(packet).lstrip(b"\0")) if container.format.name == "mp3" else 0  # are skipped
        position = (packet.pos or position) + zeros
        lost_bytes += 0 if in_tag else zeros
        for frame in frames:
            yield Decoded(frame, position, packet.size - zeros, lost_bytes)
            lost_bytes, in_tag = 0, False


def _correct_trimming(packet: "av.Packet[av.AudioStream]", codec: av.AudioCodecContext, container: str) -> None:
    """Correct the numbers of samples that FFmpeg will drop from the start and the end of a packet."""
    trimming = packet.get_sidedata("skip_samples")
    start, end, reasons = struct.unpack("<II2s", bytes(trimming))
    if codec.name == "vorbis":  # too many in a file of one page, so the stated length is used instead
        end = 0
    if (container, codec.name) == ("caf", "alac"):  # the last frame has no padding, but FFmpeg would drop some
        end = 0
    if codec.name == "opus" and start:  # too few in WebM below 48 kHz; the header has the delay (RFC 7845)
        start = max(start, int.from_bytes((codec.extradata or b"")[10:12], "little"))
    trimming.update(struct.pack("<II2s", start, end, reasons))
    packet.set_sidedata(trimming)
