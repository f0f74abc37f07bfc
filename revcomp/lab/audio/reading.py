"""Reading and resampling audio. Every fault of a file is a ValueError that names the file and the cause."""

from collections.abc import Generator
from functools import cached_property
from pathlib import Path
from typing import Self

import av
import numpy as np
import scipy

from ...algorithms.arrays import Real
from ..files import PathLike, visible_paths
from .decoding import Piece, decode

AUDIO_SUFFIXES = {
    *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".aif", ".aifc", ".aiff", ".caf", ".au", ".snd", ".nist", ".sph"),
    *(".flac", ".ape", ".wv", ".mp2", ".mp3", ".ogg", ".oga", ".opus", ".spx", ".aac", ".m4a", ".m4b", ".ac3", ".amr"),
    *(".mka", ".weba", ".wma", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".3gp", ".mts", ".m2ts", ".mxf"),
    *(".mpg", ".mpeg", ".ogv", ".wmv", ".flv"),
}


class AudioFile:
    """A recording that is read once, from start to end. Open it in a `with` statement.

    `track` is the number of an audio track, from 0. By default it is the one that players choose.

    Attributes
    ----------
    name, samplerate, channels : as in soundfile
    subtype : soundfile's name for the sample format, or "" for a lossy one
    track, tracks : the audio track that is read, and how many the file has
    gap_samples : how many samples so far were missing or damaged, and were replaced by silence
    position : the number of samples read so far
    """

    def __init__(self, path: PathLike, track: int | None = None) -> None:
        self.name, self.position = str(path), 0
        self._pieces = _pieces(Path(path), track)
        if (first := next(self._pieces, None)) is None:
            raise ValueError(f"{path}: too short: the file holds no samples")
        self._rest, self.samplerate, self.subtype, self.track, self.tracks, is_gap = first
        self.gap_samples = len(self._rest) if is_gap else 0
        self.channels: int = self._rest.shape[1]

    @cached_property
    def frames(self) -> int:
        """The length in samples. Headers are not trusted, so this reads and checks the file in a pass of its own."""
        with AudioFile(self.name, self.track) as file:
            return file.read_to_end()

    def read_to_end(self) -> int:
        """Check the remaining samples without keeping them. Returns the length of the file in samples."""
        while self.read(1 << 16).size:
            pass
        return self.position

    def read(self, samples: int = -1) -> Real:
        """The next `samples` (by default all that remain), as finite doubles of shape (channel, sample).

        The block is shorter at the end of the file, and empty after it.
        """
        parts, count = [self._rest], len(self._rest)
        while (samples < 0 or count < samples) and (piece := next(self._pieces, None)):
            parts.append(piece.samples)
            count += len(piece.samples)
            self.gap_samples += len(piece.samples) if piece.is_gap else 0
        block, self._rest = np.split(np.concatenate(parts), [count if samples < 0 else samples])
        if not np.isfinite(block).all():
            sample, channel = np.argwhere(~np.isfinite(block))[0]
            at, value = self.position + sample, "NaN" if np.isnan(block[sample, channel]) else "infinite"
            raise ValueError(f"{self.name}: sample {at} ({at / self.samplerate:.3f} s) of channel {channel} is {value}")
        self.position += len(block)
        return np.ascontiguousarray(block.T)

    def close(self) -> None:
        self._pieces.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _pieces(path: Path, track: int | None) -> Generator[Piece, None, None]:
    try:
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise ValueError("is a pipe or a device; save the recording as a file first")
        with path.open("rb") as file:
            if not path.stat().st_size:
                raise ValueError("too short: the file is empty")
            if path.suffix.lower() == ".raw":
                raise ValueError("raw samples carry no rate or format; convert them to WAV or FLAC")
            yield from decode(file, track)
    except av.FFmpegError as error:
        raise ValueError(f"{path}: not readable to its end ({error.strerror})") from error
    except OSError as error:
        raise ValueError(f"{path}: {str(error.strerror).lower()}") from error
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def read_audio(path: PathLike, rate: int | None = None) -> tuple[Real, int]:
    """A whole file as (channel, sample) with full scale at 1, and its rate; resampled if `rate` is given."""
    with AudioFile(path) as file:
        signal, file_rate = file.read(), file.samplerate
    return (signal, file_rate) if rate is None else (resample(signal, file_rate, rate), rate)


def resample(signal: Real, from_rate: int, to_rate: int) -> Real:
    """Resample (..., sample) between two rates in hertz, without delay."""
    for rate in (from_rate, to_rate):
        if not (rate > 0 and float(rate).is_integer()):
            raise ValueError(f"a sampling rate must be a positive whole number of hertz, got {rate}")
    return signal if from_rate == to_rate else scipy.signal.resample_poly(signal, int(to_rate), int(from_rate), axis=-1)


def audio_files(folder: PathLike, *, recursive: bool = False) -> list[Path]:
    """A folder's audio files by name, without hidden ones. A folder that holds none is an error."""
    folder = Path(folder)
    if not folder.is_dir():
        raise ValueError(f"{folder}: {'not a folder' if folder.exists() else 'no such folder'}")
    listed = visible_paths(folder, recursive=recursive)
    paths = [path for path in listed if path.suffix.lower() in AUDIO_SUFFIXES and not path.is_dir()]
    if not paths:
        raise ValueError(f"{folder}: holds no audio files (such as .wav, .flac, .mp3 or .m4a)")
    return paths
