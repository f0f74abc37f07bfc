"""The method `auto`: linear prediction removes most late reverberation, then a beamformer and a Wiener gain the rest.

WPE needs the power of the dry speech, which it normally takes from its own output. Here a short first filter serves
only to find the talkers, and the beam towards them supplies a much cleaner power to the second, as in the
convolutional beamformer of Nakatani and Kinoshita (2019). All constants were tuned on simulated rooms.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Complex
from .beamformer import fixed_mvdr, mvdr
from .coherence import reverberation_coherence
from .decay import tail_level
from .noise_floor import noise_matrix, noise_psd
from .observation import Observation
from .postfilter import wiener_gain
from .spectra import TINY, Power, Spectra, across_bins, analyse, mean_power, weighted_covariance
from .talkers import Talkers, find_talkers
from .wpe import predict_reverberation

PREDICTION_DELAY_S = 0.024
SPAN = 0.55  # of T60 is predicted from, with one microphone; M of them need 1 / sqrt(M) of that
LONGEST_T60_S = 1.0  # beyond it the span no longer grows
FIRST_SPAN = 0.45  # of the second filter's
SPAN_BY_FREQUENCY = ((3000.0, 5000.0, 8000.0, 12000.0), (1.0, 0.5, 0.5, 0.2))  # hertz, and the share of the span
FRAMES_PER_WEIGHT = 5  # with fewer, the filter starts to predict the speech itself
FIRST_FLOOR, SECOND_FLOOR = 1.5, 0.7  # of the speech power that weights the frames, in units of the noise PSD
LATE_WEIGHT = 1.7  # the fitted tail is a lower bound
NOISE_WEIGHT = 1.2
DRY_DB = (-24.0, -20.0)  # of the speech is predictable from its past: with no room, and in the driest of rooms
DRY_BAND_HZ = (200.0, 3500.0)


@dataclass(frozen=True)
class SoundField:
    """The talkers, and the coherence Γ (freq, mic, mic) of their reverberation."""

    talkers: Talkers
    coherence: Complex


def dereverberate(seen: Observation) -> tuple[Spectra, SoundField]:
    """The spectra (freq, mic, frame) less their predictable reverberation, and the sound field found on the way."""
    past = _past(seen)
    drier = _first_pass(seen, past)
    field = find_field(seen, drier)
    beam = mean_power(fixed_mvdr(drier, field.talkers, field.coherence)[:, None].copy())
    del drier
    return _subtract_prediction(seen, past, np.maximum(across_bins(beam, 1), SECOND_FLOOR * seen.noise), 1.0), field


def wetness(seen: Observation, drier: Spectra | None = None) -> float:
    """0 for dry speech and 1 for speech in a room, by how much of it WPE could predict and left out of `drier`.

    Dry speech is slightly predictable too, but removing that only harms it. Much noise counts as a room.
    """
    if drier is None:
        drier = _subtract_prediction(seen, _past(seen), across_bins(seen.power, 1), 1.0)
    band = slice(*np.searchsorted(seen.config.freqs, DRY_BAND_HZ))
    removed = mean_power(seen.spectra[band] - drier[band]).mean(axis=1) + seen.noise[band, 0] / 10
    return float(np.interp(10 * np.log10(removed / seen.power[band].mean(axis=1)).mean(), DRY_DB, (0, 1)))


def survey(seen: Observation) -> SoundField:
    """The sound field alone, for filters that work on the microphone signals themselves."""
    return find_field(seen, _first_pass(seen, _past(seen)))


def find_field(seen: Observation, drier: Spectra) -> SoundField:
    """Find the talkers in `drier` (freq, mic, frame), and Γ in what it lacks of the observed spectra."""
    removed = seen.spectra[..., ::3] - drier[..., ::3]  # neighbouring frames say much the same
    sample = weighted_covariance(removed, 1 / (mean_power(removed) + seen.noise))
    return SoundField(
        find_talkers(drier, seen.power, seen.onsets, seen.config),
        reverberation_coherence(sample, seen.config.freqs, seen.positions),
    )


def suppress(seen: Observation, drier: Spectra, field: SoundField) -> Spectra:
    """(freq, frame) direct sound at microphone 0: the Wiener filter of Braun et al. (2018), Eq. (8), on `drier`."""
    if (wet := wetness(seen, drier)) < 1:
        drier = seen.spectra + wet * (drier - seen.spectra)
    power = mean_power(drier)
    level = tail_level(seen.tail, seen.noise, power, noise_psd(power, seen.quiet), seen.config)
    late = wet * LATE_WEIGHT * level * seen.tail
    beam, reverberation, noise = mvdr(drier, field.talkers, field.coherence, noise_matrix(drier, seen.quiet), late)
    return beam * wiener_gain(mean_power(beam[:, None]), reverberation + NOISE_WEIGHT * noise + TINY, seen.config)


def _past(seen: Observation) -> Spectra:
    return analyse(seen.signal, seen.config, seen.frames, delay=round(PREDICTION_DELAY_S * seen.config.rate))


def _first_pass(seen: Observation, past: Spectra) -> Spectra:
    variance = np.maximum(across_bins(seen.power, 1), FIRST_FLOOR * seen.noise)
    return _subtract_prediction(seen, past, variance, FIRST_SPAN)


def _subtract_prediction(seen: Observation, past: Spectra, variance: Power, share: float) -> Spectra:
    """One WPE step for a dry speech power `variance` (freq, frame), with that `share` of the full filter length."""
    _, mics, frames = past.shape
    span_s = share * SPAN * min(seen.t60, LONGEST_T60_S) / np.sqrt(mics)
    taps = np.rint(span_s / seen.config.hop_s * np.interp(seen.config.freqs, *SPAN_BY_FREQUENCY)).astype(int)
    taps = np.minimum(np.maximum(taps, 1), frames // (FRAMES_PER_WEIGHT * mics))
    predicted = predict_reverberation(seen.spectra, past, variance, taps)
    # The prediction is made from noisy frames. Where it is little more than their noise, subtracting it adds noise.
    strength = across_bins(mean_power(predicted), 1)
    predicted *= (strength / (strength + noise_psd(strength, seen.quiet)))[:, None]
    return np.subtract(seen.spectra, predicted, out=predicted)
