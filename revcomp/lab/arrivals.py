"""When the direct sound reaches each microphone of an impulse response. The method is ours.

A microphone behind a head, or a directional one that faces away, hears a reflection better than the talker. So the
channels that hear the direct sound clearly decide when it can arrive at the others.
"""

import numpy as np
import scipy.fft
import scipy.ndimage
import scipy.signal
from numpy.typing import NDArray

from ..algorithms.arrays import Real
from ..algorithms.field import SPEED_OF_SOUND

ONSET_LEVEL = 0.2  # a strong peak reaches this share of a channel's largest
PEAK_S = 0.001  # from an onset to its peak; also more than the delay around a head
NOISE_CREST = 6.0  # Gaussian noise stays under this many standard deviations
WIDE_ARRAY_M = 2.0
DETOUR = np.pi / 2  # the path around a sphere over its diameter
PEAK_ERROR_S = 0.00025
EARLY_S = 0.05  # until then, single reflections stand out
INVERTED = 1.25  # a channel has the opposite sign if its negative correlation is this much larger than its positive
RUMBLE_HZ = 200.0

Samples = NDArray[np.intp]
Flags = NDArray[np.bool_]


def find_arrivals(response: Real, rate: int, positions: Real | None = None) -> Real:
    """(mic,) time of the direct sound in fractional samples, in a response (mic, sample).

    The first strong peak of each envelope places a window, unless that peak is a reflection. Cross-correlating the
    windowed parts then gives the delays, since the largest sample alone can be several samples off. `positions`
    (mic, 3) bound the delays. A channel without any direct sound gets the time of the others.
    """
    reach = round(PEAK_S * rate)
    envelope = np.abs(scipy.signal.hilbert(response))
    largest = envelope.max(axis=1)
    noise = _noise_peaks(response)
    levels = np.clip(noise, ONSET_LEVEL * largest, largest)
    strong = np.array([_first_peak(row, level, reach) for row, level in zip(envelope, levels, strict=True)])
    clear = (largest > noise) | (largest <= noise).all()  # the largest sample of the others may be noise

    high_passed = scipy.signal.sosfilt(scipy.signal.butter(2, RUMBLE_HZ, "high", fs=rate, output="sos"), response)
    peaks = np.where(clear, strong, strong[clear].max())
    if positions is None:
        slack = np.full((len(peaks), len(peaks)), reach)
        clear[clear] = ~_reflections(high_passed[clear], peaks[clear], rate)
    else:
        slack = rate * (DETOUR * np.linalg.norm(positions[:, None] - positions, axis=2) / SPEED_OF_SOUND + PEAK_ERROR_S)
        clear &= peaks <= np.min(peaks + slack, axis=1)
    if clear.all():
        return _aligned(response, peaks, 0, reach)

    lower, upper = peaks[clear] - slack[:, clear], peaks[clear] + slack[:, clear]  # (mic, clear mic)
    if positions is None:  # near any of the clear microphones
        earliest, latest = lower.min(axis=1), upper.max(axis=1)
    else:  # within reach of them all
        earliest, latest = lower.max(axis=1), upper.min(axis=1)
    heard = clear.copy()
    for mic in np.flatnonzero(~clear):
        start, stop = max(int(earliest[mic]), 0), int(latest[mic]) + 1
        heard[mic] = _sounds_before(high_passed[mic], strong[mic], start, stop)
        if heard[mic]:
            possible = np.abs(high_passed[mic, start:stop])
            peaks[mic] = start + _first_peak(possible, possible.max() / 2, reach)
        else:
            peaks[mic] = np.median(peaks[clear])
    if positions is not None and np.sum(~heard & (largest > noise)) > len(heard) / 2:
        raise ValueError("the delays between the channels are longer than the array's size allows")
    arrivals = _aligned(response, peaks, int(clear.argmax()), reach)
    arrivals[~heard] = np.median(arrivals[clear])
    return np.where(clear, arrivals, np.clip(arrivals, earliest, latest))


