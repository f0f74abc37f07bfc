"""The eigenvalue estimator of Kodrasi and Doclo (2018), which came after Braun's comparison."""

from numpy.linalg import cholesky, eigvalsh, inv

from ..notation import Array, Bin, Observed, herm


def evd(observed: Observed, model: Bin) -> Array:
    """EVD: the mean of all generalised eigenvalues but the largest, which is the talker's.

        φd = (λ_2 + ... + λ_M) / (M - 1),   for the eigenvalues λ_1 ≥ ... ≥ λ_M of Γd⁻¹ (Φy - Φv)

    It needs no steering vector. After Kodrasi and Doclo (2018); it is not in Braun et al.
    """
    whitening = inv(cholesky(model.gamma))
    return eigvalsh(whitening @ (observed.phi_y - model.phi_v) @ herm(whitening))[:, :-1].mean(axis=1)
