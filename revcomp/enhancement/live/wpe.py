"""WPE from the past alone. Each frame does the work of a few bins, so that no frame takes long."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas

from ...algorithms._fast.jit import kernel
from ...algorithms.transform import Stft
from ..offline.spectra import Power, Spectra
from ..offline.wpe import prediction_filter
from .settings import StreamSettings


class OnlineWpe:
    """Call `predict` and then `learn` for each frame. The filter is that of `offline.wpe`, on moments that fade.

    Unlike that one it meets frames that it was not fitted to, so a ridge keeps it small until the evidence is in.
    """

    def __init__(self, mics: int, config: Stft, settings: StreamSettings) -> None:
        shares = np.interp(config.freqs, settings.span_at_hz, settings.span_shares) * settings.wpe
        self._taps = np.rint(settings.span_s / np.sqrt(mics) / settings.tap_s * shares).astype(int)  # (freq,)
        tap, bins = np.arange(self._taps.max()), np.flatnonzero(self._taps)
        self._reach = np.sum(self._taps > tap[:, None], axis=1)  # (tap,) so many bins have each tap
        self._lags = round(settings.prediction_delay_s / config.hop_s) + round(settings.tap_s / config.hop_s) * tap
        turns = round(settings.round_s / config.hop_s)
        self._turns = [bins[turn::turns] for turn in range(turns)]
        self._spectra = np.zeros((turns + self._lags.max(initial=0), mics, len(shares)), np.complex64)  # a ring
        self._scales = np.zeros((len(self._spectra), len(shares)), np.float32)
        self._moments = [np.zeros(2 * [mics * (self._taps[k] + 1)], np.complex64, "F") for k in bins]
        self._weights = np.zeros((len(tap) * mics, mics, len(bins)), np.complex64)
        by_bin, by_row = np.maximum(config.freqs[bins], 100) / 1000, np.repeat(settings.ridge_growth**tap, mics)
        self._ridge = (settings.ridge * (mics + 1) * np.outer(by_bin, by_row)).astype(np.float32)
        self._share = config.hop_s / settings.tap_s  # overlapping frames repeat their evidence
        self._memory = float(np.exp(-settings.round_s / settings.wpe_memory_s))
        self._kept = np.full(turns, self._memory)  # of each turn's moments, when it next comes
        self._now = -1

    def predict(self, spectrum: Spectra) -> Spectra:
        """The part of the next frame (mic, freq) that follows from the earlier ones."""
        self._now += 1
        self._spectra[self._now % len(self._spectra)] = spectrum
        return _predict(self._spectra, self._now, self._lags, self._reach, self._weights)

    def learn(self, variance: Power) -> None:
        """Take the dry speech's power (freq,) in that frame, and solve the filters of the bins whose turn it is."""
        self._scales[self._now % len(self._scales)] = 1 / np.sqrt(variance)
        mics, turns = self._spectra.shape[1], len(self._turns)
        turn = self._now % turns
        kept, self._kept[turn] = self._kept[turn], self._memory
        for k in self._turns[turn]:
            stack = _stack(self._spectra, self._scales, k, self._now, turns, self._lags[: self._taps[k]])
            moments = blas.cherk(self._share, stack.T, kept, self._moments[k], 2, overwrite_c=True)
            order = len(stack) - mics
            self._weights[:order, :, k] = prediction_filter(moments, mics, self._ridge[k, :order])

    def forget(self, share: float) -> None:
        """Keep only this share of what was learnt so far."""
        self._kept[:] = share


@kernel(fastmath=True)
def _predict(ring: Spectra, now: int, lags: NDArray[np.int_], reach: NDArray[np.int_], weights: Spectra) -> Spectra:
    length, mics, bins = ring.shape
    predicted = np.zeros((mics, bins), np.complex64)
    for tap in range(len(lags)):
        for source in range(mics):
            past = ring[(now - lags[tap]) % length, source]
            for m in range(mics):
                row, factors = predicted[m], weights[tap * mics + source, m]
                for k in range(reach[tap]):
                    row[k] += factors[k] * past[k]
    return predicted


@kernel(fastmath=True)
def _stack(ring: Spectra, scales: Power, k: int, now: int, frames: int, lags: NDArray[np.int_]) -> Spectra:
    """(row, frame) the rows of p and then those of y in bin k over the last frames, newest first, times their scale."""
    length, mics, _ = ring.shape
    history, factors = np.empty((mics, length), np.complex64), np.empty(length, np.float32)
    for age in range(length):
        slot = (now - age) % length
        factors[age] = scales[slot, k]
        for m in range(mics):
            history[m, age] = ring[slot, m, k]
    stack = np.empty(((len(lags) + 1) * mics, frames), np.complex64)
    for row in range(len(stack)):
        values = history[row % mics, lags[row // mics] if row // mics < len(lags) else 0 :]
        for n in range(frames):
            stack[row, n] = complex(values[n].real * factors[n], values[n].imag * factors[n])
    return stack
