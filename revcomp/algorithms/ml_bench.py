"""ML-BENCH: blind equalisation and channel identification, Schmid, Malik and Enzner (2012)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.fft import irfft, next_fast_len, rfft

from .arrays import Real, as_signal


class MlBench:
    """Online ML-BENCH: `process` takes (mic, sample) blocks of any size and `flush` ends the stream."""

    def __init__(
        self,
        n_mics: int,
        rate: float = 16000,
        *,
        reference: int = 0,
        transition: float = 0.9997,
        filter_s: float = 0.032,
    ) -> None:
        if n_mics < 2:
            raise ValueError(f"ml_bench needs at least 2 microphones, got {n_mics}")
        self.hop = next_fast_len(round(0.032 * rate), real=True)
        self.size = next_fast_len(self.hop + round(filter_s * rate), real=True)
        self.taps, self.lead = self.size - self.hop, round(0.003 * rate)
        self.latency = self.size - self.lead - 1
        self.transition = transition
        bins = np.arange(self.size // 2 + 1)
        self.channels = np.zeros((n_mics, len(bins)), complex)
        self.channels[reference] = np.exp(-2j * np.pi * bins * self.lead / self.size) / np.sqrt(2)
        self.variance = np.full(self.channels.shape, 0.5 / n_mics)
        self._noise: Real | None = None
        self._buffer = np.zeros((n_mics, self.taps))
        self._skip, self._owed = self.taps - self.lead, 0

    def process(self, block: ArrayLike) -> Real:
        """Take (mic, sample) and return the output samples that are ready."""
        block = np.asarray(block, float)
        self._buffer = np.concatenate([self._buffer, block], axis=1)
        pieces = [np.zeros(0)]
        while self._buffer.shape[1] >= self.size:
            pieces.append(self._step(self._buffer[:, : self.size]))
            self._buffer = self._buffer[:, self.hop :]
        output = np.concatenate(pieces)
        output, self._skip = output[self._skip :], max(self._skip - len(output), 0)
        self._owed += block.shape[1] - len(output)
        return output

    def flush(self) -> Real:
        """Return the rest of the output."""
        owed = self._owed
        return self.process(np.zeros((len(self.channels), self.size)))[:owed]

    def _step(self, frame: Real) -> Real:
        size, taps, ratio = self.size, self.taps, self.hop / self.size
        speech = (rfft(irfft(self.channels, size)[:, :taps], size).conj() * rfft(frame)).sum(0)
        if frame[:, taps:].any():
            power = abs(speech) ** 2
            variance = self.variance + (1 - self.transition**2) * abs(self.channels) ** 2
            channels = self.transition * self.channels
            residual = frame - irfft(speech * channels, size)
            residual[:, :taps] = 0
            error = rfft(residual)
            if self._noise is None:
                self._noise = abs(error) ** 2 + ratio * power * variance
            step = variance / (power * variance + self._noise / ratio + 1e-100)
            channels += step * speech.conj() * error
            shrink = 1 - ratio * step * power
            variance *= shrink
            self._noise = 0.8 * self._noise + 0.2 * (abs(shrink * error) ** 2 + ratio * power * variance)
            norm = (abs(channels) ** 2 + variance).sum(0)
            self.channels, self.variance = channels / np.sqrt(norm), variance / norm
        return irfft(speech, size)[: self.hop] / np.sqrt(len(frame))


def ml_bench(signal: ArrayLike, rate: float = 16000, **options: float) -> Real:
    """Dereverberate (mic, sample) blindly; the (sample,) output is aligned with the reference microphone."""
    signal = as_signal(signal)
    stream = MlBench(len(signal), rate, **options)  # type: ignore[arg-type]
    return np.concatenate([stream.process(signal), stream.flush()])
