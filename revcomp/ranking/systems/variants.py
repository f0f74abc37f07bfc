"""Other designs of the blind chain, for an ablation. Each maps (mic, sample) at 16 kHz to (sample,)."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import minimum_filter1d, uniform_filter
from scipy.signal import butter, sosfiltfilt

from ...algorithms.arrays import Real
from ...enhancement import Settings, enhance, later_stages
from ...enhancement.offline.chain import beamform, dereverberate
from ...enhancement.offline.observation import Observation
from ...enhancement.offline.postfilter import wiener_gain
from . import baselines

CROSSOVER_HZ = 300.0
LONG_WINDOW = Settings(hop_s=0.032, prediction_delay_s=0.048, prior_weight=0.8, learnt=False)
TRACKING_S = 1.5


def after_nara_wpe(signal: Real, rate: int) -> Real:
    """`enhance`, with `nara_wpe` instead of its own WPE."""
    return later_stages(signal, baselines.nara_wpe_channels(signal, rate), rate)


def long_window(signal: Real, rate: int) -> Real:
    """`classic`, with a window of 64 ms below the crossover."""
    short, long = enhance(signal, rate, "classic"), enhance(signal, rate, settings=LONG_WINDOW)
    return short + sosfiltfilt(butter(4, CROSSOVER_HZ, fs=rate, output="sos"), long * short.std() / long.std() - short)


def tracked_noise(signal: Real, rate: int) -> Real:
    """`classic`, with a noise PSD that follows the minima of the beam's power (after Martin, 2001)."""
    observation = Observation(signal, rate, Settings())
    beam = beamform(observation, *dereverberate(observation))
    power = uniform_filter(np.abs(beam.output) ** 2, (3, 9))
    minima = minimum_filter1d(power, round(TRACKING_S / observation.config.hop_s))
    tracked = replace(beam, noise=np.maximum(beam.noise, 1.5 * minima))  # a minimum lies under the mean
    return observation.synthesise(beam.output * wiener_gain(tracked, observation.config, observation.settings))
