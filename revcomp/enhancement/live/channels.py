"""Which microphones work, decided frame by frame."""

import numpy as np

from ...algorithms.arrays import Real
from .settings import StreamSettings


class LiveChannels:
    """A channel is left out the moment it is muted, or when its peaks are faint. It returns once it is loud."""

    def __init__(self, mics: int, hop_s: float, settings: StreamSettings) -> None:
        self._memory = 1 - hop_s / settings.level_memory_s
        self._muted, self._dead, self._alive = (
            10 ** (-db / 10) for db in (settings.muted_db, settings.dead_db, settings.alive_db)
        )
        self._rise = 10 ** (settings.lone_rise_db_per_s / 10 * hop_s)
        self._level = np.zeros(mics)
        self._live = np.ones(mics, bool)

    def update(self, energy: Real) -> list[int]:
        """The channels to use, given the `energy` (mic,) of a frame that is not silent."""
        second = np.sort(energy)[-min(len(energy), 2)] or energy.max()
        heard = energy > self._muted * (second if len(energy) > 2 else energy.max())
        credible = np.maximum(second, self._rise * self._level)  # what one channel alone hears may be a knock
        self._level = heard * np.maximum(self._memory * self._level, np.minimum(energy, credible))
        self._live = self._level > np.where(self._live, self._dead, self._alive) * self._level.max()
        return np.flatnonzero(self._live).tolist()