def window(length: int, centres: Real | Samples, half_width: float) -> Real:
    """(mic, sample) Tukey windows around `centres`."""
    offset = np.abs(np.arange(length) - centres[:, None]) / half_width
    return np.cos(np.pi * np.clip(offset - 0.5, 0, 0.5)) ** 2 * (offset < 1)


def _noise_peaks(response: Real) -> Real:
    """(mic,) the level that each channel's noise stays under, from its last tenth."""
    channels = [np.trim_zeros(channel, "b") for channel in response]
    return NOISE_CREST * np.array([channel[-len(channel) // 10 :].std() if len(channel) else 0 for channel in channels])


def _first_peak(envelope: Real, level: float, reach: int) -> int:
    onset = int(np.argmax(envelope >= level))
    return onset + int(envelope[onset : onset + reach].argmax())


def _reflections(response: Real, peaks: Samples, rate: int) -> Flags:
    """(mic,) whose first strong peak is a reflection, if the geometry is unknown.

    A late peak may also be the direct sound at a distant microphone. Then nothing precedes it, its reflections do not
    coincide with those of the first microphones, and it is not a lone outlier far from a compact array.
    """
    reach, front = round(PEAK_S * rate), peaks.min()
    first = peaks <= front + reach
    found = np.zeros_like(first)
    for mic in np.flatnonzero(~first):
        early = np.abs(response[:, peaks[mic] - reach // 2 : peaks[mic] + round(EARLY_S * rate)])
        coincident = _coincide(early[mic], early[first].sum(axis=0), 5 * reach)
        stop = min((front + peaks[mic]) // 2, peaks[mic] - 3 * reach // 2)  # clear of the rise to the peak
        found[mic] = coincident or _sounds_before(response[mic], peaks[mic], max(front - reach, 0), stop)
    outliers = peaks - front > WIDE_ARRAY_M / SPEED_OF_SOUND * rate
    return found | outliers if np.sum(first | found) > max(len(first) / 2, 2) else found


def _coincide(magnitude: Real, other: Real, span: int) -> bool:
    """Whether two magnitudes (sample,), each over its mean of `span` samples, correlate best without a lag."""
    both = np.array([magnitude, other])
    both /= scipy.ndimage.uniform_filter1d(both, span) + 1e-6 * both.max()
    both -= both.mean(axis=1, keepdims=True)
    return bool(scipy.signal.correlate(*both).argmax() == len(magnitude) - 1)


def _sounds_before(channel: Real, peak: int, start: int, stop: int) -> bool:
    """Whether the samples from `start` to `stop` hold more than noise and the ringing that precedes a later peak."""
    samples = np.arange(start, min(stop, peak))
    ringing = np.abs(channel[max(peak - 2, 0) :]).max() / (peak - samples)  # of a band-limited impulse, at most
    noise = max(_noise_peaks(channel[None])[0], 2 * np.abs(channel[max(2 * start - stop, 0) : start]).max(initial=0))
    return bool(np.any(np.abs(channel[samples]) > np.maximum(ringing, noise)))


def _aligned(response: Real, peaks: Samples, anchor: int, reach: int) -> Real:
    """(mic,) the peaks, each moved to where its channel correlates best with the channel `anchor`."""
    length = min(peaks.max() + 4 * reach, response.shape[1])
    spectra = scipy.fft.rfft(response[:, :length] * window(length, peaks, 2 * reach), 2 * length)
    upsampling = 32
    correlation = scipy.fft.irfft(spectra * spectra[anchor].conj(), 2 * length * upsampling)
    lags = (peaks - peaks[anchor])[:, None] * upsampling + np.arange(-reach * upsampling, reach * upsampling + 1)
    near = np.take_along_axis(correlation, lags % correlation.shape[1], axis=1)
    best = np.where(-near.min(axis=1) > INVERTED * near.max(axis=1), near.argmin(axis=1), near.argmax(axis=1))
    return peaks[anchor] + lags[np.arange(len(lags)), best] / upsampling
