"""The formats that can be written, and the choice of an output's encoding. What cannot be held is refused here."""

from dataclasses import dataclass
from pathlib import Path

import soundfile

from ..algorithms.checks import suggestion
from ..lab.audio.decoding import OPUS_RATES
from .original import Original

FLOATING = ("FLOAT", "DOUBLE")  # the sample formats that hold values beyond full scale
LOSSLESS = ("PCM_16", "PCM_24", "PCM_32", *FLOATING)
BIT_RATE = 96_000  # for each channel, where the input has none to keep
WAV_BYTES = 2**32 - 2**24  # leaves room for tags

_PCM = dict(zip(LOSSLESS, ("pcm_s16le", "pcm_s24le", "pcm_s32le", "pcm_f32le", "pcm_f64le"), strict=True))
_APPLE = {"AAC": "aac", "ALAC_16": "alac", "ALAC_24": "alac", "AC3": "ac3"}
_WITH_VIDEO = _APPLE | {"EAC3": "eac3", "MPEG_LAYER_III": "mp3"} | _PCM
_FREE = {"OPUS": "opus", "FLAC_16": "flac", "FLAC_24": "flac"}
# For each format, FFmpeg's muxer and its codec for each subtype, the default first. libsndfile writes all others.
MUXERS = {
    "WAV": ("wav", _PCM),
    "RF64": ("wav", _PCM),
    "AIFF": ("aiff", {subtype: codec.replace("le", "be") for subtype, codec in _PCM.items()}),
    "FLAC": ("flac", {"PCM_16": "flac", "PCM_24": "flac"}),
    "MP3": ("mp3", {"MPEG_LAYER_III": "mp3"}),
    "OGG": ("ogg", {"VORBIS": "vorbis", "OPUS": "opus"}),
    "M4A": ("mp4", _APPLE),
    "MP4": ("mp4", _WITH_VIDEO | _FREE),
    "MOV": ("mov", _WITH_VIDEO),
    "MKV": ("matroska", _WITH_VIDEO | _FREE),
    "WEBM": ("webm", {"OPUS": "opus"}),
}
FORMAT_OF_SUFFIX = {"AIF": "AIFF", "AIFC": "AIFF", "BWF": "WAV", "WAVE": "WAV", "OGA": "OGG", "OPUS": "OGG"}
FORMAT_OF_SUFFIX |= {"SND": "AU", "SPH": "NIST", "M4B": "M4A", "M4V": "MP4", "MKA": "MKV", "WEBA": "WEBM"}
_LOW_RATES = (8000, 11025, 12000, 16000, 22050, 24000)
_RATES = dict.fromkeys(("ac3", "eac3"), (32000, 44100, 48000)) | {
    "opus": OPUS_RATES,
    "mp3": (*_LOW_RATES, 32000, 44100, 48000),
    "aac": (*_LOW_RATES, 32000, 44100, 48000, 64000, 88200, 96000),
}
_XIPH_LAYOUTS = ("3.0", "quad", "5.0", "5.1", "6.1", "7.1")
_MAX_CHANNELS = {"mp3": 2, "ac3": 6, "eac3": 6, "aac": 8, "alac": 8, "flac": 8}


@dataclass(frozen=True)
class Encoding:
    """How an output is stored.

    Attributes
    ----------
    format, subtype : as soundfile names them, and in its manner for those that it lacks
    codec : FFmpeg's name, or "" if the file is left to libsndfile
    rate, stored_rate : hertz; they differ only for Opus outside Ogg, which has 48 kHz
    layout : the loudspeakers, as in `Original`
    bit_rate : bit/s, or 0 if the codec takes none
    """

    format: str
    subtype: str
    codec: str
    rate: int
    stored_rate: int
    channels: int
    layout: str
    bit_rate: int


def format_of(path: Path) -> str | None:
    """The format that a suffix stands for, if it can be written."""
    suffix = path.suffix[1:].upper()
    name = FORMAT_OF_SUFFIX.get(suffix, suffix)
    known = name in MUXERS or name in soundfile.available_formats()
    return name if known and name not in ("RAW", "SD2") else None  # these need a second file


def choose_encoding(
    path: Path, shape: tuple[int, int], rate: int, original: Original, like: str, asked: str | None = None
) -> Encoding:
    """For (channel, sample) in `path`: the subtype `asked` for, else as near to the `original` as the format allows.

    `like` is the original's sample format, as in `AudioFile`.
    """
    if (file_format := format_of(path)) is None:
        raise ValueError(f"{path}: the name must end in a suffix such as .wav, .flac or .mp4, or in / for a folder")
    _, codecs = MUXERS.get(file_format, ("", {}))
    offered = [*codecs, *soundfile.available_subtypes(file_format)]
    if asked is None:
        wanted = _wanted_subtypes(path, file_format, original, like)
        subtype = next(name for name in [*wanted, *offered] if name in offered)
    elif (subtype := asked.upper()) not in offered:
        raise ValueError(f"{path}: {file_format} has no subtype {subtype!r}{suggestion(subtype, offered)}")
    codec, (channels, length) = codecs.get(subtype, ""), shape
    stored_rate = 48000 if codec == "opus" and file_format != "OGG" else rate
    layout = original.layout
    if codec in ("aac", "opus", "vorbis"):  # these have the surround loudspeakers at the back
        layout = layout.removesuffix("(side)")
        layout = layout if codec == "aac" or layout in _XIPH_LAYOUTS else ""
    if stored_rate not in _RATES.get(codec, [stored_rate]):
        rates = ", ".join(map(str, _RATES[codec]))
        raise ValueError(f"{path}: this format cannot hold {rate} Hz, only {rates} Hz; write .wav or .flac instead")
    if channels > (most := _MAX_CHANNELS.get(codec, channels)):
        raise ValueError(f"{path}: this format cannot hold {channels} channels, only {most}; write .wav instead")
    if (codec, channels, layout) == ("vorbis", 6, ""):
        raise ValueError(f"{path}: Vorbis takes one of 6 channels for a subwoofer's; write .opus or .wav instead")
    width = {"DOUBLE": 8, "PCM_24": 3, "PCM_16": 2}.get(subtype, 4)
    if file_format in ("WAV", "WAVEX", "AIFF") and width * channels * length > WAV_BYTES:
        raise ValueError(f"{path}: {file_format} holds at most 4 GiB; write .flac or .rf64 instead")
    bit_rate = 0
    if codec in (*_RATES, "vorbis"):  # a rate that suits one codec may be too low for another
        same = codec == original.codec and original.bit_rate
        bit_rate = original.bit_rate if same else max(original.bit_rate, BIT_RATE * channels)
    return Encoding(file_format, subtype, codec, rate, stored_rate, channels, layout, bit_rate)


def _wanted_subtypes(path: Path, file_format: str, original: Original, like: str) -> list[str]:
    """The best first. The format may not have them all."""
    if path.suffix.lower() == ".opus":
        return ["OPUS"]
    if file_format in ("M4A", "MP4") and format_of(original.path) not in ("M4A", "MP4"):
        return ["AAC"]  # which every player knows
    if original.codec in ("alac", "flac"):
        same = [f"{original.codec.upper()}_{16 if like == 'PCM_16' else 24}"]
    else:
        same = [
            name for name, codec in (_WITH_VIDEO | _FREE).items() if codec == original.codec and name not in LOSSLESS
        ]
    if file_format not in soundfile.available_formats():
        return [*same, like, "AAC"]
    same = same if file_format in ("OGG", "CAF") else []
    return [*same, like if like in LOSSLESS else "", "PCM_24", soundfile.default_subtype(file_format)]
