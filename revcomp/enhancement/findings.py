"""What the blocks of a recording have shown: its channels, room and noise."""

from collections import Counter

import numpy as np

from .offline.observation import Observation
from .offline.settings import Settings
from .removals import describe


class Findings:
    """A running summary of one recording.

    Attributes
    ----------
    channels : those that were used in any block
    peak : largest magnitude of the output
    removed : the start and end, in seconds, of each stretch of loud sound that was removed
    """

    def __init__(self, settings: Settings, method: str) -> None:
        self.channels: set[int] = set()
        self.peak = 0.0
        self.removed: list[tuple[float, float]] = []
        self._settings, self._method = settings, method
        self._blocks = 0
        self._remarks: Counter[str] = Counter()
        self._t60s: list[float] = []
        self._noise_energy = self._observed_energy = 0.0

    def add_block(self, remarks: list[str]) -> None:
        """Record a block that is not silent."""
        self._blocks += 1
        self._remarks.update(dict.fromkeys(remarks, 1))

    def add_track(self, observation: Observation, channels: list[int]) -> None:
        """Record one track of a block."""
        self.channels.update(channels)
        if np.isfinite(observation.measured_t60):
            self._t60s.append(observation.measured_t60)
        energy = observation.peak**2 * float(observation.power.sum())
        self._observed_energy += energy
        self._noise_energy += energy * observation.noise_share

    @property
    def remarks(self) -> list[str]:
        """What a user should know, such as a channel that was left out."""
        if not self._blocks:
            return ["every channel is silent, and so is the output"]
        remarks = [
            remark if count == self._blocks else f"in {count} of {self._blocks} blocks, {remark}"
            for remark, count in self._remarks.items()
        ]
        if self.removed:
            remarks.append(describe(self.removed, network=self._method in ("auto", "stream")))
        return remarks

    @property
    def t60(self) -> float:
        """Reverberation time in seconds, the median over the blocks; NaN if the signal showed too few decays."""
        return float(np.median(self._t60s)) if self._t60s else np.nan

    @property
    def t60_range(self) -> tuple[float, float]:
        """Seconds between which the room's T60 most likely lies. A voice's own fading passes for a small room."""
        low, high = self._settings.t60_spread
        return float(np.maximum(low * self.t60 - self._settings.voice_decay_s, 0)), high * self.t60

    @property
    def snr_db(self) -> float:
        """Reverberant speech over stationary noise; NaN if nothing rises above the noise."""
        speech = self._observed_energy - self._noise_energy
        return float(10 * np.log10(speech / self._noise_energy)) if speech > 0 else np.nan
