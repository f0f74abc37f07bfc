"""Detection of a mute, which may leave dither or a DC offset in place of exact zeros.

Nothing must be learnt from a mute, or the room's noise would pass for speech when it returns. No rule here depends on
the level. A mute is white, and it either spans only the last bit or lies far under the noise of the room.
"""

from enum import Enum, auto

import numpy as np

from ...algorithms._fast.jit import kernel
from ...algorithms.arrays import Real
from ...algorithms.transform import Stft
from ..offline.spectra import Mask
from .settings import StreamSettings

SILENCE = 1e-24  # a frame's energy
LAST_BIT = 2.5  # quantisation steps between the least and the largest sample: ±1, with a margin for rounding
SELDOM = 0.25  # RMS, in quantisation steps
EDGE_FRAMES = 4  # the floor ignores so many of the faintest frames, which may be partly muted


class Verdict(Enum):
    """What a frame holds."""

    SOUND = auto()
    SILENCE = auto()  # zeros, a constant, or the last bit
    FAINT = auto()  # a mute or a room that has become quiet; only the next sound can tell
    QUIETER = auto()  # sound without the former noise, so the faint frames before it were the room
    FIRST_SOUND = auto()  # the stream has been muted since its start


class Mutes:
    """Call `judge` for each frame.

    Attributes
    ----------
    undecided : whether there have been faint frames that the sound has not yet explained
    """

    def __init__(self, mics: int, config: Stft, settings: StreamSettings) -> None:
        self._settings, self._hop_s = settings, config.hop_s
        self._history = np.zeros((round(settings.floor_memory_s / config.hop_s), mics))  # a ring of energies
        self._fade = round(settings.fade_s / config.hop_s)
        self._partial = config.window // config.hop  # the first frames begin with zeros
        self._drop, self._steady, self._jump, self._apart = (
            10 ** (db / 10) for db in (settings.drop_db, settings.steady_db, settings.jump_db, settings.apart_db)
        )
        self._frames = self._sounding = 0
        self._starting, self._began_silent, self.undecided = True, False, False
        self._floor = 0.0  # before the faint frames
        self._mean, self._count, self._since = 0.0, 0, 0  # of the faint frames: energy, number, and frames after them
        self._last_suspect = np.full(mics, -1)  # the frame in which each channel last seemed muted

    def judge(self, frame: Real, centre: Real, energy: Real) -> Verdict:
        """Take a frame (mic, sample) with its mean and energy (mic,). A channel muted alone has its energy zeroed."""
        self._frames += 1
        textures = _textures(frame, energy, self._settings.white_correlation)
        total, constant, last_bit, white, apart = _survey(centre, energy, textures, self._apart)
        if self._starting and self._frames >= self._partial and self._ends_muted_start(total, last_bit, white):
            self._sounding = 0
            return Verdict.FIRST_SOUND
        if constant:
            return Verdict.SILENCE
        if white and self._is_faint(total, last_bit):
            self._add_faint(total)
            return Verdict.FAINT
        if last_bit:
            return Verdict.SILENCE
        self._history[self._sounding % len(self._history)] = energy
        self._sounding += 1
        if apart:
            self._zero_muted_channels(energy, *textures)
        return self._after_faint(total) if self.undecided else Verdict.SOUND

    def _ends_muted_start(self, total: float, last_bit: bool, white: bool) -> bool:
        """No floor is known at the start, so steady white noise proves to be a mute only by an abrupt, large jump."""
        if last_bit and not self._began_silent and total * self._steady < self._mean:
            self._starting = False  # the white noise was sound, since a mute lies under it
            return False
        self._began_silent |= last_bit
        if last_bit or (white and (not self._count or total < self._steady * self._mean)):
            self._add_faint(total)
            return False
        self._since += 1
        ends = self._began_silent or (self._count > 0 and total > self._jump * self._mean)
        self._starting = not ends and self._count > 0 and self._since * self._hop_s < self._settings.jump_s
        return ends

    def _is_faint(self, total: float, last_bit: bool) -> bool:
        """Whether a white frame has just dropped far under the floor, or is as faint as those that have."""
        if self.undecided:
            return last_bit or total < self._steady * self._mean
        earlier = self._history[(self._sounding - self._fade) % len(self._history)].sum()
        if total * self._drop < earlier and total * self._drop < (floor := self._floors().sum()):
            self._starting, self.undecided, self._floor, self._count = False, True, floor, 0
        return self.undecided

    def _after_faint(self, total: float) -> Verdict:
        """The end of a mute brings back the former floor, at the latest after a fade."""
        self._since += 1
        returned = total * self._steady > self._floor
        self.undecided = not returned and self._since <= self._fade
        if returned or self.undecided or self._count * self._hop_s < self._settings.quieter_s:
            return Verdict.SOUND
        self._sounding = 0
        return Verdict.QUIETER

    def _add_faint(self, total: float) -> None:
        self._count, self._since = self._count + 1, 0
        self._mean += (total - self._mean) / self._count

    def _floors(self) -> Real:
        """(mic,) about the least energy of the recent sound, before any fade; zero until enough has been heard."""
        frames = np.arange(max(self._sounding - len(self._history), 0), self._sounding - self._fade)
        if len(frames) * self._hop_s < self._settings.floor_known_s:
            return np.zeros(self._history.shape[1])
        return np.partition(self._history[frames % len(self._history)], EDGE_FRAMES, axis=0)[EDGE_FRAMES]

    def _zero_muted_channels(self, energy: Real, white: Mask, last_bit: Mask) -> None:
        """It takes two frames in a row, since a frame at the edge of a common mute holds a few samples only."""
        suspect = white & (energy * self._apart < energy.max())
        if (suspect & ~last_bit).any():
            suspect &= last_bit | (energy * self._drop < self._floors())
        energy[suspect & (self._last_suspect == self._frames - 1)] = 0
        self._last_suspect[suspect] = self._frames


