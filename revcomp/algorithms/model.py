"""What the estimators and the Wiener filter know about the sound field, Braun et al. (2018), Eqs. (1) to (4)."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Complex, Real
from .notation import Bin, tr
from .transform import BRAUN_STFT, Stft, require_stft

# By id, the matrices that some model holds. They cannot change, so another model can share them without a check.
_CHECKED: WeakValueDictionary[int, Complex] = WeakValueDictionary()


@dataclass(frozen=True, eq=False)
class Model:
    """The prior knowledge of the estimators and the filter: the known parts of Φy = φx a aᴴ + φd Γ + Φv, Eq. (2).

    A model cannot be changed, and its arrays are read-only copies. Make another with `dataclasses.replace`.

    Parameters
    ----------
    steering : (freq, mic)
        The steering vector a(k) of Eq. (1), with any magnitudes.
    coherence : (freq, mic, mic)
        Γ(k): Eq. (4), or any Hermitian positive semidefinite matrix.
    noise : (freq, mic, mic)
        Φv(k), in the units of |spectrum|². It may be singular or zero.
    t60 : float or (freq,), optional
        The reverberation time in seconds, for `lrsv`, `ctf` and `combined`.
    drr_db : float or (freq,), optional
        The energy within one hop of the direct sound over all later energy, for `lrsv` and `combined`.
    stft : Stft
        The transform that made the spectrum.

    References
    ----------
    Braun et al. (2018), Sec. II-A, doi:10.1109/TASLP.2018.2804172.

    Examples
    --------
    >>> import numpy as np
    >>> import revcomp
    >>> positions, freqs = revcomp.circular_array(4), revcomp.Stft().freqs
    >>> noise = revcomp.stft(np.random.default_rng(0).standard_normal((4, 8000)))
    >>> model = revcomp.Model(
    ...     steering=revcomp.plane_wave(positions, freqs, azimuth_deg=45),
    ...     coherence=revcomp.diffuse_coherence(positions, freqs),
    ...     noise=revcomp.psd_matrix(noise),
    ... )
    >>> model.select([0, 2]).noise.shape
    (513, 2, 2)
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
        self.__setstate__({"steering": _finite("steering", self.steering)})
        for name in ("coherence", "noise"):
            self.__setstate__({name: _psd_matrices(name, getattr(self, name), (*shape, shape[1]))})
        for name in ("t60", "drr_db"):
            value = getattr(self, name)
            fits = np.asarray(value).dtype.kind in "fiu" and np.shape(value) in ((), (bins,))
            if value is not None and not (fits and np.isfinite(value).all()):
                raise ValueError(f"{name} must be one finite number or one for each of {bins} bins, got {value!r}")
            if not (value is None or np.isscalar(value)):
                self.__setstate__({name: np.array(value)})
        if self.t60 is not None and np.min(self.t60) <= 0:
            raise ValueError(f"t60 must be positive, got {np.min(self.t60)}")

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """Set fields, and make their arrays read-only. Deep copies and unpickled models come through here too."""
        for value in fields.values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
        vars(self).update(fields)

    @property
    def n_mics(self) -> int:
        """Number of microphones, M."""
        return self.steering.shape[1]

    def select(self, mics: ArrayLike) -> Self:
        """The model of a subset of the microphones. The desired signal stays the one that `steering` refers to."""
        index = np.asarray(mics)
        coherence, noise = (
            _trusted(np.ascontiguousarray(matrices[:, index[:, None], index], np.complex128))
            for matrices in (self.coherence, self.noise)
        )
        return replace(self, steering=self.steering[:, index], coherence=coherence, noise=noise)


def room_by_bin(model: Model) -> tuple[Real, Real]:
    """(freq,) T60 and DRR; NaN where the model has none."""
    t60, drr_db = (np.full(len(model.steering), value, np.float64) for value in (model.t60, model.drr_db))
    return t60, drr_db


def all_bins(model: Model, gamma: Complex, phi_v: Complex) -> Bin:
    """The model as the plain equations take it, with Γ and Φv (freq, mic, mic) as they are to be used."""
    return Bin(model.steering, gamma, phi_v, tr(model.coherence), *room_by_bin(model), model.stft)


def _finite(name: str, values: Any) -> Complex:
    copy = np.array(values, np.complex128, order="C")
    if copy.ndim and not np.isfinite(copy).all():
        raise ValueError(f"{name} holds NaN or infinity")
    return copy


def _trusted(matrices: Complex) -> Complex:
    matrices.flags.writeable = False
    _CHECKED[id(matrices)] = matrices
    return matrices


def _psd_matrices(name: str, values: Any, shape: tuple[int, ...]) -> Complex:
    if _CHECKED.get(id(values)) is values is not None and values.shape == shape and not values.flags.writeable:
        return values
    matrices = _finite(name, values)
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
    return _trusted(matrices)
