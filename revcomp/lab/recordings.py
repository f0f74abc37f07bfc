"""Recordings on disk: one multichannel file, or several files of one take, read in blocks."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import soundfile

from ..algorithms.arrays import Real
from .audio import open_audio, read_block
from .files import PathLike

CHECK_SAMPLES = 1 << 16


class Recording:
    """The channels of `paths`, in that order. Every sample has been read once, so a fault shows before any work.

    Attributes
    ----------
    name : for messages
    rate, channels, length : hertz, and the shape of the whole signal
    subtype : soundfile's name for the sample format of the first file
    sources : the file of each channel
    """

    def __init__(self, paths: Sequence[PathLike]) -> None:
        self.paths = [Path(path) for path in paths]
        first = self.paths[0]
        self.name = str(first) if len(paths) == 1 else f"{first} to {self.paths[-1].name}"
        self.sources: list[Path] = []
        for path in self.paths:
            with open_audio(path) as file:
                if not self.sources:
                    self.rate, self.subtype = int(file.samplerate), str(file.subtype)
                if file.samplerate != self.rate:
                    raise ValueError(f"{path}: its rate is {file.samplerate} Hz, but that of {first} is {self.rate} Hz")
                if len(paths) > 1 and file.channels > 1:
                    raise ValueError(
                        f"{path}: has {file.channels} channels, but several inputs must be the mono files of one take;"
                        " for a batch, give their folder"
                    )
                length = _checked_length(file)
                if self.sources and length != self.length:
                    raise ValueError(
                        f"{path}: its length is {length} samples, but that of {first} is {self.length};"
                        " files of one take are equally long (for a batch, give their folder)"
                    )
                self.length: int = length
                self.sources += [path] * file.channels
        self.channels = len(self.sources)

    @contextmanager
    def reader(self) -> Iterator["BlockReader"]:
        """Open the files for one pass from start to end."""
        with ExitStack() as stack:
            yield BlockReader([stack.enter_context(open_audio(path)) for path in self.paths])


class BlockReader:
    """Overlapping blocks of open files, without seeking, which compressed formats do inexactly."""

    def __init__(self, files: list[soundfile.SoundFile]) -> None:
        self._files = files
        self._block = np.zeros((sum(file.channels for file in files), 0))
        self._stop = 0

    def __call__(self, start: int, stop: int) -> Real:
        """(channel, sample) from `start`, which lies within the last block or at its end, up to `stop`."""
        kept = self._stop - start
        shared = self._block[:, self._block.shape[1] - kept :].copy()
        self._block = np.empty((len(shared), stop - start))
        self._block[:, :kept] = shared
        for at in range(kept, stop - start, CHECK_SAMPLES):
            count = min(CHECK_SAMPLES, stop - start - at)
            self._block[:, at : at + count] = np.concatenate([read_block(file, count) for file in self._files])
        self._stop = stop
        return self._block


def _checked_length(file: soundfile.SoundFile) -> int:
    length = 0
    while count := read_block(file, CHECK_SAMPLES).shape[1]:
        length += count
    return length
