"""The reverberation PSD by way of the coherent-to-diffuse ratio (CDR), Braun et al. (2018), Sec. IV.

Like all estimators it treats one frequency, and returns φd (frame,). A negative result becomes 0.
"""

from itertools import combinations
from typing import Literal

import numpy as np

from ..constants import LEAST_POWER, MAX_COHERENCE
from ..notation import Array, Bin, Observed, diag, outer, reciprocal, tr


def pair_cdr(coherence: Array, diffuse: complex, theta: float) -> Array:
    """The robust unbiased estimator of Schwarz and Kellermann (2015), written so that `diffuse` may be complex."""
    coherence = coherence / np.maximum(np.abs(coherence) / MAX_COHERENCE, 1)  # back into the unit circle
    direct = np.exp(1j * theta)
    if diffuse == direct:
        return np.zeros(np.shape(coherence))
    factor = max(1 - (direct.conj() * diffuse).real, 0) / abs(diffuse - direct)
    return factor * np.abs(diffuse - coherence) / (1 - (direct.conj() * coherence).real)


def equalised(observed: Observed, model: Bin) -> tuple[Array, Array, Array, Array]:
    """Φy, a, Γd and Φv with the channels scaled so that Γd has a unit diagonal, as Eq. (52) assumes."""
    gains = np.sqrt(reciprocal(diag(model.gamma)))
    return outer(gains) * observed.phi_y, gains * model.a, outer(gains) * model.gamma, outer(gains) * model.phi_v


def cdr(
    observed: Observed,
    model: Bin,
    *,
    average: Literal["cdr", "diffuseness"] = "diffuseness",
    subtract_noise: bool = True,
) -> Array:
    """CDR: the ratio of each pair of microphones, which then splits the power. Sec. IV, Eqs. (52) to (54).

        φd = (tr{Φy - Φv} / M) / (CDR aᴴ a / M + 1),   with CDR the mean over pairs of CDR_ij / |A_i A_j|

    Eq. (52) assumes |A_i| = |A_j|. Otherwise (ours), a pair's cross-PSD is divided by (|A_j| φ_i + |A_i| φ_j) /
    (|A_i| + |A_j|) where that is under √(φ_i φ_j). By Eq. (2) it is φx |A_i A_j| + φd, so the ratio stays unbiased.
    After Schwarz and Kellermann (2015).
    """
    phi_y, a, gamma, phi_v = equalised(observed, model)
    p = phi_y - phi_v if subtract_noise else phi_y
    powers = np.maximum(diag(p), LEAST_POWER * diag(phi_y + phi_v))
    ratios = []
    for i, j in combinations(np.flatnonzero(a), 2):
        weighted = np.average(powers[:, [i, j]], axis=1, weights=abs(a[[j, i]]))  # ours; matters if |Ai| ≠ |Aj|
        coherence = p[:, i, j] / np.minimum(np.sqrt(powers[:, i] * powers[:, j]), weighted)
        ratios.append(pair_cdr(coherence, gamma[i, j], np.angle(a[i] * a[j].conj())) / abs(a[i] * a[j]))
    each = np.array(ratios or [np.zeros(len(p))])  # if no pair hears the direct sound, all is diffuse
    power, direct = tr(phi_y - phi_v) / tr(gamma).round(), tr(outer(a)) / tr(gamma).round()  # the divisor is M
    if average == "cdr":
        return power / (direct * each.mean(axis=0) + 1)  # (53), (54)
    return np.mean(power / (direct * each + 1), axis=0)  # ours: (54) for each pair, then the mean
