"""Recognising outputs that were made for another test set: from other speech, in other rooms or with other noise.

A poor output is no evidence, and neither is a perfect one. Each test requires that the output plainly holds speech,
reverberation or noise, and that this is not the input's. The tests and their thresholds are ours.
"""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d
from scipy.signal import fftconvolve, hilbert
from scipy.sparse.linalg import LinearOperator, cg

from ...algorithms.arrays import Real
from ...algorithms.transform import Stft, stft
from ...lab.audio import resample
from .conditions import RATE
from .outputs import aligned_to, output_files, read_output
from .testset import Testset

SCENES = 12  # are examined at most, spread evenly over the set
EXCERPT_S = 8
SHARE_TO_REFUSE = 1 / 3  # of the examined scenes; in a single scene, an extreme system can fail a test by chance

_TAPS, _LEAD, _EARLY = (round(seconds * RATE) for seconds in (0.6, 0.016, 0.004))  # of a response that is fitted
_ITERATIONS = 25
_LAGS = round(0.003 * RATE)  # by which a filter may delay the reverberation against the direct sound
_STFT = Stft(RATE, 512, 256, 512)
_BAND_EDGES = [4, 10, 16, 24, 34, 48, 66, 90, 120, 160]  # bins, from 125 Hz to 5 kHz
_TINY = 1e-30


def check_outputs(folder: Path, testset: Testset) -> None:
    """Refuse a folder of outputs that were made from other inputs than this set's.

    Only items with one microphone are examined, since there the input is all that a system was given.
    """
    manifest = testset.manifest
    items = manifest.index[(manifest.mics == 1) & manifest.reference]
    files, causes = output_files(folder, list(manifest.index)), {}
    for item in items[np.linspace(0, len(items) - 1, min(SCENES, len(items))).round().astype(int)]:
        try:
            delivered, rate = read_output(folder, item, files[item])
        except ValueError:  # the ranking names it
            continue
        microphone, reference = testset.signal(item)[0], testset.reference(item)
        if reference is not None and np.ptp(delivered[0]):
            output = aligned_to(resample(delivered[0], rate, RATE), microphone, reference)
            causes[item] = differing_part(*(each[: EXCERPT_S * RATE] for each in (output, microphone, reference)))
    failed = {item: cause for item, cause in causes.items() if cause}
    if failed and len(failed) >= max(SHARE_TO_REFUSE * len(causes), min(2, len(items))):
        parts = " or ".join(part for part, _ in Counter(failed.values()).most_common())
        raise ValueError(
            f"{folder}: these outputs were made for another test set. In {len(failed)} of {len(causes)} examined "
            f"items, such as {next(iter(failed))}, the {parts} is not that of the input. "
            f"Run the system on {testset.folder / 'mix'} again"
        )


def differing_part(output: Real, microphone: Real, reference: Real) -> str:
    """The part of an output that is plainly not the input's: "speech", "room", "noise", or "" if there is none.

    The three signals are (sample,), aligned and equally long. `reference` is the dry speech.
    """
    if not (np.ptp(output) and np.ptp(reference)):
        return ""
    output, microphone, reference = ((each - each.mean()) / each.std() for each in (output, microphone, reference))
    if _has_other_speech(output, microphone, reference):
        return "speech"
    got = _fit(output, reference)
    late_db, rest_db = _ratio_db(got.late, output), _ratio_db(got.rest, output)
    if late_db < -18 or rest_db < -35:  # it has too little reverberation or noise to show where it was recorded
        return ""
    given = _fit(microphone, reference)
    if _correlation(got.late, given.late) < 0.3:
        part, margin_db = "room" if late_db > rest_db else "", 1.0  # a fit also finds some reverberation in noise
    else:
        part, margin_db = "noise" if _lacks_the_noise(output, microphone, got.rest, given.rest) else "", 0.3
    # A system may add reverberation or noise itself, but then the input explains its output as well as the dry speech.
    return part if part and _ratio_db(_fit(output, microphone).rest, got.rest) > margin_db else ""


