"""The direction of arrival that belongs to a steering vector."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ...algorithms.arrays import Complex, Real
from ...algorithms.field import SPEED_OF_SOUND
from ...algorithms.model import Model
from ..enhancer import positions_of

FLAT = 0.03  # an array has no extent along an axis on which it is this much smaller than on its longest


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedModel(Model):
    """A `Model` that also knows its array, and so the direction of its steering vector. `fit_model` returns one.

    The direction is computed from `steering` and `positions`, so it follows `dataclasses.replace` and `select`.

    Parameters
    ----------
    positions : (mic, 3), optional
        In metres. The other parameters are those of `Model`.
    """

    positions: Real | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.positions is not None:
            self.__setstate__({"positions": positions_of(self.n_mics, self.positions).copy()})

    @property
    def azimuth_deg(self) -> float | None:
        """Anticlockwise from the x axis, from -180 to 180; None without two distinct positions."""
        towards = self._towards()
        return None if towards is None else float(np.degrees(np.arctan2(towards[1], towards[0])))

    @property
    def elevation_deg(self) -> float | None:
        """Upwards from the horizontal plane; None without two distinct positions."""
        towards = self._towards()
        return None if towards is None else float(np.degrees(np.arctan2(towards[2], np.hypot(*towards[:2]))))

    def select(self, mics: ArrayLike) -> Self:
        """The model of a subset of the microphones, with their positions."""
        if self.positions is None:
            return super().select(mics)
        return replace(replace(self, positions=None).select(mics), positions=self.positions[np.asarray(mics)])

    def _towards(self) -> Real | None:
        heard = self.steering.any(axis=0)
        if self.positions is None or len(np.unique(self.positions[heard], axis=0)) < 2:
            return None
        return direction(self.positions[heard], delays_of(self.steering[:, heard], self.stft.freqs))[0]


def delays_of(steering: Complex, freqs: Real) -> Real:
    """(mic,) mean group delay in seconds of a steering vector (freq, mic)."""
    return -np.angle(np.sum(steering[:-1].conj() * steering[1:], axis=0)) / (2 * np.pi * freqs[1])


def direction(positions: Real, delays: Real) -> tuple[Real, float]:
    """The unit vector (3,) towards the plane wave that fits `delays` (mic,) best, and the RMS misfit in metres.

    The delays give its components along the axes on which the array (mic, 3) has an extent. What is missing to a
    length of one goes to the side that `_assumed_side` gives.
    """
    points, paths = positions - positions.mean(axis=0), SPEED_OF_SOUND * (delays.mean() - delays)
    inverse = np.linalg.pinv(points, rtol=FLAT)
    towards, unseen = inverse @ paths, np.eye(3) - inverse @ points
    if unseen.trace() > 0.5:
        towards += np.sqrt(max(1 - towards @ towards, 0)) * _assumed_side(unseen)
    towards /= np.linalg.norm(towards) or 1
    return towards, float(np.std(points @ towards - paths))


def _assumed_side(unseen: Real) -> Real:
    """A unit vector that the projection `unseen` (3, 3) keeps: towards +z, +y or +x, and horizontal for a line."""
    if unseen.trace() > 1.5 and unseen[2, 2] > FLAT:  # a line that is not vertical
        unseen = unseen - np.outer(unseen[2], unseen[2]) / unseen[2, 2]
    side = next(row for row in unseen[::-1] if row @ row > 0.1)
    return side / np.linalg.norm(side)
