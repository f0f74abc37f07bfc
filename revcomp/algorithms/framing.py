"""What every live method shares: blocks of any size go in, frames are processed, and aligned samples come out."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Real


class FrameByFrame(ABC):
    """Calls `_step` on the last `size` samples once a `hop`. What it returns lags by `delay` samples.

    Attributes
    ----------
    latency : the output never trails the input by more than this many samples
    """

    max_sample = 1e100  # squares of spectra must stay finite

    def __init__(self, n_mics: int, size: int, hop: int, delay: int) -> None:
        self.n_mics, self.size, self.hop, self.latency = n_mics, size, hop, delay + hop - 1
        self._pending = np.zeros((n_mics, size - hop))
        self._to_drop = delay  # output that lies before the start of the input
        self._owed = 0
        self._ended = False

    def process(self, block: ArrayLike) -> Real:
        """Take the next (mic, sample) block, and return the (sample,) output that it completes, which may be none."""
        samples = self._checked(block)
        output = self._advance(samples)
        self._owed += samples.shape[1] - len(output)
        return output

    def flush(self) -> Real:
        """End the stream, and return the (sample,) rest of the output."""
        self._ended = True
        owed, self._owed = self._owed, 0
        return self._advance(np.zeros((self.n_mics, self.latency)))[:owed]

    @abstractmethod
    def _step(self, frame: Real) -> Real:
        """From the last samples (mic, size) to the next output (hop,)."""

    def _checked(self, block: ArrayLike) -> Real:
        samples = np.asarray(block)
        if self._ended:
            raise ValueError(f"the stream has been flushed; make a new {type(self).__name__} for the next signal")
        if samples.dtype.kind not in "fiu":
            raise ValueError(f"block must hold real numbers, got {samples.dtype}")
        if samples.ndim == self.n_mics == 1:
            samples = samples[None]
        if samples.ndim != 2 or len(samples) != self.n_mics:
            raise ValueError(f"block must have the layout (mic, sample) with {self.n_mics} rows, got {samples.shape}")
        samples = samples.astype(np.float64, copy=False)
        if not (usable := np.abs(samples) <= self.max_sample).all():
            mic, sample = np.argwhere(~usable)[0]
            raise ValueError(
                f"channel {mic} holds {samples[mic, sample]}; samples must lie within ±{self.max_sample:g}"
            )
        return samples

    def _advance(self, samples: Real) -> Real:
        """Run every frame that `samples` completes."""
        pending = np.concatenate([self._pending, samples], axis=1)
        output = np.empty((pending.shape[1] - self.size + self.hop) // self.hop * self.hop)
        for start in range(0, len(output), self.hop):
            output[start : start + self.hop] = self._step(pending[:, start : start + self.size])
        self._pending = pending[:, len(output) :].copy()
        drop = min(self._to_drop, len(output))
        self._to_drop -= drop
        return output[drop:]