@kernel(fastmath=True)
def _survey(centre: Real, energy: Real, textures: Mask, apart: float) -> tuple[float, bool, bool, bool, bool]:
    """A frame's energy, and four tests of it.

    They are: all channels are constant; at most their last bits move; most of the energy is in white channels; and a
    white channel is `apart` times fainter than the loudest.
    """
    white, last_bit = textures[0], textures[1]
    least, loudest, total = SILENCE + 1e-20 * (centre**2).sum(), energy.max(), energy.sum()
    all_last_bit, white_energy, far_below = True, 0.0, False
    for m in range(len(energy)):
        all_last_bit &= energy[m] < least or last_bit[m]
        white_energy += white[m] * energy[m]
        far_below |= white[m] and energy[m] * apart < loudest
    return total, loudest < least, all_last_bit, white_energy > total / 2, far_below


@kernel(fastmath=True)
def _textures(frame: Real, energy: Real, correlation: float) -> Mask:
    """(2, mic) whether neighbouring samples have less than that correlation, and whether only the last bit moves.

    The last bit is white, or moves too seldom to tell. A square wave is neither.
    """
    textures = np.ones((2, len(frame)), np.bool_)
    white, last_bit = textures[0], textures[1]
    for m in range(len(frame)):
        samples, changes = frame[m], 0.0
        for n in range(len(samples) - 1):
            changes += (samples[n + 1] - samples[n]) ** 2
        white[m] = changes > 2 * (1 - correlation) * energy[m]
        lowest, highest, step = samples[0], samples[0], 1e300
        for n in range(1, len(samples)):
            if samples[n] != samples[n - 1]:
                lowest, highest = min(lowest, samples[n]), max(highest, samples[n])
                step = min(step, abs(samples[n] - samples[n - 1]))
                if highest - lowest > LAST_BIT * step:
                    last_bit[m] = False
                    break
        last_bit[m] &= white[m] or np.sqrt(energy[m] / len(samples)) < SELDOM * step
        white[m] |= last_bit[m] and energy[m] > 0
    return textures
