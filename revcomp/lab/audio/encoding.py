"""Writing mono audio with libsndfile, and making sure that all of it reached the disk."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import soundfile

from ...algorithms.checks import suggestion
from ..files import atomic_path
from .decoding import OPUS_RATES
from .reading import AudioFile

FLOATING = ("FLOAT", "DOUBLE")  # the sample formats that hold values beyond full scale
LOSSLESS = ("PCM_16", "PCM_24", "PCM_32", *FLOATING)
FORMAT_OF_SUFFIX = {"AIF": "AIFF", "AIFC": "AIFF", "BWF": "WAV", "WAVE": "WAV", "OGA": "OGG", "OPUS": "OGG"}
FORMAT_OF_SUFFIX |= {"SND": "AU", "SPH": "NIST"}
RATES = {"OPUS": OPUS_RATES, "MPEG_LAYER_III": (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)}
WAV_BYTES = 2**32 - 2**10


def format_of(path: Path) -> str | None:
    """soundfile's name for the format that a suffix stands for, if it can be written."""
    suffix = path.suffix[1:].upper()
    name = FORMAT_OF_SUFFIX.get(suffix, suffix)
    return name if name in soundfile.available_formats() and name not in ("RAW", "SD2") else None  # need a second file


def choose_subtype(path: Path, rate: int, length: int, asked: str | None, like: str) -> str:
    """The sample format for `path`: the one `asked` for, else `like`, else 24 bit. Refuses what it cannot hold."""
    if (file_format := format_of(path)) is None:
        raise ValueError(f"{path}: the name must end in a suffix such as .wav, .flac or .ogg, or in / for a folder")
    offered = soundfile.available_subtypes(file_format)
    if asked is None:
        wanted = ["OPUS"] if path.suffix.lower() == ".opus" else [like, "PCM_24"] if like in LOSSLESS else ["PCM_24"]
        subtype: str = next((name for name in wanted if name in offered), soundfile.default_subtype(file_format))
    elif (subtype := asked.upper()) not in offered:
        raise ValueError(f"{path}: {file_format} has no subtype {subtype!r}{suggestion(subtype, offered)}")
    if subtype in RATES and rate not in RATES[subtype]:
        rates = ", ".join(map(str, RATES[subtype]))
        raise ValueError(f"{path}: this format cannot hold {rate} Hz, only {rates} Hz; write .wav or .flac instead")
    width = {"DOUBLE": 8, "PCM_24": 3, "PCM_16": 2}.get(subtype, 4)
    if file_format in ("WAV", "AIFF") and width * length > WAV_BYTES:
        raise ValueError(f"{path}: {file_format} holds at most 4 GiB; write .flac or .rf64 instead")
    return subtype


@contextmanager
def audio_writer(path: Path, rate: int, length: int, subtype: str) -> Iterator[soundfile.SoundFile]:
    """Yield a file for `length` samples, which becomes `path` only if all of them can be read back.

    libsndfile does not report a write that fails while it closes a file, and most encoders write then.
    """
    with atomic_path(path) as partial:
        try:
            with soundfile.SoundFile(partial, "w", rate, 1, subtype, format=format_of(path)) as file:
                yield file
        except soundfile.LibsndfileError as error:
            raise ValueError(f"{path}: cannot be written as {subtype}: {error.error_string}") from None
        finally:
            _check_room(partial)
        if (count := _readable_samples(partial)) < length:
            raise ValueError(f"{path}: cannot be written (only {count} of {length} samples could be read back)")


def _readable_samples(path: Path) -> int:
    with suppress(ValueError), AudioFile(path) as file:
        return file.frames
    return 0


def _check_room(path: Path) -> None:
    """Raise the system's own error if the file could not grow by a byte, as is so after a write that was cut short."""
    size = path.stat().st_size
    with path.open("ab", buffering=0) as file:
        file.write(b"\0")
        file.truncate(size)
        os.fsync(file.fileno())
