"""The two linear filters of the blind chain, from their equations. This file needs NumPy only."""

import numpy as np


def predicted_reverberation(spectra, past, variance, taps, loading):
    """One WPE step (Yoshioka and Nakatani 2012) on (freq, mic, frame), frame by frame."""
    bins, mics, frames = spectra.shape
    result = np.zeros(spectra.shape, complex)
    for k in range(bins):
        stacked = [
            np.concatenate([past[k, :, n - lag] if n >= lag else np.zeros(mics) for lag in range(taps[k])])
            for n in range(frames)
        ]
        correlation = sum(np.outer(p, p.conj()) / variance[k, n] for n, p in enumerate(stacked))
        cross = sum(np.outer(p, spectra[k, :, n].conj()) / variance[k, n] for n, p in enumerate(stacked))
        weights = np.linalg.solve(correlation + loading * np.diag(np.diag(correlation)), cross)
        result[k] = np.transpose([weights.conj().T @ p for p in stacked])
    return result


def mvdr(spectra, steering, active, coherence, noise, late):
    """Output, residual reverberation and residual noise (freq, frame) of the beamformer in Braun et al., Eq. (8)."""
    result = np.zeros((3, *late.shape), complex)
    for k, n in np.ndindex(late.shape):
        a = steering[active[n], k]
        w = np.linalg.solve(late[k, n] * coherence[k] + noise[k], a)
        w /= a.conj() @ w
        result[:, k, n] = w.conj() @ spectra[k, :, n], late[k, n] * w.conj() @ coherence[k] @ w, w.conj() @ noise[k] @ w
    return result
