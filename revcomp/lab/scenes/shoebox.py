"""Random rectangular rooms and arrays, simulated in milliseconds. The model and its ranges are ours."""

from itertools import product

import numpy as np

from ...algorithms.arrays import Real
from ...algorithms.field import SPEED_OF_SOUND, circular_array, diffuse_coherence
from ..noise import impose_coherence
from .colour import FREQS, RATE, filtered

IMAGES = np.array([index for index in product(range(-3, 4), repeat=3) if np.abs(index).sum() <= 3])
ORDERS = np.abs(IMAGES).sum(axis=1)
LEAD_IN = 16  # samples before the first arrival


def random_array(rng: np.random.Generator, count: int) -> Real:
    """(mic, 3) a circle or a part of one, a line, or scattered microphones."""
    shape = rng.choice(["circle", "line", "scattered"], p=[0.5, 0.35, 0.15])
    if shape == "circle":
        return circular_array(max(count, int(rng.choice([2, 4, 8]))), rng.uniform(0.03, 0.13))[:count]
    if shape == "line":
        return np.outer(np.arange(count), [rng.uniform(0.02, 0.09 if count > 2 else 0.22), 0, 0])
    return rng.normal(0, rng.uniform(0.02, 0.15), (count, 3))


class Shoebox:
    """A room with an array (mic, 3): images up to the third order, then a diffuse tail with a T60 for each band."""

    def __init__(self, rng: np.random.Generator, positions: Real, t60: float) -> None:
        self.rng, self.t60 = rng, t60
        points = positions - positions.mean(axis=0)
        self.size = np.maximum(rng.uniform([3.5, 3, 2.4], [7, 6, 3.2]) * (0.85 + 0.7 * t60), 4 * np.abs(points).max(0))
        self.mics = points + self.size * rng.uniform([0.3, 0.3, 0.3], [0.7, 0.7, 0.5])
        self._coherence = diffuse_coherence(self.mics, FREQS)

    def response(self) -> tuple[Real, Real, Real]:
        """From a random position: the direct path and the reflections, both (mic, tap), and the arrivals (mic,)."""
        rng, size = self.rng, self.size
        towards = rng.normal(0, [1, 1, 0.15])
        offset = towards / np.linalg.norm(towards) * np.exp(rng.uniform(np.log(0.4), np.log(3.0)))
        source = np.clip(self.mics.mean(axis=0) + offset, 0.3, size - 0.3)
        images = IMAGES * size + np.where(IMAGES % 2, size - source, source)
        distances = np.linalg.norm(images - self.mics[:, None], axis=2).clip(0.15)  # (mic, image)
        nearest = distances[:, ORDERS == 0]
        delays = (distances - nearest.min()) / SPEED_OF_SOUND * RATE + LEAD_IN
        taps = max(round(self.t60 * RATE), round(delays.max()) + 2 * LEAD_IN)
        volume, surface = size.prod(), 2 * size @ np.roll(size, 1)
        reflection = np.exp(-0.0805 * volume / (surface * self.t60))  # Eyring's formula
        heights = reflection**ORDERS * (ORDERS > 0) * rng.uniform(0.4, 1.2, len(ORDERS)) / distances
        tail = self._tail(taps, nearest[0, 0] / SPEED_OF_SOUND) * np.sqrt(4 * np.pi * SPEED_OF_SOUND / (volume * RATE))
        directivity = 10 ** (-np.interp(FREQS, [200, 2000, 8000], np.cumsum(rng.uniform([-1, 0, 0], [5, 5, 4]))) / 20)
        direct = _pulses(delays[:, ORDERS == 0], 1 / nearest, taps)
        return direct, filtered(_pulses(delays, heights, taps) + tail, directivity), delays[:, ORDERS == 0][:, 0]

    def diffuse(self, noise: Real) -> Real:
        """Independent channels (mic, sample) as a diffuse field at the array."""
        return impose_coherence(noise, self._coherence) if len(noise) > 1 else noise

    def _tail(self, taps: int, flight_s: float) -> Real:
        """(mic, tap) noise that has decayed from unit power since the source emitted, faster at the top."""
        rng, white = self.rng, self.diffuse(self.rng.standard_normal((len(self.mics), taps)))
        time = np.maximum((np.arange(taps) - LEAD_IN) / RATE + flight_s, 0)
        fall, tail = rng.uniform(0, 0.5), np.zeros(white.shape)
        for band, share in enumerate((rng.uniform(0.85, 1.3), 1, 1 - fall / 2, 1 - fall)):
            weight = np.interp(FREQS, [150, 700, 3000, 7000], np.eye(4)[band])
            tail += filtered(white, weight) * 10 ** (-3 * time / (share * self.t60))
        return tail * np.clip((np.arange(taps) - 40) / (rng.uniform(0.01, 0.05) * RATE), 0, 1)


def _pulses(delays: Real, heights: Real, taps: int) -> Real:
    """(mic, tap) band-limited pulses at fractional `delays` (mic, pulse)."""
    indices = delays.round().astype(int)[..., None] + np.arange(1 - LEAD_IN, LEAD_IN)
    offsets = indices - delays[..., None]
    values = heights[..., None] * np.sinc(offsets) * np.cos(np.pi * offsets / (2 * LEAD_IN)) ** 2
    return np.array([np.bincount(at.ravel(), value.ravel(), taps) for at, value in zip(indices, values, strict=True)])
