"""The live chain up to its Wiener gain, one frame at a time: WPE, the beamformer, and the PSDs that both need."""

import numpy as np

from ...algorithms._fast.jit import kernel
from ...algorithms._fast.wiener import decided_speech
from ...algorithms.field import decay_per_hop
from ...algorithms.transform import Stft
from ..offline.beamformer import Beam
from ..offline.spectra import Power, Spectra, around
from .beamformer import OnlineBeamformer
from .settings import StreamSettings
from .wpe import OnlineWpe

TINY = 1e-30  # a power that counts as nothing; a live signal cannot be scaled to a peak of one beforehand
BEAM, OBSERVED, LEFT = range(3)  # the rows of the powers: the beam's, and the microphones' before and after WPE


class Chain:
    """For one set of microphones. `mean` (freq, 1) is the beam's recent power."""

    def __init__(self, mics: int, config: Stft, settings: StreamSettings) -> None:
        self._settings, self._hop_s, bins = settings, config.hop_s, len(config.freqs)
        self._wpe, self._beamformer = OnlineWpe(mics, config, settings), OnlineBeamformer(mics, config, settings)
        self._minima = np.zeros((3, 2, bins), np.float32)
        self._speech, self._observed = np.zeros((2, 2, bins), np.float32)
        self._past = np.zeros((round(settings.tail_onset_s / config.hop_s), bins), np.float32)
        self._tail_decay, self._peak_decay = decay_per_hop([settings.tail_t60_s, settings.peak_t60_s], config.hop_s)
        self._loudest = [0.0, 0.0]  # of the beam, in the last span and in this one
        self.mean = np.zeros((bins, 1), np.float32)
        self._frames = 0

    def step(self, spectrum: Spectra) -> tuple[Beam, Power]:
        """The beam of a frame (mic, freq), and its Wiener gain; their arrays are (freq, 1)."""
        settings = self._settings
        self._frames += 1
        removed = self._wpe.predict(spectrum)
        dereverberated = spectrum - removed
        beams, powers = _beams(spectrum, dereverberated, self._beamformer.weights)
        noise = self._follow_levels(powers)

        earlier = self._past[self._frames % len(self._past)]
        late, gain = _wiener_gain(
            powers[BEAM], earlier, noise[BEAM], self._speech, self._tail_decay, settings.late_weight,
            1 - self._hop_s / settings.prior_memory_s, settings.gain_floor,
        )  # fmt: skip
        earlier[:] = powers[BEAM]

        variance, *weights = _weights(
            powers, noise[OBSERVED], gain, self._observed, self._hop_s / settings.onset_s, self._peak_decay
        )
        self._wpe.learn(variance)
        if self._beamformer.learn(dereverberated, removed, *weights):
            self._wpe.forget(settings.moved_memory)
        output, summed, taken = beams[..., None]
        _, before, after = powers[..., None]
        beam = Beam(output, late[:, None], noise[BEAM, :, None], summed, taken, after, before, len(spectrum))
        return beam, gain[:, None]

    def _follow_levels(self, powers: Power) -> Power:
        """Update `mean`, and return the noise PSDs (2, freq). All forget a former level within two spans."""
        settings, age_s = self._settings, self._frames * self._hop_s
        level, minimum, next_minimum = self._minima
        if age_s < 1.5 * settings.smoothing_s:  # the first frames are partly empty
            minimum[:] = next_minimum[:] = np.inf
        elif self._frames % round(settings.minimum_s / self._hop_s) == 0:
            minimum[:], next_minimum[:], self._loudest = next_minimum, level, [self._loudest[1], 0.0]
        _follow_minima(powers, self._minima, self._hop_s / min(settings.smoothing_s, age_s))
        self._loudest[1] = max(self._loudest[1], powers[BEAM].sum())
        self.mean += self._hop_s / min(settings.mean_memory_s, age_s) * (powers[BEAM, :, None] - self.mean)
        self.mean *= min(max(self._loudest) / self.mean.sum(), 1)
        return settings.minimum_bias * minimum


@kernel(fastmath=True)
def _beams(observed: Spectra, left: Spectra, weights: Spectra) -> tuple[Spectra, Power]:
    """(3, freq) each: the beam and the sums of what WPE left and removed; and the three powers."""
    mics, bins = observed.shape
    beams, powers = np.zeros((3, bins), np.complex64), np.full((3, bins), np.float32(TINY))
    share = np.float32(1 / mics)
    for m in range(mics):
        for k in range(bins):
            beams[0, k] += weights[0, m, k] * left[m, k]
            beams[1, k] += weights[1, m, k] * left[m, k]
            beams[2, k] += weights[1, m, k] * (observed[m, k] - left[m, k])
            powers[OBSERVED, k] += share * (observed[m, k].real ** 2 + observed[m, k].imag ** 2)
            powers[LEFT, k] += share * (left[m, k].real ** 2 + left[m, k].imag ** 2)
    for k in range(bins):
        powers[BEAM, k] += beams[0, k].real ** 2 + beams[0, k].imag ** 2
    return beams, powers


@kernel()
def _follow_minima(powers: Power, minima: Power, rate: float) -> None:
    """The smoothed level and its running minima, each (2, freq), after Cohen and Berdugo (2002)."""
    level, minimum, next_minimum = minima[0], minima[1], minima[2]
    for row in (BEAM, OBSERVED):
        power = powers[row]
        for k in range(len(power)):
            level[row, k] += rate * (around(power, k, 2) - level[row, k])
            minimum[row, k] = min(minimum[row, k], level[row, k])
            next_minimum[row, k] = min(next_minimum[row, k], level[row, k])


@kernel(fastmath=True)
def _wiener_gain(
    power: Power, earlier: Power, noise: Power, state: Power, decay: float, weight: float, prior: float, floor: float
) -> tuple[Power, Power]:
    """(freq,) each: the late PSD of Braun et al., Eq. (55), for a usual room, and the gain of their Eq. (8)."""
    tail, last_output = state[0], state[1]
    late, gain = np.empty_like(power), np.empty_like(power)
    for k in range(len(power)):
        tail[k] += (1 - decay) * (earlier[k] - tail[k])
        late[k] = weight * tail[k]
        speech = decided_speech(last_output[k], power[k], late[k] + noise[k], prior)
        gain[k] = max(speech / (speech + late[k] + noise[k]), floor)
        last_output[k] = gain[k] ** 2 * power[k]
    return late, gain


@kernel(fastmath=True)
def _weights(powers: Power, noise: Power, gain: Power, state: Power, rate: float, decay: float) -> Power:
    """(4, freq): WPE's variance, and how much the frame counts as an onset, as a pause, and as reverberation."""
    recent, peak, beam, result = state[0], state[1], powers[BEAM], np.empty((4, len(gain)), np.float32)
    for k in range(len(gain)):
        observed = powers[OBSERVED, k]
        peak[k] = max(decay * peak[k], observed)
        floor = max(noise[k], 1e-3 * peak[k])  # a sudden hush must not outweigh all that went before
        left = max(powers[LEFT, k], floor)
        result[0, k] = max(around(beam, k, 1), floor)
        result[1, k] = max(1 - (recent[k] + 2 * noise[k]) / observed, 0) ** 2 / left
        result[2, k] = (1 - gain[k]) ** 2 / left
        result[3, k] = 1 / max(observed, floor)
        recent[k] += rate * (observed - recent[k])
    return result
