"""The learnt post-filter: a network reads the chain's own statistics, and corrects its gain in every bin.

Besides the gain it sets six weights. Two can put back some of what the beamformer and WPE took away, and four make a
filter over the neighbouring frames and bins. No input depends on the level of the recording.
`scripts/train_enhance.py` makes the weights.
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
FEATURES, OUTPUTS = 17, 7
GAIN = 8  # the feature that holds the Wiener gain
RANGE = 1e-4  # of a bin's mean power: less counts as nothing
REACH = 1.5  # the largest weight of a candidate
TOP_BINS = 64  # the bins above the network's are lowered as much as these


def learnt_filter(beam: Beam, gain: Power, heard: Mask) -> Spectra:
    """(freq, frame) output for a beam and its Wiener `gain`. The network sees only the frames that are `heard`."""
    if heard.all():
        parts = candidates(beam, *neighbouring_frames(beam.output[:BINS]))
        return corrected(beam, gain, parts, evaluate(features(beam, gain, parts), OUTPUTS, load_weights(WEIGHTS)))
    output = beam.output * gain
    rest = replace(beam, **{name: part[:, heard] for name, part in vars(beam).items() if name != "mics"})
    output[:, heard] = learnt_filter(rest, gain[:, heard], heard[heard])
    return output


def corrected(beam: Beam, gain: Power, parts: Spectra, answer: Power) -> Spectra:
    """(freq, frame) output mixed from the `parts`, as the network's `answer` (frame, BINS, OUTPUTS) says."""
    bins = parts.shape[1]
    weights = answer[:, :bins].transpose(2, 1, 0).copy()
    weights[0] = 0.5 * weights[0] + 2 * gain[:bins] - 1
    np.tanh(weights, out=weights)
    learnt = 0.5 + 0.5 * weights[0]  # a sigmoid
    output = beam.output * gain
    output[:bins] = learnt * (parts[0] + REACH * (weights[1:] * parts[1:]).sum(axis=0))
    weight = beam.power[bins - TOP_BINS : bins]
    correction = (weight * learnt[-TOP_BINS:]).sum(axis=0) / (weight * gain[bins - TOP_BINS : bins]).sum(axis=0)
    output[bins:] *= np.minimum(correction, 1)
    return output


def softened(output: Spectra, beam: Beam, share: float) -> Spectra:
    """The `output` with the beam mixed back in, by that `share` over the square of the number of microphones."""
    return output + share / beam.mics**2 * (beam.output - output)


def candidates(beam: Beam, in_phase: Spectra, quadrature: Spectra) -> Spectra:
    """(OUTPUTS, freq, frame) what the output is mixed from, with real weights, up to BINS.

    These are the beam, what delay-and-sum adds to it, what WPE removed, and two combinations each of the neighbouring
    frames and bins. Those of the frames are given. For a steady tone they are the beam times the cosine and the sine
    of the tone's offset from the bin's centre, so they narrow the bin. Those of the bins do the same for a click and
    its time, so they shorten the frame.
    """
    output = beam.output[:BINS]
    parts = np.zeros((OUTPUTS, *output.shape), np.complex64)
    parts[0], parts[1], parts[2] = output, beam.summed[:BINS] - output, beam.removed[:BINS]
    parts[3], parts[4] = in_phase, quadrature
    parts[5, 1:-1], parts[6, 1:-1] = -0.5 * (output[:-2] + output[2:]), 0.5j * (output[:-2] - output[2:])
    return parts


def neighbouring_frames(output: Spectra) -> tuple[Spectra, Spectra]:
    """The sum and the difference of the frames on either side. In half a window, bin k turns by k half turns."""
    turned = np.zeros((len(output), output.shape[1] + 2), np.complex64)
    turned[::2, 1:-1], turned[1::2, 1:-1] = 0.5 * output[::2], -0.5 * output[1::2]
    return turned[:, :-2] + turned[:, 2:], 1j * (turned[:, :-2] - turned[:, 2:])


def features(beam: Beam, gain: Power, parts: Spectra, mean: Power | None = None) -> Power:
    """(frame, BINS, FEATURES): powers in units of 20 dB against the bin's mean, and cosines of phase differences.

    `parts` are the `candidates`. `mean` (freq, 1) is the beam's mean power, by default over these frames.
    """
    if mean is None:
        mean = np.mean(np.abs(beam.output) ** 2, axis=1, keepdims=True) + TINY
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
            mean = usual[k] + 1e-7 * highest
            for n in range(first, min(first + 16, len(result))):
                row, beam, added, removed = result[n, k], parts[0, k, n], parts[1, k, n], parts[2, k, n]
                row[0], row[1], row[2] = _power(beam) / mean, _power(added) / mean, _power(removed) / mean
                for i in range(4):
                    row[3 + i] = powers[i, k, n] / mean
                row[7] = abs(powers[0, k, n] - _power(beam + added)) / mean
                for i in range(8):
                    row[i] = math.log(row[i] + np.float32(RANGE)) / 4.6 + 0.5
                row[GAIN] = 2 * powers[4, k, n] - 1
                row[9] = result[first, k, 9] if n > first else math.log10(mean / highest) / 2 + 1
                row[10] = size
                for i in range(1, OUTPUTS):
                    row[10 + i] = _cosine(beam, parts[i, k, n], mean)


@kernel(inline="always")
def _power(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@kernel(inline="always")
def _cosine(a: complex, b: complex, mean: float) -> float:
    """Of the angle between two values, and nearer to 0 if either is as good as nothing against the mean power."""
    return (a.real * b.real + a.imag * b.imag) / math.sqrt((_power(a) + RANGE * mean) * (_power(b) + RANGE * mean))


@cache
def load_weights(file: str) -> dict[str, Power]:
    with np.load(file) as stored:
        return {name: values.astype(np.float32) for name, values in stored.items()}
