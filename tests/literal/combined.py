"""The combined estimator as notebook 08 derives it: explicit covariance matrices and their inverses, bin by bin.

This file needs NumPy only.
"""

import numpy as np
from numpy.linalg import inv


def herm(matrix):
    return matrix.conj().T


def outer(vector):
    return np.outer(vector, vector.conj())


def tr(matrix):
    return np.trace(matrix).real


class Bin:
    """One frequency: the model in the eigenvectors of Γ, and the state of the recursion."""

    def __init__(self, model, k, leak, reflections, steering_doubt, loading):
        mics = model.n_mics
        t60, drr_db = (value[k] if np.ndim(value) else value for value in (model.t60, model.drr_db))
        self.r = np.exp(-2 * 3 * np.log(10) / t60 * model.stft.hop_s)
        self.kappa = min((1 - self.r) / (self.r * 10 ** (drr_db / 10)), 1)
        self.epsilon = leak + reflections * self.kappa

        self.level = tr(model.coherence[k]) / mics
        gamma = (model.coherence[k] + loading * np.diag(np.diag(model.coherence[k]))) / (1 + loading) / self.level
        self.t = herm(np.linalg.eigh(gamma + 1e-3 * model.noise[k] * mics / tr(model.noise[k]))[1])
        self.gamma = np.diag(np.diag(self.t @ gamma @ herm(self.t)).real)
        self.phi_v = np.diag(np.diag(self.t @ model.noise[k] @ herm(self.t)).real)
        self.a = self.t @ model.steering[k] * np.sqrt(mics) / np.linalg.norm(model.steering[k])

        self.prior = steering_doubt * self.epsilon * np.eye(mics)
        self.b, self.u = self.a, self.prior
        self.tail = self.early = self.evidence = 0.0
        self.g = 1.0

    def step(self, y, inertia, stretch, gain_doubt, noise_doubt, keep):
        """The prediction, and the mean and the trace of the covariance of the late sound given the frame y (mic,)."""
        z, b, mics = self.t @ y, self.b, len(y)

        fresh = self.g * self.kappa * self.r * self.early
        predicted = self.r ** (1 / stretch) * self.tail + fresh  # (C1)
        phi_late = predicted * self.gamma

        interference = phi_late + self.phi_v
        w = inv(interference) @ b / (b.conj() @ inv(interference) @ b)
        phi_x = max((w.conj() @ (outer(z) - interference) @ w).real, 0)  # (C2)

        stray = phi_x * (self.epsilon * np.eye(mics) + self.u) @ self.gamma
        phi_early = phi_x * outer(b) + stray
        precision = inv(phi_early + interference)  # (C3)

        def moments(part):  # (C4)
            mean = min(np.linalg.norm(part @ precision @ z) ** 2 / mics, tr(outer(z)))
            return mean, tr(part - part @ precision @ part) / mics

        late = moments(phi_late)
        self.tail = inertia * predicted + (1 - inertia) * sum(late)  # (C5)
        self.early = min(sum(moments(phi_early)), tr(outer(z)))

        blocking = np.linalg.svd(b[:, None])[0][:, 1:]  # (C6)
        blocked = inv(herm(blocking) @ (interference + stray) @ blocking)
        slope = blocked @ herm(blocking) @ (fresh * self.gamma) @ blocking
        noise_share = self.phi_v @ inv(interference + stray)
        trust = inv(np.eye(mics) + noise_doubt * noise_share @ noise_share)
        trusted = blocked @ herm(blocking) @ trust @ (fresh * self.gamma) @ blocking
        score = tr(trusted @ blocked @ outer(herm(blocking) @ z)) - tr(trusted)
        self.evidence = keep * self.evidence + tr(trusted @ slope)
        step = 0.5 * score / (1 / gain_doubt + self.evidence) if gain_doubt else 0
        self.g = np.clip(self.g * ((1 + 2 * step) / (1 + step) if step > 0 else 1 / (1 - step)), 1 / 30, 30)

        x = phi_x * b.conj() @ precision @ z  # (C7)
        gain = self.u @ self.gamma @ inv(interference + stray)
        self.b = self.a + keep * (b + gain @ (z - b * x) * x.conj() - self.a)
        self.u = self.prior + keep**2 * (self.u - abs(x) ** 2 * gain @ self.u - self.prior)
        return predicted, *late


def combined(
    spectrum,
    model,
    bins=None,
    *,
    leak=0.01,
    reflections=0.45,
    unseen=0.65,
    inertia=0.6,
    stretch=1.2,
    steering_doubt=1.0,
    gain_doubt=1.0,
    noise_doubt=100.0,
    memory_s=8.0,
    loading=0.01,
    predict_only=False,
    late_onset_s=0.016,
):
    """(bin, frame) φd. Neighbours share their gains, so a subset of `bins` is good for timing only."""
    bins = range(spectrum.shape[1]) if bins is None else bins
    hop_s, frames = model.stft.hop_s, spectrum.shape[2]
    delay = max(1, round(late_onset_s / hop_s)) - 1
    loadings = np.broadcast_to(loading, spectrum.shape[1])  # one value, or one for each bin
    states = [Bin(model, k, leak, reflections, steering_doubt, loadings[k]) for k in bins]
    psd = np.zeros((len(states), frames))
    for n in range(frames - delay):
        shared = np.convolve(np.pad([state.g for state in states], 2, mode="edge"), np.ones(5) / 5, "valid")
        for row, (k, state) in enumerate(zip(bins, states, strict=True)):
            state.g = shared[row]
            predicted, mean, variance = state.step(
                spectrum[:, k, n],
                inertia ** (hop_s / 0.016),
                stretch,
                gain_doubt,
                noise_doubt,
                np.exp(-hop_s / memory_s),
            )
            late = predicted if predict_only else mean + unseen * variance
            psd[row, n + delay] = state.r**delay * late / state.level
    return psd
