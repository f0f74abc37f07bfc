"""What the estimators and the Wiener filter know about the sound field, Braun et al. (2018), Eqs. (1) to (4)."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Complex, Real
from .transform import BRAUN_STFT, Stft, require_stft


@dataclass(frozen=True, eq=False)
class Model:
    """The known parts of Φy = φx a aᴴ + φd Γ + Φv. The arrays are copied and read-only.

    Attributes
    ----------
    steering : (freq, mic), a(k) of Eq. (1), with any magnitudes
    coherence : (freq, mic, mic), Γ(k): Eq. (4), or any Hermitian positive semidefinite matrix
    noise : (freq, mic, mic), Φv(k) in the units of |spectrum|²; may be singular or zero
    t60 : reverberation time in seconds, one value or (freq,); for the temporal estimators
    drr_db : energy within one hop of the direct sound over all later energy, one value or (freq,)
    stft : the transform that made the spectrum
    """

    steering: Complex
    coherence: Complex | Real
    noise: Complex | Real
    _: KW_ONLY
    t60: float | Real | None = None
    drr_db: float | Real | None = None
    stft: Stft = BRAUN_STFT

    def __post_init__(self) -> None:
        require_stft("stft", self.stft)
        bins = len(self.stft.freqs)
        shape = np.shape(self.steering)
        if len(shape) != 2 or shape[0] != bins or shape[1] == 0:
            raise ValueError(f"steering must have the layout (freq, mic) with {bins} bins, got {shape}")
        for name in ("steering", "coherence", "noise"):
            values = np.array(getattr(self, name), np.complex128, order="C")
            if values.ndim and not np.isfinite(values).all():
                raise ValueError(f"{name} holds NaN or infinity")
            if name != "steering":
                _check_psd_matrices(name, values, (*shape, shape[1]))
            values.flags.writeable = False
            object.__setattr__(self, name, values)
        for name in ("t60", "drr_db"):
            value = getattr(self, name)
            fits = np.asarray(value).dtype.kind in "fiu" and np.shape(value) in ((), (bins,))
            if value is not None and not (fits and np.isfinite(value).all()):
                raise ValueError(f"{name} must be one finite number or one for each of {bins} bins, got {value!r}")
        if self.t60 is not None and np.min(self.t60) <= 0:
            raise ValueError(f"t60 must be positive, got {np.min(self.t60)}")

    @property
    def n_mics(self) -> int:
        """Number of microphones, M."""
        return self.steering.shape[1]

    def select(self, mics: ArrayLike) -> Self:
        """The model of a subset of the microphones. The desired signal stays the one that `steering` refers to."""
        index = np.asarray(mics)
        return replace(
            self,
            steering=self.steering[:, index],
            coherence=self.coherence[:, index[:, None], index],
            noise=self.noise[:, index[:, None], index],
        )


def _check_psd_matrices(name: str, matrices: Complex, shape: tuple[int, ...]) -> None:
    if matrices.shape != shape:
        raise ValueError(f"{name} must have the layout (freq, mic, mic) = {shape}, got {matrices.shape}")
    tolerance = 1e-5 * np.abs(matrices).max(axis=(1, 2))  # admits matrices computed in single precision
    skew = np.abs(matrices - matrices.conj().swapaxes(1, 2)).max(axis=(1, 2))
    if (bad := skew > tolerance).any():
        raise ValueError(f"{name} must be Hermitian, and is not in bin {bad.argmax()}")
    try:
        np.linalg.cholesky(matrices + (tolerance + 1e-300)[:, None, None] * np.eye(shape[-1]))
    except np.linalg.LinAlgError:
        bad = np.linalg.eigvalsh(matrices)[:, 0] < -0.99 * tolerance
        raise ValueError(
            f"{name} must be positive semidefinite, and has a negative eigenvalue in bin {bad.argmax()}"
        ) from None
