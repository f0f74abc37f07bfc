"""The learnt post-filter: a network reads the chain's own statistics, and corrects its gain in every bin.

Besides the gain it sets two weights, which can put back some of what the beamformer and WPE took away. No input depends
on the level of the recording. `scripts/train_enhance.py` makes the weights.
"""

import math
from dataclasses import replace
from functools import cache
from importlib.resources import files

import numpy as np

from ...algorithms._fast.jit import kernel
from .beamformer import Beam
from .network import BINS, evaluate
from .spectra import TINY, Mask, Power, Spectra, around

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


def softened(output: Spectra, beam: Beam, share: float) -> Spectra:
    """The `output` with some of the beam mixed back in: that `share` with one microphone, and 1 / M of it with M."""
    return output + share / beam.mics * (beam.output - output)


def candidates(beam: Beam) -> list[Spectra]:
    """What the output is mixed from, (freq, frame) each: the beam, what delay-and-sum adds, and what WPE removed."""
    return [beam.output[:BINS], beam.summed[:BINS] - beam.output[:BINS], beam.removed[:BINS]]


def features(beam: Beam, gain: Power, mean: Power | None = None) -> Power:
    """(frame, BINS, FEATURES): powers in units of 20 dB against the bin's mean, and cosines of phase differences.

    `mean` (freq, 1) is the beam's mean power, by default over these frames.
    """
    if mean is None:
        mean = np.mean(np.abs(beam.output) ** 2, axis=1, keepdims=True) + TINY
    parts = np.array(candidates(beam), np.complex64)
    powers = np.array([beam.power, beam.observed_power, beam.noise, beam.reverberation, gain], np.float32)
    result = np.zeros((gain.shape[1], BINS, FEATURES), np.float32)
    _fill(result, parts, powers, mean[:BINS, 0], np.empty(parts.shape[1]), math.log2(min(beam.mics, 12)) / 2 - 0.5)
    return result


@kernel(fastmath=True, error_model="numpy")
def _fill(result: Power, parts: Spectra, powers: Power, means: Power, usual: Power, size: float) -> None:
    highest = 0.0
    for k in range(len(means)):
        usual[k] = around(means, k, 4)
        highest = max(highest, usual[k])
    for first in range(0, len(result), 16):  # frames at a time, which stay in the processor's cache
        for k in range(len(usual)):
            mean, below = usual[k] + 1e-7 * highest, usual[k - 1] + 1e-7 * highest
            for n in range(first, min(first + 16, len(result))):
                row, beam, added, removed = result[n, k], parts[0, k, n], parts[1, k, n], parts[2, k, n]
                row[0], row[1], row[2] = _power(beam) / mean, _power(added) / mean, _power(removed) / mean
                for i in range(4):
                    row[3 + i] = powers[i, k, n] / mean
                row[7] = abs(powers[0, k, n] - _power(beam + added)) / mean
                for i in range(8):
                    row[i] = math.log(row[i] + np.float32(RANGE)) / 4.6 + 0.5
                row[8] = _cosine(beam, added, mean, mean)
                row[9] = _cosine(beam, removed, mean, mean)
                row[10] = _cosine(beam, parts[0, k - 1, n], mean, below) if k else 0
                row[11] = 2 * powers[4, k, n] - 1
                row[12] = result[first, k, 12] if n > first else math.log10(mean / highest) / 2 + 1
                row[13] = size


@kernel(inline="always")
def _power(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@kernel(inline="always")
def _cosine(a: complex, b: complex, mean_a: float, mean_b: float) -> float:
    """Of the angle between two values, and nearer to 0 if either is as good as nothing against its mean power."""
    return (a.real * b.real + a.imag * b.imag) / math.sqrt((_power(a) + RANGE * mean_a) * (_power(b) + RANGE * mean_b))


@cache
def load_weights(file: str) -> dict[str, Power]:
    with np.load(file) as stored:
        return {name: values.astype(np.float32) for name, values in stored.items()}
