"""The learnt post-filter: a network reads the chain's own statistics, and corrects its gain in every bin.

Besides the gain it sets two weights, which can put back some of what the beamformer and WPE took away. No input depends
on the level of the recording. `scripts/train_enhance.py` makes the weights.
"""

from functools import cache
from importlib.resources import files

import numpy as np
from scipy.special import expit

from .beamformer import Beam
from .network import BINS, evaluate
from .spectra import TINY, Power, Spectra, across_bins

WEIGHTS = files(__package__) / "learnt.npz"
FEATURES, OUTPUTS = 14, 3
RANGE = 1e-4  # of a bin's mean power: less counts as nothing
TOP_BINS = 64  # the bins above the network's follow these


def learnt_filter(beam: Beam, gain: Power) -> Spectra:
    """(freq, frame) output for a beam and its Wiener `gain`."""
    parts, bins = candidates(beam), min(len(gain), BINS)
    result = evaluate(features(beam, gain), OUTPUTS, _weights())[:, :bins].transpose(2, 1, 0).copy()
    learnt = expit(result[0] + 4 * gain[:bins] - 2)
    output = beam.output * gain
    output[:bins] = learnt * (parts[0] + 1.5 * np.tanh(result[1]) * parts[1] + 1.5 * np.tanh(result[2]) * parts[2])
    weight = beam.power[bins - TOP_BINS : bins]
    correction = np.sum(weight * learnt[-TOP_BINS:], axis=0) / np.sum(weight * gain[bins - TOP_BINS : bins], axis=0)
    output[bins:] *= np.minimum(correction, 1 / gain[bins:])
    return output


def candidates(beam: Beam) -> list[Spectra]:
    """What the output is mixed from, (freq, frame) each: the beam, what delay-and-sum adds, and what WPE removed."""
    return [beam.output[:BINS], beam.summed[:BINS] - beam.output[:BINS], beam.removed[:BINS]]


def features(beam: Beam, gain: Power) -> Power:
    """(frame, BINS, FEATURES): powers in units of 20 dB against the bin's mean, and cosines of phase differences."""
    parts = candidates(beam)
    powers = [part.real**2 + part.imag**2 for part in parts]
    mean = across_bins(powers[0].mean(axis=1, keepdims=True), 4)
    mean += 1e-7 * mean.max() + TINY
    floor, bins = RANGE * mean, len(mean)
    blocked = np.abs(beam.power[:bins] - np.abs(beam.summed[:bins]) ** 2)
    others = [beam.power, beam.observed_power, beam.noise, beam.reverberation, blocked]
    result = np.zeros((FEATURES, BINS, gain.shape[1]), np.float32)
    for row, power in zip(result, [*powers, *others], strict=False):
        row[:bins] = np.log(power[:bins] / mean + RANGE) / 4.6 + 0.5
    sizes = [np.sqrt(power + floor) for power in powers]
    result[8, :bins] = (parts[0] * parts[1].conj()).real / (sizes[0] * sizes[1])
    result[9, :bins] = (parts[0] * parts[2].conj()).real / (sizes[0] * sizes[2])
    result[10, 1:bins] = (parts[0][1:] * parts[0][:-1].conj()).real / (sizes[0][1:] * sizes[0][:-1])
    result[11, :bins] = 2 * gain[:bins] - 1
    result[12, :bins] = np.log10(mean / mean.max()) / 2 + 1
    result[13, :bins] = np.log2(min(beam.mics, 12)) / 2 - 0.5
    return result.transpose(2, 1, 0).copy()


@cache
def _weights() -> dict[str, Power]:
    with np.load(str(WEIGHTS)) as stored:
        return {name: values.astype(np.float32) for name, values in stored.items()}
