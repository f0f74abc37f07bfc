"""An MVDR beamformer, Braun et al. (2018), Eq. (8), that follows the talker's onsets and the interference."""

import numpy as np
from numpy.typing import NDArray

from ...algorithms._fast.jit import kernel
from ...algorithms.arrays import Real
from ...algorithms.field import delay_steering
from ...algorithms.transform import Stft
from ..offline.settings import DEFAULTS as OFFLINE
from ..offline.spectra import Power, Spectra
from ..offline.talkers import cross_correlation, microphone_gains
from .settings import StreamSettings

FAINT = np.float32(1e-20)  # keeps sums that only fade from turning subnormal, which is slow


class OnlineBeamformer:
    """Its weights (2, mic, freq) are the conjugates of the MVDR's and of delay-and-sum's, for the first microphone."""

    def __init__(self, mics: int, config: Stft, settings: StreamSettings) -> None:
        self._config, self._settings, bins = config, settings, len(config.freqs)
        self._onsets, self._interference = np.zeros((2, mics, mics, bins), np.complex64)
        self._inverse = np.tile(np.eye(mics, dtype=np.complex64), (bins, 1, 1))
        self._period = round(settings.steering_round_s / config.hop_s)
        self._bands = np.array_split(np.arange(bins), 2 * round(settings.inverse_round_s / settings.steering_round_s))
        self._freqs = config.freqs[config.freqs <= OFFLINE.locating_hz]
        self._first = np.eye(mics, 1, dtype=np.float32)
        self._place: Real | None = None  # the last delays that were sure
        self.weights = np.tile(self._first.astype(np.complex64), (2, 1, bins))
        self._frames = 0

    def learn(self, dereverberated: Spectra, removed: Spectra, onsets: Power, pauses: Power, late: Power) -> bool:
        """Take a frame (mic, freq) of what WPE left and removed, with weights (freq,). True if the talker has moved."""
        if len(dereverberated) == 1:
            return False
        settings, hop_s = self._settings, self._config.hop_s
        _accumulate(self._onsets, dereverberated, onsets, 1 - hop_s / settings.steering_memory_s)
        _accumulate(self._interference, dereverberated, pauses, 1 - hop_s / settings.interference_memory_s)
        _accumulate(self._interference, removed, late, 1.0)
        self._frames += 1
        rounds, turn = divmod(self._frames, self._period)  # the slow work is spread over different frames
        if turn in (1, 2):
            self._invert(self._bands[(2 * rounds + turn) % len(self._bands)])
        return turn == 0 and self._steer()

    def _invert(self, band: NDArray[np.int_]) -> None:
        matrix = self._interference[..., band].transpose(2, 0, 1)
        mics, age_s = matrix.shape[1], self._frames * self._config.hop_s
        share = self._settings.loading + (self._settings.young_s * mics / age_s) ** 2
        loading = share * matrix.trace(axis1=1, axis2=2).real / mics + 1e-6
        self._inverse[band] = np.linalg.inv(matrix + loading[:, None, None] * np.eye(mics))

    def _steer(self) -> bool:
        delays, signs, trust = self._locate()
        gains = microphone_gains(np.einsum("mmk->km", self._onsets).real, self._config, OFFLINE)
        steering = (signs * gains * delay_steering(delays, self._config.freqs)).astype(np.complex64)
        weights = np.array([(self._inverse @ steering[..., None])[..., 0], steering]).conj()
        weights *= trust / np.einsum("wkm,km->wk", weights, steering).real[..., None]
        self.weights[:] = weights.swapaxes(1, 2) + (1 - trust) * self._first
        if trust < 1:
            return False
        last, self._place = self._place, delays
        return last is not None and bool(np.median(np.abs(delays - last)[1:]) > self._settings.moved_s)

    def _locate(self) -> tuple[Real, Real, float]:
        """Each microphone's delay and polarity (mic,), and how sure they are, from 0 to 1.

        Each is aligned with the first microphone, and then with the sum of the others, which is less reverberant.
        """
        config, settings, freqs, mics = self._config, self._settings, self._freqs, len(self._first)
        matrix = self._onsets[..., : len(freqs)].transpose(2, 0, 1)
        lags_s, correlation = cross_correlation(matrix[..., 0], config, OFFLINE)
        signs = np.where(-correlation.min(axis=1) > OFFLINE.inverted_ratio * correlation.max(axis=1), -1.0, 1.0)
        phases = signs * delay_steering(lags_s[(signs[:, None] * correlation).argmax(axis=1)], freqs)
        own = np.einsum("kmm->km", matrix).real
        others = (matrix @ phases.astype(np.complex64)[..., None])[..., 0] - own * phases
        if mics > 2:
            correlation = cross_correlation(others.astype(np.complex64), config, OFFLINE)[1]
        delays = lags_s[(signs[:, None] * correlation).argmax(axis=1)]
        needed = settings.sure_onsets * OFFLINE.hop_s / config.hop_s + settings.sure_share * own.sum() / mics
        fit = np.vdot(phases, others).real / (mics * (mics - 1))
        return delays - delays[0], signs, float(np.clip(fit / needed, 0, 1))


@kernel(fastmath=True)
def _accumulate(matrix: Spectra, spectrum: Spectra, weights: Power, memory: float) -> None:
    """Let (mic, mic, freq) fade, and add y yᴴ of a frame (mic, freq) under `weights` (freq,)."""
    kept = np.float32(memory)
    for i in range(len(spectrum)):
        for j in range(len(spectrum)):
            sums, left, right = matrix[i, j], spectrum[i], spectrum[j]
            for k in range(len(sums)):
                term, old, weight = left[k] * right[k].conjugate(), sums[k], weights[k]
                real = kept * old.real + weight * term.real + FAINT
                sums[k] = complex(real, kept * old.imag + weight * term.imag + FAINT)
