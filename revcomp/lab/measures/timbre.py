"""How far a system bends the long-term spectrum of the voice."""

import numpy as np
from numpy.typing import ArrayLike

from ...algorithms.transform import Stft, stft
from .signals import Unmeasurable, as_pair, check_rate

BAND_EDGES_HZ = 1000 * 2 ** (np.arange(-10.5, 9) / 3)  # third octaves, centred on 100 Hz to 6.3 kHz
RANGE_DB = 30.0  # a band further under the strongest holds too little of the voice to show a gain
WINDOW_S = 0.064


def colouration(dry: ArrayLike, output: ArrayLike, rate: int) -> float:
    """The standard deviation in dB, over third-octave bands, of the gain that the voice has had; 0 if it is flat.

    A band's gain is the factor that best fits the dry STFT magnitudes to the output's. The loud moments decide it, so
    noise and reverberation in the pauses count for little. This measure is ours. It sees the fixed filters to which
    PESQ and STOI are nearly blind.
    """
    config = Stft.from_seconds(check_rate(rate), WINDOW_S)
    wanted, got = (np.abs(stft(signal, config)) for signal in as_pair(dry, output, rate, config.fft_size))
    energy, shared = (
        np.histogram(config.freqs, BAND_EDGES_HZ, weights=np.sum(wanted * other, axis=1))[0] for other in (wanted, got)
    )
    heard = energy > energy.max() * 10 ** (-RANGE_DB / 10)
    if not (shared[heard] > 0).all():
        raise Unmeasurable("the output is silent wherever the voice is heard")
    return float(np.std(20 * np.log10(shared[heard] / energy[heard])))
