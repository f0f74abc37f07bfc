"""Array geometry and the two ideal sound fields of Braun et al. (2018): a plane wave and a diffuse field."""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import MAX_MICS, Complex, Real, require_fit

SPEED_OF_SOUND = 343.0  # m/s; ours, since the paper gives none
MAX_MATRICES_GB = 1.0  # one for each frequency; a model and an estimator hold a dozen such stacks


def as_positions(positions: ArrayLike) -> Real:
    """Return microphone positions as finite doubles of shape (mic, 3)."""
    values = np.asarray(positions, np.float64)
    if values.ndim != 2 or values.shape[1] != 3 or not np.isfinite(values).all():
        raise ValueError(f"positions must be finite and have the layout (mic, 3), got shape {values.shape}")
    return values


def circular_array(n_mics: int = 8, radius_m: float = 0.1) -> Real:
    """Microphone positions on a horizontal circle, anticlockwise from the x axis. The default is the paper's array.

    Parameters
    ----------
    n_mics : int
    radius_m : float

    Returns
    -------
    positions : (mic, 3)
        x, y and z in metres.

    References
    ----------
    Braun et al. (2018), Sec. VIII-A, doi:10.1109/TASLP.2018.2804172.

    Examples
    --------
    >>> import revcomp
    >>> revcomp.circular_array(4, radius_m=0.05)[1].round(3).tolist()
    [0.0, 0.05, 0.0]
    """
    if n_mics < 1 or not radius_m > 0:
        raise ValueError(f"n_mics and radius_m must be positive, got {n_mics} and {radius_m}")
    if n_mics > MAX_MICS:
        raise ValueError(f"n_mics must be at most {MAX_MICS}, got {n_mics}")
    angle = 2 * np.pi * np.arange(n_mics) / n_mics
    return radius_m * np.stack([np.cos(angle), np.sin(angle), np.zeros(n_mics)], axis=1)


def arrival_delays(positions: ArrayLike, azimuth_deg: float, elevation_deg: float = 0.0) -> Real:
    """(mic,) seconds by which a plane wave from that direction reaches each microphone after microphone 0."""
    points = as_positions(positions)
    azimuth, elevation = np.radians([azimuth_deg, elevation_deg])
    towards = np.array([np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)])
    return (points[0] - points) @ towards / SPEED_OF_SOUND


def delay_steering(delays_s: Real, freqs: Real) -> Complex:
    """(freq, mic) steering vector a(k) of Eq. (1) for pure delays (mic,)."""
    return np.exp(-2j * np.pi * np.outer(freqs, delays_s))


def plane_wave(positions: ArrayLike, freqs: Real, azimuth_deg: float, elevation_deg: float = 0.0) -> Complex:
    """The steering vector a(k) of a far source, relative to microphone 0.

    Parameters
    ----------
    positions : (mic, 3)
        In metres.
    freqs : (freq,)
        In hertz, such as `Stft().freqs`.
    azimuth_deg, elevation_deg : float
        The direction of the source: anticlockwise from the x axis, and upwards from the horizontal plane.

    Returns
    -------
    steering : (freq, mic)

    References
    ----------
    Braun et al. (2018), Eq. (1) and Sec. VIII-A, doi:10.1109/TASLP.2018.2804172.

    Examples
    --------
    >>> import revcomp
    >>> revcomp.plane_wave(revcomp.circular_array(), revcomp.Stft().freqs, azimuth_deg=45).shape
    (513, 8)
    """
    return delay_steering(arrival_delays(positions, azimuth_deg, elevation_deg), freqs)


def diffuse_coherence(positions: ArrayLike, freqs: Real) -> Real:
    """The spatial coherence Γ(k) of a spherically diffuse field: sin(x) / x, with x = 2π f distance / c.

    Parameters
    ----------
    positions : (mic, 3)
        In metres.
    freqs : (freq,)
        In hertz, such as `Stft().freqs`.

    Returns
    -------
    coherence : (freq, mic, mic)
        Real and symmetric, with a unit diagonal; of rank one at 0 Hz.

    References
    ----------
    Braun et al. (2018), Eq. (4), doi:10.1109/TASLP.2018.2804172.

    Examples
    --------
    >>> import numpy as np
    >>> import revcomp
    >>> revcomp.diffuse_coherence(revcomp.circular_array(2), np.array([0.0, 500.0]))[:, 0, 1].round(2).tolist()
    [1.0, 0.53]
    """
    points = as_positions(positions)
    what = f"the coherence of {len(points)} microphones at {np.size(freqs)} frequencies"
    require_fit(what, 8 * len(points) ** 2 * np.size(freqs), MAX_MATRICES_GB)
    return pair_coherence(np.linalg.norm(points[:, None] - points, axis=-1), freqs)


def pair_coherence(spacings: Real, freqs: Real) -> Real:
    """(freq, ...) Eq. (4) for pairs of microphones that are `spacings` (...) metres apart."""
    return np.sinc(2 * np.multiply.outer(freqs, spacings) / SPEED_OF_SOUND)  # NumPy's sinc brings the factor pi


def decay_per_hop(t60: ArrayLike, hop_s: float) -> Real:
    """The share of a reverberant field's energy that is left one hop later: exp(-2αR) of Eq. (55)."""
    return 10 ** np.maximum(-6 * hop_s / np.asarray(t60), -100)


def psd_matrix(spectrum: Complex) -> Complex:
    """The mean of y yᴴ over all frames. Of a speech pause, it is the noise PSD matrix Φv.

    Parameters
    ----------
    spectrum : (mic, freq, frame)

    Returns
    -------
    matrix : (freq, mic, mic)

    References
    ----------
    Braun et al. (2018), Eq. (2), doi:10.1109/TASLP.2018.2804172.

    Examples
    --------
    >>> import numpy as np
    >>> import revcomp
    >>> pause = np.random.default_rng(0).standard_normal((4, 8000))
    >>> revcomp.psd_matrix(revcomp.stft(pause)).shape
    (513, 4, 4)
    """
    if np.ndim(spectrum) != 3 or not np.size(spectrum):
        raise ValueError(f"spectrum must have the layout (mic, freq, frame), got shape {np.shape(spectrum)}")
    mics, bins, _ = np.shape(spectrum)
    require_matrices("the PSD matrix", mics, bins)
    return np.array([y @ y.conj().T for y in spectrum.swapaxes(0, 1)]) / spectrum.shape[2]


def require_matrices(what: str, mics: int, bins: int) -> None:
    """Refuse complex matrices (freq, mic, mic) that are too large."""
    require_fit(f"{what} of {mics} microphones in {bins} bins", 16 * mics**2 * bins, MAX_MATRICES_GB)


def measured_coherence(spectrum: Complex) -> Complex:
    """(freq, mic, mic) long-term coherence of a spectrum (mic, freq, frame), Eq. (64); zero for a silent channel."""
    matrix = psd_matrix(spectrum)
    level = np.sqrt(np.einsum("kmm->km", matrix).real)
    scale = level[:, :, None] * level[:, None, :]
    return np.divide(matrix, scale, out=np.zeros_like(matrix), where=scale > 0)