def _has_other_speech(output: Real, microphone: Real, reference: Real) -> bool:
    """The output's level moves like speech, but it follows neither the reference's level nor the input's phase."""
    got, given, dry = map(_modulations_db, (output, microphone, reference))

    def likeness(levels: Real) -> float:
        at_each_lag = fftconvolve(levels, dry[:, ::-1], axes=1).sum(axis=0)
        return float(at_each_lag.max() / np.linalg.norm(levels) / np.linalg.norm(dry))

    spectrum, input_spectrum = stft(output, _STFT), stft(microphone, _STFT)
    in_phase = np.average(np.cos(np.angle(spectrum * input_spectrum.conj())), weights=np.abs(spectrum) ** 2)
    return got.std() > 3 and likeness(given) > 0.5 and likeness(got) < 0.4 * likeness(given) and abs(in_phase) < 0.3


def _modulations_db(signal: Real) -> Real:
    """(band, frame) the changes of level at the rate of syllables."""
    bands = np.add.reduceat(np.abs(stft(signal, _STFT)) ** 2, _BAND_EDGES, axis=0)[:-1]
    level = uniform_filter1d(10 * np.log10(bands + 1e-3 * bands.mean(axis=1, keepdims=True) + _TINY), 3, axis=1)
    return level - uniform_filter1d(level, 25, axis=1)


def _lacks_the_noise(output: Real, microphone: Real, residual: Real, noise: Real) -> bool:
    """The input's noise leaves no trace in the phase of the output's residual, though it is strong enough to leave one.

    A denoiser lowers the noise, but its errors still follow it. The noise is taken through the system's mean filter.
    """
    got, given, left, passed = (stft(signal, _STFT) for signal in (output, microphone, residual, noise))
    passed *= np.sum(got * given.conj(), axis=1, keepdims=True) / np.sum(np.abs(given) ** 2 + _TINY, axis=1)[:, None]
    expected = np.minimum(np.abs(passed) / (np.abs(left) + _TINY), 1).mean(axis=1)  # (freq,), if all noise passed
    found = np.cos(np.angle(left * passed.conj())).mean(axis=1)
    return bool(expected.mean() > 0.4 and abs(np.average(found, weights=expected)) < 0.02)


@dataclass(frozen=True, eq=False)
class _Fit:
    """Of a signal (sample,): the source through the late part of the fitted response, and what no response explains."""

    late: Real
    rest: Real


def _fit(signal: Real, source: Real) -> _Fit:
    """The least-squares response from a source to a signal, by conjugate gradients with a circulant preconditioner."""
    size = fft.next_fast_len(len(signal) + _TAPS, real=True)
    spectrum = fft.rfft(np.roll(np.pad(source, (0, size - len(source))), -_LEAD))

    def convolve(response: Real) -> Real:
        return fft.irfft(spectrum * fft.rfft(response, size), size)[: len(signal)]

    def correlate(values: Real) -> Real:
        return fft.irfft(spectrum.conj() * fft.rfft(values, size), size)[:_TAPS]

    autocorrelation = fft.irfft(np.abs(spectrum) ** 2, size)[:_TAPS] * np.linspace(1, 0, _TAPS, endpoint=False)
    power = 2 * fft.rfft(autocorrelation, 2 * _TAPS).real - autocorrelation[0]
    power += 1e-9 * power.max()
    shape = (_TAPS, _TAPS)
    normal = LinearOperator(shape, lambda taps: correlate(convolve(taps)), dtype=float)
    inverse = LinearOperator(shape, lambda taps: fft.irfft(fft.rfft(taps, 2 * _TAPS) / power)[:_TAPS], dtype=float)
    response = cg(normal, correlate(signal), M=inverse, maxiter=_ITERATIONS, rtol=1e-9)[0]
    whole = convolve(response)
    return _Fit(whole - convolve(response[: _LEAD + _EARLY]), signal - whole)


def _ratio_db(signal: Real, other: Real) -> float:
    """Of the powers of the first differences, in which all frequencies of speech count about alike."""
    return float(10 * np.log10((np.diff(signal).var() + _TINY) / (np.diff(other).var() + _TINY)))


def _correlation(signal: Real, other: Real) -> float:
    """From 0 to 1, of the first differences, at any phase and a small lag."""
    first, second = np.diff(signal), np.diff(other)
    at_each_lag = fftconvolve(np.pad(hilbert(first), _LAGS), second[::-1], "valid")
    return float(np.abs(at_each_lag).max() / (np.linalg.norm(first) * np.linalg.norm(second) + _TINY))
