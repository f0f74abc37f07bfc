"""What the blocks of a recording have shown: its channels, room and noise, and the gain that its output needs."""

from collections import Counter

import numpy as np

from ..algorithms.arrays import Real
from .offline.observation import Observation
from .offline.settings import Settings


def speech_gain(reference: Real, output: Real, noise_share: float, limit: float) -> float:
    """The factor that gives an `output` (..., sample) the energy of the speech in its noisy `reference`."""
    return _restoring_gain(_energy(reference), _energy(output), noise_share, limit)


def _energy(signal: Real) -> float:
    return float(np.vdot(signal, signal))


def _restoring_gain(input_energy: float, output_energy: float, noise_share: float, limit: float) -> float:
    if output_energy == 0:
        return 1.0
    same_energy = np.sqrt(input_energy / output_energy)
    return float(min(max(min(same_energy * np.sqrt(1 - noise_share), limit), 1.0), same_energy))


class Findings:
    """A running summary of one recording.

    Attributes
    ----------
    channels : those that were used in any block
    peak : largest magnitude of the output, before `gain`
    """

    def __init__(self, settings: Settings) -> None:
        self.channels: set[int] = set()
        self.peak = 0.0
        self._held_gain = 0.0
        self._settings = settings
        self._blocks = self._tracks = 0
        self._remarks: Counter[str] = Counter()
        self._t60s: list[float] = []
        self._input_peak = self._input_energy = self._output_energy = self._noise_energy = self._observed_energy = 0.0

    def add_block(self, remarks: list[str]) -> None:
        """Close the record of a block, unless it was silent."""
        self._blocks += self._tracks > 0
        self._tracks = 0
        self._remarks.update(dict.fromkeys(remarks, 1))

    def add_track(self, observation: Observation, channels: list[int]) -> None:
        """Record one track of the present block."""
        self._tracks += 1
        self.channels.update(channels)
        if np.isfinite(observation.measured_t60):
            self._t60s.append(observation.measured_t60)
        energy = observation.peak**2 * float(observation.power.sum())
        self._observed_energy += energy
        self._noise_energy += energy * observation.noise_share

    def add_samples(self, reference: Real, output: Real) -> None:
        """Record a finished stretch (..., sample) of the reference and of the output."""
        self._input_peak = max(self._input_peak, float(np.abs(reference).max()))
        self.peak = max(self.peak, float(np.abs(output).max()))
        self._input_energy += _energy(reference)
        self._output_energy += _energy(output)

    def hold_gain(self) -> None:
        """Let `gain` stay what it is now, so that a channel which is left alone can allow for it."""
        self._held_gain = self.gain

    @property
    def remarks(self) -> list[str]:
        """What a user should know, such as a channel that was left out."""
        if not self._blocks:
            return ["every channel is silent, and so is the output"]
        return [
            remark if count == self._blocks else f"in {count} of {self._blocks} blocks, {remark}"
            for remark, count in self._remarks.items()
        ]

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

    @property
    def gain(self) -> float:
        """The one factor that brings the output back to the level of the input's speech.

        The direct sound of a distant talker is much weaker than the recording. The factor lifts no peak above the
        input's, and it is below one only if the output would otherwise hold more energy than the input.
        """
        if self._held_gain:
            return self._held_gain
        if self._output_energy == 0 or self._observed_energy == 0:
            return 1.0
        limit = min(self._input_peak / self.peak, self._settings.max_gain)
        noise_share = self._noise_energy / self._observed_energy
        return _restoring_gain(self._input_energy, self._output_energy, noise_share, limit)
