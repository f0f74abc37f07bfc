"""The beamformer and the post-filter of `wiener.py`, compiled."""

import numpy as np

from ..arrays import Complex, Real
from ..constants import TINY
from ..model import Model
from ..notation import Past
from .basis import filter_basis
from .jit import kernel
from .lanes import WIDTH, add_product, conj, load, splat, store, where, zeros


def beamform(
    signals: list[Complex], phi_d: Real, model: Model, loading: float, keep_weights: bool
) -> tuple[Complex, Real, Complex]:
    """The MVDR of Eq. (8): outputs (signal, freq, frame), interference PSD, and weights, which may be empty."""
    basis = filter_basis(model, loading)
    outputs, residual = np.empty((len(signals), *phi_d.shape), np.complex128), np.empty(phi_d.shape)
    w = np.empty((model.n_mics if keep_weights else 0, *phi_d.shape), np.complex128)
    for first in range(0, len(signals), 3):  # taken three at a time, any number of signals needs only one kernel
        group = tuple((signals[first:] * 3)[:3])
        _beamform(group, phi_d, basis.transform, basis.steering, basis.noise, outputs[first : first + 3], residual, w)
    return outputs, residual, w


def decision_directed(beam: Complex, residual: Real, past: Past, prior_weight: float, gain_floor: float) -> Real:
    """(freq, frame) the gain of Eq. (8). It takes the place of `residual`."""
    _decide(beam, residual, past.setdefault("power", np.zeros(len(beam))), prior_weight, gain_floor)
    return residual


@kernel(error_model="numpy")
def _beamform(
    signals: tuple[Complex, ...],
    phi_d: Real,
    transform: Complex,
    steering: Real,
    noise: Real,
    outputs: Complex,
    residual: Real,
    w: Complex,
) -> None:
    """Fill `outputs` (signal, freq, frame) with wᴴy of the MVDR, `residual` with its interference PSD, and `w`."""
    mics, bins, frames = signals[0].shape
    channel_weights, weights = zeros((mics,), 0.0), zeros((mics,), 0j)
    for k in range(bins):
        for n in range(0, frames, WIDTH):
            reverberation = load(phi_d, (k, n))
            precision = splat(0.0)  # aᴴ (φd Γ + Φv)⁻¹ a
            for j in range(mics):
                channel_weights[j] = steering[k, j] / (reverberation + noise[k, j])
                precision += steering[k, j] * channel_weights[j]
            interference = where(precision > 0.0, 1.0 / precision, 0.0)
            store(residual, (k, n), interference)
            for m in range(mics):
                weight = splat(0j)
                for j in range(mics):
                    weight += transform[k, j, m] * channel_weights[j]
                weights[m] = weight * interference
            for m in range(len(w)):
                store(w, (m, k, n), conj(weights[m]))
            for index in range(len(outputs)):
                signal, output = signals[index], splat(0j)
                for m in range(mics):
                    output = add_product(output, weights[m], load(signal, (m, k, n)))
                store(outputs, (index, k, n), output)


@kernel(inline="always")
def decided_speech(last: float, observed: float, interference: float, prior_weight: float) -> float:
    """The decision-directed speech PSD, from the `last` output's power and this frame's (Ephraim and Malah, 1984)."""
    return prior_weight * last + (1 - prior_weight) * max(observed - interference, 0.0)


@kernel(error_model="numpy")
def _decide(beam: Complex, residual: Real, last: Real, prior_weight: float, gain_floor: float) -> None:
    """Replace `residual` by ξ / (ξ + 1). `last` (freq,) is the power of the output before, and is updated."""
    bins, frames = beam.shape
    group = 4  # bins side by side, whose recursions the processor overlaps
    for first in range(0, bins, group):
        for n in range(frames):
            for k in range(first, min(first + group, bins)):
                observed = beam[k, n].real ** 2 + beam[k, n].imag ** 2
                speech = decided_speech(last[k], observed, residual[k, n], prior_weight)
                residual[k, n] = gain = max(speech / (speech + residual[k, n] + TINY), gain_floor)
                last[k] = gain * gain * observed


@kernel(error_model="numpy")
def apply_gain(outputs: Complex, gain: Real) -> None:
    """Scale outputs (signal, freq, frame) in place."""
    for index in range(len(outputs)):
        for k in range(gain.shape[0]):
            for n in range(gain.shape[1]):
                value = outputs[index, k, n]
                outputs[index, k, n] = complex(gain[k, n] * value.real, gain[k, n] * value.imag)
