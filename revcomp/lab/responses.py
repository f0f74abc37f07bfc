"""A multichannel impulse response, and what is read off it: direct sound, T60, DRR, steering and coherence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..algorithms.arrays import Complex, Real, as_signal
from ..algorithms.decay import LATE_ONSET_S as LATE_ONSET_S
from ..algorithms.faults import faint
from ..algorithms.field import as_positions, delay_steering, diffuse_coherence, psd_matrix
from ..algorithms.transform import Stft, stft
from .arrivals import ONSET_LEVEL as ONSET_LEVEL
from .arrivals import find_arrivals as find_arrivals
from .arrivals import window

DIRECT_WINDOW_S = 0.0025  # each side of the peak; ours
DIFFUSE_ONSET_S = 0.05  # from here on, a response is taken to be diffuse
LEAD_IN_S = 0.005  # kept before the first arrival
NO_DIRECT_DB = 30.0  # a direct sound is absent if its share of the energy is this far under the best channel's


@dataclass(frozen=True, eq=False)
class Room:
    """One acoustic condition: a source and an array in a room. `analyse_response` makes it.

    Attributes
    ----------
    name : of the condition
    response : (mic, sample), with the lead-in cut; microphone 0 is the reference
    arrivals : (mic,), time of the direct sound in fractional samples
    t60 : seconds, as given to the estimators: the quoted value if there is one, else `measured_t60`
    positions : (mic, 3) in metres, if known
    group, distance : labels shared by the conditions of one room, and "near" or "far" where that applies
    free_field : model the array by pure delays and Eq. (4), as the paper does; if false, by the response itself
    direct_window_s : half the width of the window that cuts out the direct sound
    gains : (mic, 1), the factors that have been applied to the microphones, if any
    left_out : the numbers of the file's dead channels, which `response` and `positions` lack
    """

    name: str
    response: Real
    rate: int
    arrivals: Real
    t60: float
    measured_t60: float
    positions: Real | None
    group: str
    distance: str = ""
    free_field: bool = True
    direct_window_s: float = DIRECT_WINDOW_S
    gains: Real | None = None
    left_out: tuple[int, ...] = ()

    @property
    def n_channels(self) -> int:
        """The number of microphones with the dead ones."""
        return len(self.response) + len(self.left_out)

    @property
    def direct(self) -> Real:
        """(mic, sample) direct path: the response under a window that is flat over its middle half."""
        return self.response * window(self.response.shape[1], self.arrivals, self.direct_window_s * self.rate)

    @property
    def hears_direct(self) -> NDArray[np.bool_]:
        """(mic,) false for a microphone that the direct sound misses, such as a figure of eight that faces aside."""
        share = np.sum(self.direct**2, axis=1) / np.sum(self.response**2, axis=1)
        return share > share.max() * 10 ** (-NO_DIRECT_DB / 10)

    def late(self, onset_s: float = LATE_ONSET_S) -> Real:
        """(mic, sample) the response from `onset_s` after the direct sound on."""
        return self.response * (np.arange(self.response.shape[1]) >= self.arrivals[:, None] + onset_s * self.rate)

    def early_to_late_db(self, onset_s: float) -> float:
        """Energy before `onset_s` after the direct sound over the energy from then on, all microphones together."""
        late = np.sum(self.late(onset_s) ** 2)
        return float(10 * np.log10(np.sum(self.response**2) / late - 1))

    @property
    def drr_db(self) -> float:
        """Direct-to-reverberant ratio, with everything before the paper's late onset counted as direct."""
        return self.early_to_late_db(LATE_ONSET_S)

    def steering(self, config: Stft) -> Complex:
        """(freq, mic) a(k) of Eq. (1): pure delays, or the relative transfer functions of the direct path."""
        if self.free_field:
            return delay_steering((self.arrivals - self.arrivals[0]) / self.rate, config.freqs)
        direct = self.direct[:, : int(self.arrivals.max() + self.direct_window_s * self.rate) + 2]
        transfer = delay_steering(np.arange(direct.shape[1]) / self.rate, config.freqs) @ direct.T
        power = np.abs(transfer[:, :1]) ** 2
        relative = transfer * transfer[:, :1].conj() / (power + 1e-6 * power.max())
        relative[:, 0] = 1
        return relative

    def coherence(self, config: Stft) -> Complex | Real:
        """(freq, mic, mic) Γ(k): Eq. (4), or the PSD matrix of the late response scaled to a mean diagonal of one."""
        if self.free_field and self.positions is not None:
            return diffuse_coherence(self.positions, config.freqs)
        matrix = psd_matrix(stft(self.late(), config))
        return matrix / np.einsum("kmm->k", matrix).real[:, None, None] * len(self.response)

    def select(self, mics: ArrayLike) -> Self:
        """The condition as these microphones hear it, the first of them being the reference."""
        index = np.asarray(mics)
        positions = None if self.positions is None else self.positions[index]
        gains = None if self.gains is None else self.gains[index]
        return replace(
            self, response=self.response[index], arrivals=self.arrivals[index], positions=positions, gains=gains
        )

    def equalised(self) -> Self:
        """With gains that give the direct sound one level at all microphones, as a steering of pure delays assumes."""
        level = np.linalg.norm(self.direct, axis=1, keepdims=True)
        return self.with_gains(level[0] / level)

    def with_gains(self, gains: Real) -> Self:
        """With each microphone scaled by `gains` (mic, 1)."""
        return replace(self, response=self.response * gains, gains=gains if self.gains is None else gains * self.gains)

    def as_recorded(self) -> Self:
        """With the gains that the microphones had."""
        return self if self.gains is None else replace(self, response=self.response / self.gains, gains=None)


