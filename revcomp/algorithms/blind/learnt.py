"""The learnt post-filter: a network reads the chain's own statistics, and corrects its gain in every bin.

Besides the gain it sets two weights, which can put back some of what the beamformer and WPE took away. No input depends
on the level of the recording. `scripts/train_enhance.py` makes the weights.
"""

from dataclasses import replace
from functools import cache
from importlib.resources import files

import numpy as np

from .beamformer import Beam
from .network import BINS, evaluate
from .spectra import TINY, Mask, Power, Spectra, across_bins

WEIGHTS = str(files(__package__) / "learnt.npz")
FEATURES, OUTPUTS = 14, 3
RANGE = 1e-4  # of a bin's mean power: less counts as nothing
TOP_BINS = 64  # the bins above the network's are lowered as much as these


def learnt_filter(beam: Beam, gain: Power, heard: Mask) -> Spectra:
    """(freq, frame) output for a beam and its Wiener `gain`. The network sees only the frames that are `heard`."""
    if heard.all():
        return corrected(beam, gain, evaluate(features(beam, gain), OUTPUTS, load_weights(WEIGHTS)))
    output = beam.output * gain
    rest = replace(beam, **{name: part[:, heard] for name, part in vars(beam).items() if name != "mics"})
    output[:, heard] = learnt_filter(rest, gain[:, heard], heard[heard])
    return output


def corrected(beam: Beam, gain: Power, answer: Power) -> Spectra:
    """(freq, frame) output under the network's `answer` (frame, BINS, OUTPUTS)."""
    parts, bins = candidates(beam), min(len(gain), BINS)
    logit, summed, removed = answer[:, :bins].transpose(2, 1, 0).copy()
    learnt = 0.5 + 0.5 * np.tanh(0.5 * logit + 2 * gain[:bins] - 1)  # a sigmoid
    output = beam.output * gain
    output[:bins] = learnt * (parts[0] + 1.5 * np.tanh(summed) * parts[1] + 1.5 * np.tanh(removed) * parts[2])
    weight = beam.power[bins - TOP_BINS : bins]
    correction = (weight * learnt[-TOP_BINS:]).sum(axis=0) / (weight * gain[bins - TOP_BINS : bins]).sum(axis=0)
    output[bins:] *= np.minimum(correction, 1)
    return output


def candidates(beam: Beam) -> list[Spectra]:
    """What the output is mixed from, (freq, frame) each: the beam, what delay-and-sum adds, and what WPE removed."""
    return [beam.output[:BINS], beam.summed[:BINS] - beam.output[:BINS], beam.removed[:BINS]]


def features(beam: Beam, gain: Power, mean: Power | None = None) -> Power:
    """(frame, BINS, FEATURES): powers in units of 20 dB against the bin's mean, and cosines of phase differences.

    `mean` (freq, 1) is the beam's mean power, by default over these frames.
    """
    parts = np.array(candidates(beam))
    bins = parts.shape[1]
    blocked = np.abs(beam.power[:bins] - np.abs(beam.summed[:bins]) ** 2)
    others = [beam.power[:bins], beam.observed_power[:bins], beam.noise[:bins], beam.reverberation[:bins], blocked]
    powers = np.array([*np.abs(parts) ** 2, *others], np.float32)
    mean = across_bins(powers[0].mean(axis=1, keepdims=True) + TINY if mean is None else mean[:bins], 4)
    highest = mean.max()
    mean += 1e-7 * highest
    powers += RANGE * mean
    parts *= 1 / np.sqrt(powers[:3])
    result = np.zeros((FEATURES, BINS, gain.shape[1]), np.float32)
    result[:8, :bins] = np.log(powers / mean) / 4.6 + 0.5
    result[8:10, :bins] = (parts[0] * parts[1:].conj()).real
    result[10, 1:bins] = (parts[0, 1:] * parts[0, :-1].conj()).real
    result[11, :bins] = 2 * gain[:bins] - 1
    result[12, :bins] = np.log10(mean / highest) / 2 + 1
    result[13, :bins] = np.log2(min(beam.mics, 12)) / 2 - 0.5
    return result.transpose(2, 1, 0).copy()


@cache
def load_weights(file: str) -> dict[str, Power]:
    with np.load(file) as stored:
        return {name: values.astype(np.float32) for name, values in stored.items()}
