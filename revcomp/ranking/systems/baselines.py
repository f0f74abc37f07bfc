"""The baselines that use nothing of `enhance`: WPE from the package nara_wpe, delay-and-sum, and their cascade.

This module must not import `revcomp.enhancement`, so that their cached outputs outlast any change to it.
"""

import numpy as np
from nara_wpe import utils, wpe
from numpy.typing import ArrayLike
from scipy import fft

from ...algorithms.arrays import Complex, Real, as_signal
from ...algorithms.faults import distinct_mics
from ...algorithms.transform import Stft, stft
from ...lab.experiments.schmid import delay_and_sum
from . import networks

# Window and hop in samples at 16 kHz, and the usual offline settings.
SIZE, SHIFT = 512, 128
TAPS, DELAY, ITERATIONS = 10, 3, 3
ONLINE_MEMORY = 0.9999  # a frame
ONLINE_BANDS = 8  # run in turn, so that the matrices of each stay in the processor's cache
ONLINE_RIDGE = 100  # ours, from a simulated room: its own start of 1 overfits in the first seconds
LONGEST_DELAY_S = 0.005  # between two microphones: 1.7 m
BEAM_SHARE = 0.12  # ours: how much of its input the cascade adds to the network's output, with one microphone


def unprocessed(signal: Real, rate: int) -> Real:
    return signal[0]


def blind_delay_and_sum(signal: Real, rate: int) -> Real:
    """Steered by the peaks of GCC-PHAT against microphone 0, to a sixteenth of a sample."""
    config, upsampling = Stft.from_seconds(rate), 16
    spectrum = stft(signal, config)
    cross = spectrum * spectrum[0].conj()
    phases = np.mean(cross / np.maximum(np.abs(cross), np.finfo(float).tiny), axis=-1)  # (mic, freq)
    reach = round(LONGEST_DELAY_S * rate * upsampling)
    lags = np.arange(-reach, reach + 1)
    correlation = fft.irfft(phases, config.fft_size * upsampling)[:, lags]
    return delay_and_sum(signal, lags[correlation.argmax(axis=1)] / upsampling)


def nara_spectrum(signal: ArrayLike) -> Complex:
    """nara_wpe's transform of a signal (mic, sample), in its layout (freq, mic, frame)."""
    return np.ascontiguousarray(utils.stft(as_signal(signal), size=SIZE, shift=SHIFT).transpose(2, 0, 1))


def nara_core(spectrum: Complex, *, taps: int = TAPS, delay: int = DELAY, iterations: int = ITERATIONS) -> Complex:
    """Dereverberate (freq, mic, frame), without the transforms. This is what speed comparisons time."""
    return wpe.wpe_v8(spectrum, taps=taps, delay=delay, iterations=iterations)


def nara_wpe(signal: ArrayLike, *, taps: int = TAPS, delay: int = DELAY, iterations: int = ITERATIONS) -> Real:
    """Dereverberate a signal (mic, sample) at 16 kHz; the output has the same shape and timing.

    nara_wpe makes identical channels much louder, so it is given each channel once.
    """
    channels = as_signal(signal)
    mics = distinct_mics(channels, (channels**2).sum(axis=1))
    spectrum = nara_core(nara_spectrum(channels[mics]), taps=taps, delay=delay, iterations=iterations)
    cleaned = utils.istft(spectrum.transpose(1, 2, 0), size=SIZE, shift=SHIFT)[:, : channels.shape[1]]
    output = np.zeros_like(channels)
    for mic, result in zip(mics, cleaned, strict=True):
        output[(channels == channels[mic]).all(axis=1)] = result
    return output


def taps_for(mics: int) -> int:
    """Fewer microphones need more taps; their numbers are ours."""
    return round(np.interp(mics, (1, 2, 8), (37, 30, TAPS)))


def nara_wpe_channels(signal: Real, rate: int) -> Real:
    """(mic, sample), with the taps that suit the number of microphones."""
    return nara_wpe(signal, taps=taps_for(len(signal)))


def online_wpe(signal: Real, rate: int) -> Real:
    """(sample,) microphone 0 from nara_wpe's recursion over the frames, with the offline taps and delay."""
    spectrum = nara_spectrum(signal)
    bands = np.array_split(spectrum, ONLINE_BANDS if len(signal) > 1 else 1)
    output = np.concatenate([_recursion(band) for band in bands], axis=1)
    return utils.istft(output, size=SIZE, shift=SHIFT)[: signal.shape[1]]


def _recursion(spectrum: Complex) -> Complex:
    """(frame, freq) microphone 0 of the output for (freq, mic, frame)."""
    bins, mics, _ = spectrum.shape
    delay = DELAY - 2  # the recursion adds two frames of its own
    recursion = wpe.OnlineWPE(taps_for(mics), delay, ONLINE_MEMORY, channel=mics, frequency_bins=bins)
    recursion.inv_cov = recursion.inv_cov / ONLINE_RIDGE
    return np.array([recursion.step_frame(frame)[:, 0] for frame in spectrum.transpose(2, 0, 1)])


def beamform_and_denoise(signal: Real, rate: int) -> Real:
    """Delay-and-sum, then UL-UNAS: the cascade's stages after `nara_wpe`.

    A share of the beam is mixed back in, since the network also removes weak sounds of speech.
    """
    beam = blind_delay_and_sum(signal, rate) if len(signal) > 1 else signal[0]
    denoised = networks.ul_unas(beam[None], rate)
    return denoised + BEAM_SHARE / len(signal) * (beam - denoised)
