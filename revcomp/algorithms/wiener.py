"""The multichannel Wiener filter of Braun et al. (2018), Eq. (8): an MVDR beamformer and a post-filter."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from ._fast.jit import kernel
from ._fast.lanes import WIDTH, add_product, load, splat, store, where, zeros
from .arrays import Complex, Real
from .basis import Basis, diagonalise, invertible, loaded, once_per_model
from .checks import as_psd, as_spectrum, at_hop, number, read_only, usable
from .model import Model

# The paper gives none of these three.
LOADING = 0.01
PRIOR_WEIGHT = 0.9  # at a hop of 16 ms
GAIN_FLOOR = 0.1


def mwf(
    spectrum: ArrayLike,
    psd: ArrayLike,
    model: Model,
    *,
    loading: float = LOADING,
    prior_weight: float | None = None,
    gain_floor: float = GAIN_FLOOR,
) -> Complex:
    """Estimate the desired signal X of Eq. (1), frame by frame and causally.

    Parameters
    ----------
    spectrum : (mic, freq, frame)
    psd : (freq, frame), the late reverberation PSD φd
    loading : share by which the diagonal of φd Γ + Φv is raised; it bounds the beamformer's gain for model errors
    prior_weight : weight of the last output in the decision-directed ξ; by default 0.9 for each 16 ms of hop
    gain_floor : least amplitude gain of the post-filter; 1 leaves the MVDR beamformer alone

    Returns
    -------
    output : (freq, frame)
    """
    output, _ = mwf_components(
        spectrum, psd, model, (), loading=loading, prior_weight=prior_weight, gain_floor=gain_floor
    )
    return output


def mwf_components(
    spectrum: ArrayLike,
    psd: ArrayLike,
    model: Model,
    components: Iterable[ArrayLike],
    *,
    loading: float = LOADING,
    prior_weight: float | None = None,
    gain_floor: float = GAIN_FLOOR,
) -> tuple[Complex, list[Complex]]:
    """Run `mwf`, and pass each of `components` (mic, freq, frame) through the very same filter.

    Returns the output and the list of filtered components, all (freq, frame). Components that add up to the
    spectrum add up to the output, which is what interference reduction and speech distortion are measured on.
    """
    mixture, active, mics = usable(spectrum, model)
    phi_d = as_psd(psd, mixture)
    if prior_weight is None:
        prior_weight = at_hop(PRIOR_WEIGHT, model.stft.hop_s)
    prior_weight, gain_floor = number("prior_weight", prior_weight, 0, 1), number("gain_floor", gain_floor, 0, 1)
    signals = [mixture]
    for index, component in enumerate(components):
        values, _ = as_spectrum(component, model, f"component {index}")
        if values.shape[2] != mixture.shape[2]:
            raise ValueError(f"component {index} has {values.shape[2]} frames and the spectrum {mixture.shape[2]}")
        signals.append(values if active is model else read_only(values[mics]))

    basis = _loaded_basis(active, loading)
    # Taken three at a time, any number of signals needs only one compiled kernel.
    outputs = np.empty((len(signals), *phi_d.shape), np.complex128)
    residual = np.empty(phi_d.shape)
    for first in range(0, len(signals), 3):
        group = tuple((signals[first:] * 3)[:3])
        _beamform(group, phi_d, basis.transform, basis.steering, basis.noise, outputs[first : first + 3], residual)
    _post_filter(outputs, residual, prior_weight, gain_floor)
    return outputs[0], list(outputs[1:])


@once_per_model
def _loaded_basis(model: Model, loading: float) -> Basis:
    return diagonalise(invertible(loaded(model.coherence, loading)), loaded(model.noise, loading), model.steering)


@kernel(error_model="numpy")
def _beamform(
    signals: tuple[Complex, ...],
    phi_d: Real,
    transform: Complex,
    steering: Real,
    noise: Real,
    outputs: Complex,
    residual: Real,
) -> None:
    """Fill `outputs` (signal, freq, frame) with wᴴy of the MVDR and `residual` with its interference PSD."""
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
def _post_filter(outputs: Complex, residual: Real, prior_weight: float, gain_floor: float) -> None:
    """Scale all outputs by ξ / (ξ + 1), with ξ decided from the first of them."""
    signals, bins, frames = outputs.shape
    group = 4  # bins side by side, whose recursions the processor overlaps
    last = np.zeros(bins)
    for first in range(0, bins, group):
        for n in range(frames):
            for k in range(first, min(first + group, bins)):
                observed = outputs[0, k, n].real ** 2 + outputs[0, k, n].imag ** 2
                speech = decided_speech(last[k], observed, residual[k, n], prior_weight)
                gain = max(speech / (speech + residual[k, n] + 1e-300), gain_floor)
                last[k] = gain * gain * observed
                for index in range(signals):
                    value = outputs[index, k, n]
                    outputs[index, k, n] = complex(gain * value.real, gain * value.imag)
