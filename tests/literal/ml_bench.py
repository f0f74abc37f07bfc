"""ML-BENCH with the paper's full matrices, one frame and one channel at a time. Usable for tiny frames only."""

import numpy as np
from scipy.linalg import dft


def ml_bench(
    signal: np.ndarray, rate: int, hop: int, taps: int, *, a: float = 0.9997, reference: int = 0, anchor: bool = True
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the output without level matching, and the channels and variances (mic, M) after the last full block."""
    n_mics, length = signal.shape
    r, m, lead = hop, hop + taps, round(0.003 * rate)
    f = dft(m)
    f_inv = f.conj().T / m
    q = np.vstack([np.zeros((taps, r)), np.eye(r)])
    t = f @ q @ q.T @ f_inv  # below (9)
    cut = f @ np.diag(np.arange(m) < taps) @ f_inv  # keeps the L taps of (5)
    identity = np.eye(m)

    w = [f[:, lead] * (i == reference) / np.sqrt(2) for i in range(n_mics)]
    p = [identity / (2 * n_mics) for _ in range(n_mics)]
    psi_n: dict[int, np.ndarray] = {}
    padded = np.pad(signal, ((0, 0), (taps, 2 * m)))
    output = []
    for start in range(0, length + m, r):
        frame = padded[:, start : start + m]
        filters = [cut @ w_i for w_i in w]
        denominator = sum(np.diag(abs(w_i) ** 2) + p_i for w_i, p_i in zip(w, p, strict=True))
        numerator = sum(np.diag(g).conj().T @ f @ y for g, y in zip(filters, frame, strict=True))
        s = np.diag(np.linalg.solve(denominator, numerator))  # (33), (34)
        output.extend((f_inv @ np.diag(s)).real[:r])
        if start + r > length or not frame[:, taps:].any():
            continue

        psi_delta = (1 - a**2) * denominator / n_mics
        for i in range(n_mics):
            w_plus = a * w[i]  # (21)
            p_plus = a**2 * p[i] + psi_delta  # (22)
            e = f @ q @ frame[i, taps:] - t @ s @ w_plus  # (24)
            if i not in psi_n:
                psi_n[i] = np.diag(abs(e) ** 2) + r / m * s @ p_plus @ s.conj().T
            mu = p_plus @ np.linalg.inv(s @ p_plus @ s.conj().T + m / r * psi_n[i])  # (23)
            w[i] = w_plus + cut @ mu @ s.conj().T @ e  # (25)
            shrink = identity - r / m * mu @ s.conj().T @ s
            p[i] = shrink @ p_plus  # (26)
            psi_n[i] = (psi_n[i] + np.diag(abs(shrink @ e) ** 2) + r / m * s @ p[i] @ s.conj().T) / 2

        total = sum(abs(w_i) ** 2 + np.diag(p_i).real for w_i, p_i in zip(w, p, strict=True))
        turn = _turn(filters, f, taps, lead, rate) if anchor else 1
        w = [turn * w_i / np.sqrt(total) for w_i in w]
        p = [p_i / total for p_i in p]
    return np.array(output[taps - lead :][:length]), np.array(w), np.array([np.diag(p_i).real for p_i in p])


def _turn(filters: list[np.ndarray], f: np.ndarray, taps: int, lead: int, rate: int) -> np.ndarray:
    """Our anchor: 3 % of the angle between the channels and their early peaks."""
    responses = [np.linalg.solve(f, g).real[:taps] for g in filters]
    threshold = np.sqrt(np.mean(np.square(responses)))
    agreement = 0
    for g, response in zip(filters, responses, strict=True):
        peaks = [
            np.sign(tap) * max(abs(tap) - threshold, 0) * min(1, np.exp((2 * lead - n) / (0.0125 * rate)))
            for n, tap in enumerate(response)
        ]
        agreement = agreement + g.conj() * (f[:, :taps] @ peaks)
    real_bins = 2 * np.arange(len(f)) % len(f) == 0
    return np.exp(0.03j * np.where(real_bins, 0, np.angle(agreement)))
