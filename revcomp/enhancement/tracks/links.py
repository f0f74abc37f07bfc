"""Whether two channels share a sound, with what lag and what sign: GCC-PHAT (Knapp and Carter, 1976) over all lags."""

from dataclasses import dataclass

import numpy as np
import scipy.fft

from ...algorithms.arrays import Real
from ..offline.settings import Settings


@dataclass(frozen=True)
class Link:
    """How a channel relates to another. `lag_s` is 0 if it is no more than microphones of one array can have."""

    related: bool
    lag_s: float
    inverted: bool


class Links:
    """The links between the channels of a signal (mic, sample)."""

    def __init__(self, signal: Real, rate: int, settings: Settings) -> None:
        self.settings = settings
        size = scipy.fft.next_fast_len(signal.shape[1], real=True)
        self._period_s = size / rate
        low, high = (round(edge * self._period_s) for edge in (settings.level_bands_hz[0], settings.level_bands_hz[-1]))
        fade = np.hanning(2 * round(0.01 * rate)).reshape(2, -1)  # or the block's edges would be a click that all share
        self._known: dict[tuple[int, int], Link] = {}
        self._phases = np.zeros((len(signal), high), np.complex64)
        for samples, phases in zip(signal, self._phases, strict=True):
            scaled = (samples / (samples.max() - samples.min() or 1)).astype(np.float32)
            scaled[: fade.shape[1]] *= fade[0]
            scaled[-fade.shape[1] :] *= fade[1]
            spectrum = scipy.fft.rfft(scaled, size, overwrite_x=True)
            phases[low:] = spectrum[low:high] / np.maximum(np.abs(spectrum[low:high]), 1e-20)

    def between(self, first: int, second: int) -> Link:
        """The second channel against the first."""
        if (first, second) not in self._known:
            self._known[first, second] = self._correlate(first, second)
        return self._known[first, second]

    def _correlate(self, first: int, second: int) -> Link:
        size = scipy.fft.next_fast_len(3 * self._phases.shape[1], real=True)
        correlation = scipy.fft.irfft(self._phases[second] * self._phases[first].conj(), size)
        step_s, height = self._period_s / size, np.abs(correlation)
        reach, peak = round(self.settings.max_delay_s / step_s), int(height.argmax())
        near = correlation[np.arange(-reach, reach + 1)]
        if height[peak] < self.settings.related_sigmas * correlation.std():
            return Link(self._period_s < self.settings.related_after_s, 0.0, False)
        if np.abs(near).max() < height[peak] / 2:
            return Link(True, ((peak + size // 2) % size - size // 2) * step_s, False)
        return Link(True, 0.0, bool(-near.min() > self.settings.inverted_ratio * near.max()))
