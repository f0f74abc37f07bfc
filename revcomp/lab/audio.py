"""Reading and resampling audio. Every fault of a file is a ValueError that names the file and the cause."""

import re
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly

from ..algorithms.arrays import Real
from .files import PathLike

_AUDIO_SUFFIX = re.compile(r"\.(aif[cf]?|au|bwf|caf|flac|mp3|nist|og[ag]|opus|rf64|snd|sph|w64|wave?)", re.IGNORECASE)

# libsndfile opens a cut-off WAV, W64, RF64, AIFF or AU file as a shorter one, and only its log tells.
_SIZE_MISMATCH = re.compile(r"^\s*(?:data|SSND|Data Size|riff|Riff size)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)
# Programs that write to a pipe cannot go back to the header, and leave one of the largest sizes in it.
_UNKNOWN_SIZES = (range(0x7F000000, 0x7F000010), range(0x7FFFE000, 0x80000100), range(0xFFFFFF00, 0x100000000))
# It also stops without a word where a header understates the length: in a WAV file that a crashed recorder left, an MP3
# file of variable rate with no Xing header, or joined MP3 or Ogg files.
_UNPARSED_REST = re.compile(r"Unknown chunk marker|Have 0 marker|Chunk size \d+ > file length")
_TAG_BYTES = 4096  # what may follow the audio


def open_audio(path: PathLike) -> soundfile.SoundFile:
    """Open a file for reading, having checked that it is audio, is whole and is not empty.

    Use the result in a `with` statement, and take its samples with `read_block`.
    """
    path = Path(path)
    try:
        with path.open("rb") as raw:
            empty = not raw.read(1)
    except OSError as error:
        raise ValueError(f"{path}: {str(error.strerror).lower()}") from error
    if empty:
        raise ValueError(f"{path}: too short: the file is empty")
    if path.suffix.lower() == ".raw":
        raise ValueError(f"{path}: raw samples carry no rate or format; convert them to WAV or FLAC")
    try:
        file = soundfile.SoundFile(path)
    except soundfile.LibsndfileError as error:
        cause = error.error_string.rstrip(".")
        raise ValueError(f"{path}: not readable as audio ({cause}); convert it to WAV or FLAC") from error
    if fault := _header_fault(file):
        file.close()
        raise ValueError(f"{path}: {fault}")
    return file


def _header_fault(file: soundfile.SoundFile) -> str | None:
    for match in _SIZE_MISMATCH.finditer(file.extra_info):
        promised, present = map(int, match.groups())
        unknown = promised >= 2**62 or any(promised in sizes for sizes in _UNKNOWN_SIZES)
        if promised > present + 1 and not unknown:  # some writers leave out the byte that pads an odd size
            return f"the file is cut off: its header promises {promised} bytes, and {present} are there"
    if "lacks an end-of-stream bit" in file.extra_info and "Junk after the last page" in file.extra_info:
        return "the file is cut off within an Ogg page"
    if file.frames >= 2**62:
        return "the file does not state its length, as happens when it is written to a pipe; convert it to WAV"
    if (file.format in ("MP3", "OGG") or _UNPARSED_REST.search(file.extra_info)) and _goes_on(file):
        return (
            f"its header states {file.frames / file.samplerate:.2f} s, but more data follows, as when a recording "
            "was not closed or files were joined; repair it in an audio editor, and save it as WAV or FLAC"
        )
    return None if file.frames else "too short: the file holds no samples"


def _goes_on(file: soundfile.SoundFile) -> bool:
    """Whether more than tags and padding follow the last sample that libsndfile would return."""
    if not file.seekable():
        return False
    with open(file.name, "rb") as raw, soundfile.SoundFile(raw) as probe:
        probe.seek(max(probe.frames - 1, 0))
        return len(raw.read(2**20).strip(b"\0")) > _TAG_BYTES


def read_block(file: soundfile.SoundFile, samples: int = -1) -> Real:
    """The next `samples` (by default all that remain) of an open file, as finite doubles of shape (channel, sample).

    The block is shorter at the end of the file, and empty after it.
    """
    start = file.tell() if file.seekable() else 0  # a few codecs, such as GSM, cannot tell
    remaining = file.frames - start
    wanted = remaining if samples < 0 else min(samples, remaining)
    try:
        block = file.read(wanted, dtype="float64", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise ValueError(f"{file.name}: the file is cut off or damaged ({error.error_string.rstrip('.')})") from error
    if len(block) < wanted and _length_is_exact(file):
        raise ValueError(f"{file.name}: the file is cut off after {start + len(block)} of {file.frames} samples")
    if not np.isfinite(block).all():
        sample, channel = np.argwhere(~np.isfinite(block))[0]
        value = "NaN" if np.isnan(block[sample, channel]) else "infinite"
        position = start + sample
        raise ValueError(
            f"{file.name}: sample {position} ({position / file.samplerate:.3f} s) of channel {channel} is {value}"
        )
    return np.ascontiguousarray(block.T)


def _length_is_exact(file: soundfile.SoundFile) -> bool:
    """An MP3 file's length is an estimate, unless it has the header that marks a variable bit rate."""
    return file.seekable() and (file.format != "MP3" or bool(re.search(r"bitrate mode *: variable", file.extra_info)))


def read_audio(path: PathLike, rate: int | None = None) -> tuple[Real, int]:
    """A whole file as (channel, sample) with full scale at 1, and its rate; resampled if `rate` is given."""
    with open_audio(path) as file:
        signal, file_rate = read_block(file), file.samplerate
    return (signal, file_rate) if rate is None else (resample(signal, file_rate, rate), rate)


def resample(signal: Real, from_rate: int, to_rate: int) -> Real:
    """Resample (..., sample) between two rates in hertz, without delay."""
    for rate in (from_rate, to_rate):
        if not (rate > 0 and float(rate).is_integer()):
            raise ValueError(f"a sampling rate must be a positive whole number of hertz, got {rate}")
    return signal if from_rate == to_rate else resample_poly(signal, int(to_rate), int(from_rate), axis=-1)


def audio_files(folder: PathLike, *, recursive: bool = False) -> list[Path]:
    """A folder's audio files by name, without hidden ones. A folder that holds none is an error."""
    folder = Path(folder)
    if not folder.is_dir():
        raise ValueError(f"{folder}: {'not a folder' if folder.exists() else 'no such folder'}")
    paths = sorted(
        path
        for path in folder.glob("**/*" if recursive else "*")
        if _AUDIO_SUFFIX.fullmatch(path.suffix)
        and not path.is_dir()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
    if not paths:
        raise ValueError(f"{folder}: holds no audio files (such as .wav, .flac, .ogg or .mp3)")
    return paths
