"""Compensation of the overestimation at high direct-to-diffuse ratios, Braun et al. (2018), Sec. VII."""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from ._fast.averages import total_power
from .arrays import Complex, Real
from .checks import as_psd, as_spectrum, forgetting_factor, number
from .faults import joined, stretches
from .model import Model
from .notation import tr

PAPER_A, PAPER_B = 2.735, 0.0928
DDR_LIMIT_DB = 20.0  # the paper fits Eq. (59) within this range; holding the curve level outside it is ours


def estimated_ddr_db(
    spectrum: ArrayLike,
    psd: ArrayLike,
    model: Model,
    *,
    beta: float | None = None,
    time_constant_s: float | None = None,
) -> Real:
    """(freq, frame) estimated direct-to-diffuse ratio (φy - φd - φv) / φd in dB, with powers summed over microphones.

    It is -inf where no power is left for the direct sound, +inf where some is and `psd` is 0, and never NaN.
    """
    spectrum = as_spectrum(spectrum, model)
    phi_d, beta = as_psd(psd, spectrum), forgetting_factor(model, beta, time_constant_s)
    return joined(
        [
            _ddr_db(part.of(spectrum), phi_d[:, part.frames], part.select(model), beta)
            for part in stretches(spectrum, model)
        ]
    )


def _ddr_db(spectrum: Complex, phi_d: Real, model: Model, beta: float) -> Real:
    diffuse = phi_d * tr(model.coherence)[:, None]
    direct = total_power(spectrum, beta)  # tr Φ̂y
    direct -= diffuse + tr(model.noise)[:, None]  # below (59)
    with np.errstate(divide="ignore", over="ignore"):
        return 10 * np.log10(np.divide(direct, diffuse, out=np.zeros_like(direct), where=direct > 0))


def bias_db(ddr_db: ArrayLike, a: float = PAPER_A, b: float = PAPER_B) -> Real:
    """The expected error in dB at an estimated DDR, Eq. (59)."""
    return a * np.exp(b * np.clip(np.asarray(ddr_db, np.float64), -DDR_LIMIT_DB, DDR_LIMIT_DB))  # (59)


def compensate_bias(
    spectrum: ArrayLike,
    psd: ArrayLike,
    model: Model,
    a: float = PAPER_A,
    b: float = PAPER_B,
    *,
    beta: float | None = None,
    time_constant_s: float | None = None,
) -> Real:
    """Lower an estimate of φd by the error that is expected at its direct-to-diffuse ratio (DDR).

        φd ← 10^(-c / 10) φd,   c = a exp(b DDR),   DDR = 10 log10((φy - φd - φv) / φd)

    Parameters
    ----------
    spectrum : (mic, freq, frame)
    psd : (freq, frame)
        The estimate of φd.
    model : Model
    a, b : float
        The curve of Eq. (59). The defaults are the paper's fit; `fit_bias` makes another.
    beta, time_constant_s : float, optional
        The smoothing of φy, as in the estimators.

    Returns
    -------
    psd : (freq, frame)

    References
    ----------
    Braun et al. (2018), Eqs. (59) and (60), doi:10.1109/TASLP.2018.2804172.

    Examples
    --------
    >>> import numpy as np
    >>> import revcomp
    >>> from revcomp.lab.scenes import stationary_scene
    >>> rng = np.random.default_rng(0)
    >>> scene = stationary_scene(revcomp.circular_array(4), ddr_db=0, rsnr_db=20, duration_s=1, rng=rng)
    >>> psd = revcomp.estimate("psd_ls", scene.spectrum, scene.model)
    >>> bool((revcomp.compensate_bias(scene.spectrum, psd, scene.model) <= psd).all())
    True
    """
    a, b = number("a", a, 0), number("b", b, -10, 10)
    ddr_db = estimated_ddr_db(spectrum, psd, model, beta=beta, time_constant_s=time_constant_s)
    return np.asarray(psd) * np.exp(-np.log(10) / 10 * bias_db(ddr_db, a, b))  # (60)


def fit_bias(ddr_db: ArrayLike, error_db: ArrayLike) -> tuple[float, float]:
    """Fit the curve of Eq. (59), error = a exp(b DDR), by least squares.

    Parameters
    ----------
    ddr_db, error_db : arrays of one shape
        Estimated DDRs, as from `revcomp.algorithms.bias.estimated_ddr_db`, and the log errors (65) at them. Only
        pairs with a finite error and a DDR within ±20 dB count.

    Returns
    -------
    a, b : float
        For `compensate_bias`.

    References
    ----------
    Braun et al. (2018), Sec. VII and Fig. 1, doi:10.1109/TASLP.2018.2804172.

    Examples
    --------
    >>> import numpy as np
    >>> import revcomp
    >>> ddr_db = np.arange(-20, 21)
    >>> np.round(revcomp.fit_bias(ddr_db, 2 * np.exp(0.1 * ddr_db)), 3).tolist()
    [2.0, 0.1]
    """
    ddr, error = np.asarray(ddr_db, np.float64), np.asarray(error_db, np.float64)
    if ddr.shape != error.shape:
        raise ValueError(f"ddr_db and error_db must have the same shape, got {ddr.shape} and {error.shape}")
    kept = (np.abs(ddr) <= DDR_LIMIT_DB) & np.isfinite(error)
    ddr, error = ddr[kept], error[kept]
    if ddr.size == 0 or ddr.min() == ddr.max():
        raise ValueError(f"ddr_db needs two different values within ±{DDR_LIMIT_DB:g} dB that have a finite error_db")
    a, b = scipy.optimize.least_squares(lambda p: bias_db(ddr, *p) - error, [1.0, 0.05]).x
    return float(a), float(b)
