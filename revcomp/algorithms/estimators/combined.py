"""One estimator from both the spatial and the temporal model, as Braun et al. (2018) propose in their conclusion.

The design is ours. Notebook 08 derives it and numbers the equations (C1) to (C7). Neighbouring bins share what they
learn, so it treats all frequencies at once: `observed.y` is (frame, freq, mic), and all else begins with (freq,).
"""

from typing import Literal

import numpy as np
from numpy.linalg import eigh, inv, svd

from ..checks import at_hop, beta_from_time_constant
from ..constants import GAIN_LIMIT, GAIN_REACH, GAIN_STEP, LEAST_NOISE, TIE_BREAK
from ..decay import decay_model, onset_frames
from ..notation import Array, Bin, Observed, delayed, herm, outer, reciprocal, times, tr, unit


def combined(
    observed: Observed,
    model: Bin,
    *,
    leak: float = 0.01,
    reflections: float = 0.45,
    unseen: float = 0.65,
    inertia: float = 0.6,
    stretch: float = 1.2,
    steering_doubt: float = 1.0,
    gain_doubt: float = 1.0,
    noise_doubt: float = 100.0,
    memory_s: float = 8.0,
    predict_only: bool = False,
    late_onset_s: float | None = None,
    kappa: Literal["habets", "inverse_drr"] | float = "habets",
) -> Array:
    """Combined: the late power of each frame, given the frame and the decay of all before it. Ours; Eqs. (C1) to (C7).

        φd = (|E{d | y}|² + unseen · tr Cov{d | y}) / M,   with the prior d ~ N(0, (r tail + g κ r early) Γd)

    In each bin and frame it predicts φd by the decay of Eq. (55), splits the frame into early sound, late sound and
    noise by Eq. (2), and learns from the split how far the given steering vector and DRR are off. Nothing is smoothed.
    The defaults were set on simulated rooms. The model must have `t60` and `drr_db`. Notebook 08 has the derivation.
    """
    frames, bins, mics = observed.y.shape
    identity, delay = np.eye(mics), onset_frames(model.stft, late_onset_s) - 1
    inertia, keep = at_hop(inertia, model.stft.hop_s), beta_from_time_constant(memory_s, model.stft.hop_s)
    r, k = decay_model(model.t60, model.drr_db, model.stft, kappa)  # exp(-2αR) and κ
    t, gamma, given_noise, a = channels(model)
    scatter = times(leak + reflections * k, identity)  # ε: early sound that no steering vector describes
    prior = steering_doubt * scatter

    start = np.zeros(bins), np.zeros(bins), np.ones(bins), np.zeros(bins), np.zeros((bins, mics)), prior
    tail, early, g, evidence, offset, u = observed.past.get("learnt", start)
    b, phi_d = a + apply(t, offset), np.empty((frames, bins))
    for n in range(frames):
        z = apply(t, observed.y[n])
        total = tr(outer(z))
        phi_v = given_noise + times(LEAST_NOISE * total / mics, identity)
        g = np.convolve(np.pad(g, GAIN_REACH, mode="edge"), np.ones(2 * GAIN_REACH + 1), "valid") / (2 * GAIN_REACH + 1)

        fresh = g * k * r * early
        predicted = r ** (1 / stretch) * tail + fresh  # (C1)
        phi_late = times(predicted, gamma)

        w = apply(inv(phi_late + phi_v), b)
        w /= np.vecdot(b, w)[:, None]
        phi_x = np.maximum(tr(outer(w) @ (outer(z) - phi_late - phi_v)), 0)  # (C2)

        stray = times(phi_x, (scatter + u) @ gamma)
        phi_early, rest = times(phi_x, outer(b)) + stray, stray + phi_late + phi_v
        precision = inv(phi_early + phi_late + phi_v)  # (C3)

        late_mean, late_variance = moments(phi_late, precision, z)  # (C4)
        phi_d[n] = predicted if predict_only else late_mean + unseen * late_variance
        tail = inertia * predicted + (1 - inertia) * (late_mean + late_variance)  # (C5)
        early = np.minimum(np.add(*moments(phi_early, precision, z)), total)

        trust = inv(identity + noise_doubt * np.linalg.matrix_power(given_noise @ inv(rest), 2))
        score, information = scoring(z, b, rest, times(fresh, gamma), trust)  # (C6)
        evidence = keep * evidence + information
        step = GAIN_STEP * score * gain_doubt / (1 + gain_doubt * evidence)
        factor = np.where(step > 0, 1 + step / (1 + abs(step)), 1 / (1 + abs(step)))  # exp(step) near 0, and at most 2
        g = np.clip(g * factor, 1 / GAIN_LIMIT, GAIN_LIMIT)

        x = phi_x * np.vecdot(b, apply(precision, z))  # (C7)
        gain = u @ gamma @ inv(rest)
        b = a + keep * (b + apply(gain, z - b * x[:, None]) * x.conj()[:, None] - a)
        u = prior + keep**2 * (u - times(abs(x) ** 2, gain @ u) - prior)
    observed.past["learnt"] = tail, early, g, evidence, apply(herm(t), b - a), u
    return delayed(r**delay * phi_d * reciprocal(model.trace / mics), delay, observed.past)


def apply(matrices: Array, vectors: Array) -> Array:
    """A y in each bin."""
    return np.einsum("kij,kj->ki", matrices, vectors)


def channels(model: Bin) -> tuple[Array, Array, Array, Array]:
    """The unitary T, and Γd, Φv and a in the channels z = T y. Γd and a get a mean power of 1.

    The channels are the eigenvectors of Γd. Being orthonormal, they keep the power of Eq. (63), and noise that is
    white or diffuse is uncorrelated between them. Of other noise, the correlation between them is ignored. Where
    eigenvalues tie, as in a symmetric array, Φv decides.
    """
    mics = model.a.shape[1]
    gamma, noise = (times(mics * reciprocal(tr(matrices)), matrices) for matrices in (model.gamma, model.phi_v))
    t = herm(eigh(gamma + TIE_BREAK * noise)[1])
    gamma, phi_v = (abs(t @ matrices @ herm(t)) * np.eye(mics) for matrices in (gamma, model.phi_v))
    return t, gamma, phi_v, apply(t, unit(model.a)) * np.sqrt(mics)


def moments(part: Array, precision: Array, z: Array) -> tuple[Array, Array]:
    """For a part of z with that prior covariance: the power of its posterior mean, and its variance, per channel."""
    mean = tr(outer(apply(part @ precision, z))) / z.shape[1]
    return np.minimum(mean, tr(outer(z))), np.maximum(tr(part - part @ precision @ part), 0) / z.shape[1]


def scoring(z: Array, b: Array, covariance: Array, derivative: Array, trust: Array) -> tuple[Array, Array]:
    """The gradient (26) and the Fisher information of the blocked signals' likelihood, by ln g.

    `trust` makes a channel count less the more of it is noise, since an error in Φv would pass for one in the DRR.
    """
    blocking = svd(b[:, :, None])[0][:, :, 1:]
    inverse = inv(herm(blocking) @ covariance @ blocking)
    slope, trusted = (inverse @ herm(blocking) @ each @ blocking for each in (derivative, trust @ derivative))
    return tr(trusted @ inverse @ outer(apply(herm(blocking), z))) - tr(trusted), np.maximum(tr(trusted @ slope), 0)
