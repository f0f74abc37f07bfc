"""Estimators that model how reverberation follows the speech in time, Braun et al. (2018), Sec. V.

Like all estimators they treat one frequency, and return φd (frame,). They work on each microphone alone and need no
steering vector. Of Γd they use the diagonal, to divide it out.
"""

from typing import Literal

import numpy as np

from ..constants import INITIAL_VARIANCE, PROCESS_VARIANCE, TAPER_DB
from ..decay import decay_model, filter_length, mic_weights, onset_frames
from ..notation import Array, Bin, Observed, Past, delayed, diag, outer


def lrsv(
    observed: Observed,
    model: Bin,
    *,
    late_onset_s: float | None = None,
    kappa: Literal["habets", "inverse_drr"] | float = "habets",
    clip_excess: bool = True,
) -> Array:
    """LRSV: the late reverberant spectral variance of an exponential decay. Sec. V-A, Eqs. (55) and (56).

        φd(n) = (1 - κ) r φd(n - 1) + κ r (φy(n - 1) - φv),   with r = exp(-2αR), the decay in one hop

    That is Eq. (55) for the paper's N_D = 1. A later onset delays and decays the result, as in its source, Habets et
    al. (2009). The model must have `t60` and `drr_db`.
    """
    onset = onset_frames(model.stft, late_onset_s)  # N_D
    r, k = decay_model(model.t60, model.drr_db, model.stft, kappa)  # exp(-2αR) and κ
    excess = diag(observed.phi_y) - diag(model.phi_v)  # (frame, mic)
    if clip_excess:
        excess = np.maximum(excess, 0)  # ours
    following, tail = np.empty(excess.shape), observed.past.get("tail", 0)
    for n in range(len(excess)):
        following[n] = tail = (1 - k) * r * tail + k * r * excess[n]  # (55), for frame n + 1
    observed.past["tail"] = tail
    return delayed(r ** (onset - 1) * following, onset, observed.past) @ mic_weights(diag(model.gamma))  # (56)


def predicted_tail(y: Array, phi_v: float, taps: int, onset: int, past: Past) -> Array:
    """The sum in (58) for one microphone, `y` (frame,). The Wiener stage and all constants are ours."""
    taper = past.get("taper", np.diag(10 ** (-TAPER_DB / 10 * np.arange(taps) / taps)))
    h, x = past.get("h", np.zeros(taps, complex)), past.get("x", np.zeros(taps, complex))  # H(1..L), and past X
    p = past.get("p", INITIAL_VARIANCE * taper)  # the covariance of h
    tail = np.zeros_like(y)
    for n in range(len(y)):
        tail[n] = h[onset - 1 :] @ x[onset - 1 :]
        error = y[n] - h @ x  # new speech and noise, by (57)
        phi_x = 0.5 * abs(x[0]) ** 2 + 0.5 * max(abs(error) ** 2 - phi_v, 0)
        p = p + PROCESS_VARIANCE * taper  # the taps drift
        u = p @ x.conj()
        sigma = (x @ u).real + max(phi_x + phi_v, abs(error) ** 2)
        h, p = h + u * error / sigma, p - outer(u) / sigma  # Kalman update
        x = np.append(error * phi_x / (phi_x + phi_v), x[:-1])  # Wiener estimate of X(n)
    past.update(taper=taper, h=h, x=x, p=p)
    return tail


def ctf(observed: Observed, model: Bin, *, late_onset_s: float | None = None, taps: int | None = None) -> Array:
    """CTF: a Kalman filter for the convolutive transfer function. Sec. V-B, Eqs. (56) to (58). Our reconstruction.

        φd(n) = E{|Σ_l H(l) X(n - l)|²},   summed over the late taps l = N_D ... L

    The paper gives the structure only, so results need not equal its own. The compiled form runs in single
    precision. The model must have `t60`. After Braun et al. (2016).
    """
    onset, length = onset_frames(model.stft, late_onset_s), int(filter_length(model.t60, model.stft, taps))  # N_D, L
    tails = [
        predicted_tail(observed.y[:, m], phi_v, length, onset, observed.past.setdefault(f"microphone {m}", {}))
        for m, phi_v in enumerate(diag(model.phi_v))
    ]
    phi_d = observed.average("phi_d", np.abs(tails).T ** 2)  # (58)
    return phi_d @ mic_weights(diag(model.gamma))  # (56)