def calibrated(conditions: Sequence[Room]) -> list[Room]:
    """Conditions of one array in one room, with one gain for each microphone, which equalises their late tails.

    A diffuse field has the same power everywhere, so what differs there is the microphones. The direct sound is a
    poor measure of them: its level also depends on where the talker stands.
    """
    power = np.array([np.sum(room.late(DIFFUSE_ONSET_S) ** 2, axis=1, keepdims=True) for room in conditions])
    power = np.mean(power / power.mean(axis=1, keepdims=True), axis=0)
    return [room.with_gains(np.sqrt(power[0] / power)) for room in conditions]


def analyse_response(
    name: str,
    response: ArrayLike,
    rate: int,
    positions: ArrayLike | None = None,
    *,
    t60: float | None = None,
    arrivals: Real | None = None,
) -> Room:
    """Find the direct sound and the decay in a response (mic, sample).

    `t60` is a quoted value, if any. `arrivals` (mic,) are the times of the direct sound in samples, if they are known.
    """
    samples = as_signal(response)
    if (silent := ~samples.any(axis=1) | faint(samples.var(axis=1))).any():
        raise ValueError(f"{name}: channel {silent.argmax()} of the response is silent, or 30 dB under the others")
    points = None if positions is None else as_positions(positions)
    if points is not None and len(points) != len(samples):
        raise ValueError(f"{name} has {len(samples)} channels, but the array has {len(points)} microphones")
    arrivals = find_arrivals(samples, rate, points) if arrivals is None else arrivals
    start = int(arrivals.min() - LEAD_IN_S * rate)
    samples = np.pad(samples, ((0, 0), (max(-start, 0), 0)))[:, max(start, 0) :]
    arrivals = arrivals - start
    measured = decay_time(samples[:, int(arrivals.max() + LATE_ONSET_S * rate) :], rate)
    if np.isnan(measured):
        raise ValueError(
            f"{name} does not look like a room response: no decay stands out of the noise after its direct sound"
        )
    return Room(name, samples, rate, arrivals, t60 or measured, measured, points, name, free_field=points is not None)


def decay_time(tail: Real, rate: int) -> float:
    """T60 in seconds from a line through the first 30 dB of the backward-integrated energy of (mic, sample).

    The noise floor is taken from the last tenth and subtracted. NaN if the tail falls by less than 15 dB.
    """
    step = round(0.002 * rate)
    energy = np.trim_zeros(np.sum(tail**2, axis=0), "b")
    if len(energy) < 10 * step:
        return np.nan
    energy = energy[: len(energy) // step * step].reshape(-1, step).mean(axis=1)
    floor = energy[-len(energy) // 10 :].mean()
    range_db = 10 * np.log10(energy[:10].mean() / floor)
    if range_db < 15:
        return np.nan
    end = np.argmax(np.convolve(energy, np.ones(10) / 10)[9:] < 2 * floor)
    remaining = np.cumsum(np.maximum(energy[:end] - floor, 0)[::-1])[::-1]
    fitted = remaining[remaining > remaining[0] * 10 ** (-min(30, range_db - 10) / 10)]
    if len(fitted) < 3:
        return np.nan
    return float(-60 / np.polyfit(np.arange(len(fitted)) * step / rate, 10 * np.log10(fitted), 1)[0])
