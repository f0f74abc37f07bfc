"""The checks that spectra, PSDs and options pass on their way into the estimators and the Wiener filter."""

import difflib
import warnings
from collections.abc import Iterable
from numbers import Integral
from numbers import Real as Number
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .arrays import Complex, Real
from .model import Model
from .transform import BRAUN_STFT

Backend = Literal["numba", "numpy"]

BETA = 0.73  # Braun et al. (2018), Sec. VIII-A, at their hop of 16 ms


def read_only(array: NDArray) -> NDArray:
    """A view that cannot be written to. Kernels are compiled once, for such views."""
    view = array.view()
    view.flags.writeable = False
    return view


def require_model(model: object) -> None:
    """Refuse anything but a `Model`."""
    if not isinstance(model, Model):
        raise ValueError(f"model must be a revcomp.Model, got {type(model).__name__}")


def as_spectrum(spectrum: ArrayLike, model: Model, name: str = "spectrum") -> Complex:
    """Return a read-only (mic, freq, frame) spectrum that fits the model."""
    require_model(model)
    values = np.asarray(spectrum)
    if values.dtype.kind not in "cfiu":
        raise ValueError(f"{name} must hold numbers, got {values.dtype}")
    mics, bins = model.steering.T.shape
    if values.ndim == 2 and mics == 1:
        values = values[None]
    if values.ndim != 3 or values.shape[:2] != (mics, bins) or values.size == 0:
        raise ValueError(
            f"{name} must have the layout (mic, freq, frame) with the model's {mics} microphones and {bins} bins "
            f"and at least one frame, got shape {np.shape(spectrum)}"
        )
    if mics > 1 and values.dtype.kind != "c" and 0 <= values.min() < values.max():
        raise ValueError(f"{name} holds magnitudes or powers, without the phases: pass the complex output of stft")
    values = np.ascontiguousarray(values, np.complex128)
    if not np.vdot(values, values).real < 1e120:
        mic, k, n = np.unravel_index(np.abs(values).argmax(), values.shape)
        raise ValueError(
            f"{name} must be finite and have a norm below 1e60, "
            f"and holds {values[mic, k, n]} in channel {mic}, bin {k}, frame {n}"
        )
    return read_only(values)


def warn_if_few_frames(function: str, spectrum: Complex, stacklevel: int) -> None:
    """A call with a frame or two is most likely one of many, each of which starts its averages from zero."""
    if spectrum.shape[2] <= 2:
        warnings.warn(
            f"{function} keeps no state between calls, so its averages start from zero in each, and so few frames "
            f"({spectrum.shape[2]}) give a wrong result; to process frame by frame, use revcomp.OnlineMwf",
            stacklevel=stacklevel + 1,
        )


def as_psd(psd: ArrayLike, spectrum: Complex, name: str = "psd", *, floor: bool = False) -> Real:
    """Return a real, finite (freq, frame) PSD for the spectrum. Negative values are an error, or 0 with `floor`."""
    values = np.asarray(psd)
    if values.shape != spectrum.shape[1:]:
        raise ValueError(f"{name} must have the shape (freq, frame) = {spectrum.shape[1:]}, got {values.shape}")
    if values.dtype.kind not in "fiu":
        raise ValueError(f"{name} must hold real numbers, got {values.dtype}")
    values = np.ascontiguousarray(values, np.float64)
    if not np.isfinite(values).all():
        k, n = np.argwhere(~np.isfinite(values))[0]
        raise ValueError(f"{name} holds NaN or infinity, first in bin {k}, frame {n}")
    if floor:
        return np.maximum(values, 0.0)
    if values.min() < 0:
        raise ValueError(f"{name} must not be negative, got {values.min()}")
    return read_only(values)


def number(name: str, value: object, low: float = -np.inf, high: float = np.inf) -> float:
    """Return an option as a finite float from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Number) or not np.isfinite(float(value)):
        raise ValueError(f"{name} must be a finite number, got {value!r}")
    if not low <= float(value) <= high:
        limits = f"be at least {low:g}" if high == np.inf else f"lie between {low:g} and {high:g}"
        raise ValueError(f"{name} must {limits}, got {value!r}")
    return float(value)


def count(name: str, value: object, low: int, high: int) -> int:
    """Return an option as a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number from {low} to {high}, got {value!r}")
    return int(value)


def flag(name: str, value: object) -> bool:
    """Return an option that is True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def one_of(name: str, value: object, *known: str) -> str:
    """Return an option that is one of a few words."""
    if not isinstance(value, str) or value not in known:
        raise ValueError(f"{name} must be {' or '.join(map(repr, known))}, got {value!r}")
    return value


def is_compiled(backend: object) -> bool:
    """Whether the option `backend` asks for the compiled twins."""
    return one_of("backend", backend, "numba", "numpy") == "numba"


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest known one, if any is near, and all of them."""
    names = {name.lower(): name for name in known}
    guess = "".join(f"did you mean {names[near]!r}? " for near in difflib.get_close_matches(word.lower(), names, n=1))
    return f"; {guess}choose from {', '.join(names.values())}"


def beta_from_time_constant(seconds: float, hop_s: float) -> float:
    """The weight of the past in a recursive average that forgets by 1/e in that time."""
    return float(np.exp(-hop_s / seconds)) if seconds else 0.0


def at_hop(weight: float, hop_s: float) -> float:
    """The weight that has the same memory at this hop as `weight` has at the paper's 16 ms."""
    return float(weight ** (hop_s / BRAUN_STFT.hop_s))


def forgetting_factor(model: Model, beta: float | None, time_constant_s: float | None) -> float:
    """β of the recursive averages, from either option. By default the paper's memory is kept at any hop."""
    if beta is not None and time_constant_s is not None:
        raise ValueError("beta and time_constant_s set the same thing: give one of them")
    if time_constant_s is not None:
        return beta_from_time_constant(number("time_constant_s", time_constant_s, 0, 3600), model.stft.hop_s)
    if beta is None:
        return at_hop(BETA, model.stft.hop_s)
    if number("beta", beta, 0, 1) == 1:
        raise ValueError("beta must be below 1, or the average never moves")
    return float(beta)
