"""Recordings on disk: one multichannel file, or several files of one take, read in blocks."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from ...algorithms.arrays import Real
from ..files import PathLike
from .reading import AudioFile

PIECE_SAMPLES = 1 << 16
MAX_LENGTH_DIFFERENCE_S = 0.1  # between the files of one take; a recorder may stop its tracks a buffer apart


class Recording:
    """The channels of `paths`, counted from 0 in that order, of which those in `chosen` (by default all) are read.

    Every sample has been read once, so a fault shows before any work. `track` is as in `AudioFile`.

    Attributes
    ----------
    name : for messages
    rate, channels, length : hertz, and the shape of the whole signal
    chosen : the channels to use, the reference first
    subtype, track, tracks : those of the first file, as in `AudioFile`
    lengths : of each file in samples; the shorter ones are padded with silence at the end
    gap_samples : for each file, as in `AudioFile`
    sources : for each channel, its file and its number there
    """

    def __init__(
        self, paths: Sequence[PathLike], chosen: Sequence[int] | None = None, track: int | None = None
    ) -> None:
        self.paths = [Path(path) for path in paths]
        first = self.paths[0]
        self.name = str(first) if len(paths) == 1 else f"{first} to {self.paths[-1].name}"
        self.sources: list[tuple[Path, int]] = []
        self.lengths: list[int] = []
        self.gap_samples: list[int] = []
        self._asked_track = track
        for path in self.paths:
            with AudioFile(path, track) as file:
                if not self.sources:
                    self.rate, self.subtype = file.samplerate, file.subtype
                    self.track, self.tracks = file.track, file.tracks
                if file.samplerate != self.rate:
                    raise ValueError(f"{path}: its rate is {file.samplerate} Hz, but that of {first} is {self.rate} Hz")
                if len(paths) > 1 and file.channels > 1:
                    raise ValueError(
                        f"{path}: has {file.channels} channels, but several inputs must be the mono files of one take;"
                        " for separate takes, give a folder as output"
                    )
                self.lengths.append(file.read_to_end())
                self.gap_samples.append(file.gap_samples)
                if abs(self.lengths[-1] - self.lengths[0]) > MAX_LENGTH_DIFFERENCE_S * self.rate:
                    raise ValueError(
                        f"{path}: its length is {self.lengths[-1]} samples, but that of {first} is {self.lengths[0]};"
                        f" the files of one take may differ by at most {MAX_LENGTH_DIFFERENCE_S} s (for separate takes,"
                        " give a folder as output)"
                    )
                self.sources += [(path, channel) for channel in range(file.channels)]
        self.channels, self.length = len(self.sources), max(self.lengths)
        self.chosen = list(range(self.channels) if chosen is None else chosen)
        for channel in self.chosen:
            if not 0 <= channel < self.channels:
                raise ValueError(
                    f"{self.name}: there is no channel {channel}; channels count from 0, and the last is"
                    f" {self.channels - 1}"
                )

    @contextmanager
    def reader(self) -> Iterator["BlockReader"]:
        """Open the files for one pass from start to end."""
        with ExitStack() as stack:
            files = [stack.enter_context(AudioFile(path, self._asked_track)) for path in self.paths]
            yield BlockReader(files, self.chosen)


class BlockReader:
    """Overlapping blocks of chosen channels of open files, without seeking, which compressed formats do inexactly."""

    def __init__(self, files: list[AudioFile], chosen: list[int]) -> None:
        self._files, self._chosen = files, chosen
        self._block = np.zeros((len(chosen), 0))
        self._stop = 0

    def __call__(self, start: int, stop: int) -> Real:
        """(channel, sample) from `start`, which lies within the last block or at its end, up to `stop`."""
        kept = self._stop - start
        shared = self._block[:, self._block.shape[1] - kept :].copy()
        self._block = np.empty((len(shared), stop - start))
        self._block[:, :kept] = shared
        for at in range(kept, stop - start, PIECE_SAMPLES):
            count = min(PIECE_SAMPLES, stop - start - at)
            parts = [file.read(count) for file in self._files]
            piece = np.concatenate([np.pad(part, ((0, 0), (0, count - part.shape[1]))) for part in parts])
            self._block[:, at : at + count] = piece[self._chosen]
        self._stop = stop
        return self._block
