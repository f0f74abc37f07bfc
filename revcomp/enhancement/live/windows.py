"""A long window for analysis and a short one for synthesis (Mauler and Martin, 2007). Only the short one delays."""

from dataclasses import dataclass

import numpy as np

from ...algorithms.arrays import Real
from ...algorithms.transform import Stft
from ..offline.spectra import transform_for

HOP_S = 0.008


@dataclass(frozen=True)
class Windows:
    """Both end with the newest sample. Latency that the synthesis cannot use becomes a `lookahead`, in frames."""

    config: Stft
    analysis: Real
    synthesis: Real
    lookahead: int

    @property
    def delay(self) -> int:
        """Samples by which the overlap-add lags."""
        return len(self.synthesis) + (self.lookahead - 1) * self.config.hop


def windows_for(rate: int, latency_s: float) -> Windows:
    """The offline chain's window of 32 ms and its bins, with a hop of 8 ms or half the latency."""
    size, allowed = transform_for(rate).window, int(latency_s * rate + 1e-6)
    half = min(allowed, size) // 2
    hop = min(int(HOP_S * rate), half)
    rise, fall = (np.sin(np.pi / 2 * np.arange(length) / length) for length in (size - half, half))
    analysis = np.concatenate([rise, np.sqrt(1 - fall**2)])
    both = np.concatenate([fall**2, 1 - fall**2])  # a Hann window
    phase = np.arange(2 * half) % hop
    synthesis = both / np.bincount(phase, both)[phase] / np.maximum(analysis[-2 * half :], 1e-9)
    return Windows(Stft(rate, size, hop, size), analysis, synthesis, (allowed - 2 * half) // hop)
