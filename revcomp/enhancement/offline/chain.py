"""The method `auto`: linear prediction removes most late reverberation, then a beamformer and a post-filter the rest.

WPE needs the power of the dry speech, which it normally takes from its own output. Here a short first filter serves
only to find the talkers, and the beam towards them supplies a much cleaner power to the second, as in the
convolutional beamformer of Nakatani and Kinoshita (2019).
"""

from dataclasses import dataclass

import numpy as np

from ...algorithms.arrays import Complex
from .beamformer import Beam, delay_and_sum, fixed_mvdr, mvdr
from .coherence import reverberation_coherence
from .decay import tail_level
from .learnt import learnt_filter, softened
from .noise_floor import noise_matrix, noise_psd
from .observation import Observation
from .postfilter import wiener_gain
from .spectra import Power, Spectra, across_bins, analyse, mean_power, weighted_covariance
from .talkers import Talkers, find_talkers
from .wpe import predict_reverberation


@dataclass(frozen=True)
class SoundField:
    """The talkers, and the coherence Γ (freq, mic, mic) of their reverberation."""

    talkers: Talkers
    coherence: Complex


def dereverberate(observation: Observation) -> tuple[Spectra, SoundField]:
    """The spectra (freq, mic, frame) less their predictable reverberation, and the sound field found on the way."""
    settings, past = observation.settings, _past(observation)
    first = _first_pass(observation, past)
    field = find_field(observation, first)
    if not settings.wpe:
        return observation.spectra, field
    beam = mean_power(fixed_mvdr(first, field.talkers, field.coherence)[:, None].copy())
    del first
    variance = np.maximum(across_bins(beam, 1), settings.second_floor * observation.noise)
    return _subtract_prediction(observation, past, variance, settings.span), field


def survey(observation: Observation) -> SoundField:
    """The sound field alone, for filters that work on the microphone signals themselves."""
    return find_field(observation, _first_pass(observation, _past(observation)))


def find_field(observation: Observation, dereverberated: Spectra) -> SoundField:
    """Find the talkers in `dereverberated` (freq, mic, frame), and Γ in what it lacks of the observed spectra."""
    config, settings = observation.config, observation.settings
    removed = observation.spectra[..., ::3] - dereverberated[..., ::3]  # neighbouring frames say much the same
    sample = weighted_covariance(removed, 1 / (mean_power(removed) + observation.noise))
    return SoundField(
        find_talkers(dereverberated, observation.power, observation.onsets, config, settings),
        reverberation_coherence(sample, config.freqs, observation.positions, settings),
    )


def beamform(observation: Observation, dereverberated: Spectra, field: SoundField) -> Beam:
    """The MVDR beamformer of Braun et al. (2018), Eq. (8), on what WPE left."""
    settings, talkers, coherence = observation.settings, field.talkers, field.coherence
    wet = wetness(observation, dereverberated) if settings.spare_dry_speech and settings.wpe else 1.0
    if wet < 1:
        dereverberated = observation.spectra + wet * (dereverberated - observation.spectra)
    if not settings.beamformer:
        dereverberated, coherence = dereverberated[:, :1].copy(), coherence[:, :1, :1]
        talkers = Talkers(talkers.steering[..., :1], talkers.active)
    power = mean_power(dereverberated)
    late = settings.late_psd * wet * late_level(observation, power) * observation.tail
    noise = noise_matrix(dereverberated, observation.quiet, settings)
    output, reverberation_left, noise_left = mvdr(dereverberated, talkers, coherence, noise, late)
    mics = dereverberated.shape[1]
    summed = delay_and_sum(dereverberated, talkers)
    removed = delay_and_sum(observation.spectra[:, :mics], talkers) - summed
    return Beam(output, reverberation_left, noise_left, summed, removed, power, observation.power, mics)


def suppress(observation: Observation, dereverberated: Spectra, field: SoundField) -> Spectra:
    """(freq, frame) direct sound at microphone 0: the beamformer, and a post-filter."""
    settings, beam = observation.settings, beamform(observation, dereverberated, field)
    if not settings.post_filter:
        return beam.output
    gain = wiener_gain(beam, observation.config, settings)
    if not settings.learnt:
        return beam.output * gain
    duration_s = dereverberated.shape[2] * observation.config.hop_s
    share = settings.beam_share * float(np.interp(duration_s, settings.short_s, (settings.short_share_factor, 1)))
    return softened(learnt_filter(beam, gain, ~observation.muted), beam, share)


def late_level(observation: Observation, power: Power) -> Power:
    """(freq, 1) factor that makes the observation's `tail` the late PSD of a signal with that `power` (freq, frame)."""
    settings, noise = observation.settings, noise_psd(power, observation.quiet)
    return settings.late_weight * tail_level(
        observation.tail, observation.noise, power, noise, observation.config, settings
    )


def wetness(observation: Observation, dereverberated: Spectra | None = None) -> float:
    """0 for dry speech and 1 for speech in a room, by how much of it WPE could predict.

    Dry speech is slightly predictable too, but removing that only harms it. Much noise counts as a room.
    """
    settings, power = observation.settings, observation.power
    if dereverberated is None:
        dereverberated = _subtract_prediction(observation, _past(observation), across_bins(power, 1), settings.span)
    band = slice(*np.searchsorted(observation.config.freqs, settings.dry_band_hz))
    removed = (
        mean_power(observation.spectra[band] - dereverberated[band]).mean(axis=1) + observation.noise[band, 0] / 10
    )
    return float(np.interp(10 * np.log10(removed / power[band].mean(axis=1)).mean(), settings.dry_db, (0, 1)))


def _past(observation: Observation) -> Spectra:
    delay = round(observation.settings.prediction_delay_s * observation.config.rate)
    return analyse(observation.signal, observation.config, observation.frames, delay)


def _first_pass(observation: Observation, past: Spectra) -> Spectra:
    settings = observation.settings
    variance = np.maximum(across_bins(observation.power, 1), settings.first_floor * observation.noise)
    return _subtract_prediction(observation, past, variance, settings.first_span * settings.span)


def _subtract_prediction(observation: Observation, past: Spectra, variance: Power, span: float) -> Spectra:
    """One WPE step for a dry speech power `variance` (freq, frame), with a filter over that `span` of T60."""
    config, settings, (_, mics, frames) = observation.config, observation.settings, past.shape
    span_s = span * min(observation.t60, settings.longest_t60_s) / np.sqrt(mics)
    taps = np.rint(span_s / config.hop_s * np.interp(config.freqs, settings.span_at_hz, settings.span_shares)).astype(
        int
    )
    trusted = np.interp(frames * config.hop_s, settings.short_s, (0, 1)) if mics == 1 else 1
    taps = np.minimum(np.maximum(taps, 1), int(trusted * frames / (settings.frames_per_weight * mics)))
    predicted = predict_reverberation(observation.spectra, past, variance, taps)
    # The prediction is made from noisy frames. Where it is little more than their noise, subtracting it adds noise.
    strength = across_bins(mean_power(predicted), 1)
    predicted *= (strength / (strength + noise_psd(strength, observation.quiet)))[:, None]
    return np.subtract(observation.spectra, predicted, out=predicted)
