"""What a file holds beside its samples, which an output should hold too."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import av
from av.stream import Stream

from ..lab.audio.containers import is_cover, open_container

# These describe the old samples or their encoding, and would be false of the new.
_STALE = re.compile(
    r"encoder|software|(major|compatible)_brands?|minor_version|vendor_id|duration|tlen|bps(-.*)?|number_of_.*"
    r"|_statistics_.*|itun(smpb|norm)|replaygain_.*|r128_.*|waveformatextensible_channel_mask",
    re.IGNORECASE,
)
_TRACKS = {"video": "video", "audio": "other audio tracks", "subtitle": "subtitles", "attachment": "attachments"}


class Cover(NamedTuple):
    image: bytes
    codec: str
    width: int
    height: int
    tags: dict[str, str]


@dataclass(frozen=True)
class Original:
    """A file as FFmpeg sees it, with FFmpeg's names. All is empty for a format that only libsndfile knows.

    Attributes
    ----------
    container : the format of the file
    track, codec : the number of the audio track that is enhanced, and its codec
    bit_rate : of that track in bit/s, or 0 if it is lossless
    layout : its loudspeakers, such as "5.1", if it has more than two channels and names them
    tracks : the kind of each further track
    same_channels : whether the output has the same channels in the same order, so that their names still hold
    """

    path: Path
    container: str = ""
    codec: str = ""
    bit_rate: int = 0
    layout: str = ""
    tags: dict[str, str] = field(default_factory=dict)
    covers: list[Cover] = field(default_factory=list)
    chapters: "list[av.container.core.Chapter]" = field(default_factory=list)
    tracks: list[str] = field(default_factory=list)
    track: int = 0
    same_channels: bool = True

    def missing_from(self, other: "Original") -> list[str]:
        """In words, what this file has and the `other` lacks."""
        missing = list(Counter(self.tracks) - Counter(other.tracks))
        if len(other.covers) < len(self.covers):
            missing.append("cover art")
        if len(other.chapters) < len(self.chapters):
            missing.append("chapters")
        kept = {name.lower() for name in other.tags}
        return missing + [f"tag {name}" for name in self.tags if name.lower() not in kept]


def read_original(path: Path, track: int = 0) -> Original:
    with path.open("rb") as file:
        try:
            container = open_container(file)
        except (av.FFmpegError, OSError):
            return Original(path)
        with container:
            sound = container.streams.audio[track]
            if (decoder := sound.codec_context) is None:
                return Original(path)
            named = decoder.channels > 2 and " " not in decoder.layout.name  # as "5.1", unlike "6 channels"
            stated = decoder.bit_rate if 0 < (decoder.bit_rate or 0) < 2**31 else 0
            others = [stream for stream in container.streams if stream is not sound and not is_cover(stream)]
            tracks = [_TRACKS[stream.type] for stream in others if stream.type in _TRACKS]
            if not container.chapters():  # which QuickTime stores as data
                tracks += ["data tracks" for stream in container.streams.data if "timecode" not in stream.metadata]
            covers = [
                _cover(container, stream)
                for stream in container.streams.video
                if is_cover(stream) and stream.codec_context
            ]
            return Original(
                path,
                container.format.name,
                decoder.codec.canonical_name,
                0 if decoder.codec.lossless else stated or _mean_bit_rate(container, sound),
                decoder.layout.name if named else "",
                lasting_tags(sound.metadata if container.format.name == "ogg" else container.metadata),
                covers,
                container.chapters(),
                tracks,
                track,
            )


def lasting_tags(tags: dict[str, str]) -> dict[str, str]:
    """The tags that are still true after enhancement."""
    return {name: text for name, text in tags.items() if text and not _STALE.fullmatch(name)}


def _cover(container: av.container.InputContainer, stream: av.VideoStream) -> Cover:
    image, decoder = bytes(next(container.demux(stream))), stream.codec_context
    return Cover(image, decoder.codec.canonical_name, decoder.width, decoder.height, dict(stream.metadata))


def _mean_bit_rate(container: av.container.InputContainer, sound: Stream) -> int:
    """For Matroska and Ogg Opus, which state none."""
    size, first, last = 0, None, 0
    with suppress(av.FFmpegError):
        for packet in container.demux(sound):
            if packet.pts is not None:
                first = packet.pts if first is None else first
                size, last = size + packet.size, packet.pts + (packet.duration or 0)
    return round(8 * size / ((last - first) * (sound.time_base or 1))) if first is not None and last > first else 0
