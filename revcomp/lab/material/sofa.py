"""Impulse responses in a SOFA file (AES69), of the data types FIR, FIRE and FIR-E."""

import re
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import scipy.fft

from ...algorithms.arrays import Real
from ..remarks import remark
from ..text_table import METRES_PER_UNIT

POSITIONS = 6  # a file may hold thousands of directions
MAX_EMITTERS = 64
MAX_DELAY_S = 1.0


class Measurement(NamedTuple):
    """The response (receiver, sample) to one emitter, which is `metres` from the listener; 0 if that is not known."""

    name: str
    response: Real
    rate: int
    metres: float


def read_sofa(path: Path, rows: Sequence[int] | None = None) -> list[Measurement]:
    """Each emitter in the measurements `rows`: by default enough for `POSITIONS`, spread evenly over the file."""
    try:
        with h5py.File(path) as file:
            return _measurements(file, path, rows)
    except (OSError, KeyError, IndexError, TypeError, ValueError) as error:
        raise ValueError(f"{path}: not a SOFA file of impulse responses ({error})") from None


def _measurements(file: h5py.File, path: Path, rows: Sequence[int] | None) -> list[Measurement]:
    if "Data.IR" not in file:
        raise ValueError(f"it has no Data.IR, and its DataType is {_text(file, 'DataType').upper() or 'missing'}")
    data = file["Data.IR"]
    if data.ndim not in (3, 4) or not data.size:
        raise ValueError(f"Data.IR has the shape {data.shape}")
    if "harmonics" in _text(file.get("EmitterPosition", file), "Type"):
        raise ValueError("its emitters are spherical harmonics, not positions")
    # FIRE is (measurement, receiver, emitter, sample), and FIR-E has the last two swapped. Samples outnumber emitters.
    count, receivers, *others = data.shape
    n_emitters = min(others) if data.ndim == 4 else 1
    emitters = _spread(n_emitters, MAX_EMITTERS)
    if rows is None:
        rows = _spread(count, -(-POSITIONS // n_emitters))
        if (used := len(rows) * len(emitters)) < count * n_emitters:
            remark(f"{path.name}: {used} of its {count * n_emitters} responses are used, spread evenly over the file")
    rates = np.broadcast_to(np.ravel(file["Data.SamplingRate"]), count)
    delays = np.broadcast_to(np.atleast_3d(file.get("Data.Delay", 0.0)), (count, receivers, n_emitters))

    found = []
    for row, emitter in product(rows, emitters):
        name = f"{path.stem}, measurement {row}"
        if data.ndim == 3:
            response = data[row]
        else:
            response = data[row, :, emitter] if others[0] == n_emitters else data[row, :, :, emitter]
        if n_emitters > 1:
            name += f", emitter {emitter}"
        delay = delays[row, :, emitter] - delays[row, :, emitter].min()
        if not (np.isfinite(response).all() and 1000 <= rates[row] < np.inf and delay.max() < MAX_DELAY_S * rates[row]):
            raise ValueError(f"measurement {row} has an impossible sample, rate or delay")
        metres = _metres(file, row, emitter if data.ndim == 4 else None)
        found.append(Measurement(name, _delayed(response.astype(float), delay), round(rates[row]), metres))
    return found


def _spread(count: int, wanted: int) -> list[int]:
    return np.unique(np.linspace(0, count - 1, wanted).round().astype(int)).tolist()


def _delayed(response: Real, delays: Real) -> Real:
    """(receiver, sample) each channel later by its delay in samples, which need not be whole."""
    if not delays.any():
        return response
    length = response.shape[1] + int(np.ceil(delays.max()))
    shift = np.exp(-2j * np.pi * delays[:, None] * scipy.fft.rfftfreq(2 * length))
    return scipy.fft.irfft(scipy.fft.rfft(response, 2 * length) * shift)[:, :length]


def _metres(file: h5py.File, row: int, emitter: int | None) -> float:
    """From the listener to an emitter, or to the centre of all. Emitters are given in the source's own coordinates."""
    source, listener = (_points(file, name, row, [0, 0, 0])[0] for name in ("SourcePosition", "ListenerPosition"))
    emitters = _points(file, "EmitterPosition", row, [0, 0, 0])
    local = emitters.mean(axis=0) if emitter is None or len(emitters) == 1 else emitters[emitter]
    view = _points(file, "SourceView", row, [1, 0, 0])[0]
    left = np.cross(_points(file, "SourceUp", row, [0, 0, 1], described_by="SourceView")[0], view)
    axes = np.array([view, left, np.cross(view, left)]) if left.any() else np.eye(3)
    return float(np.linalg.norm(source + local @ (axes / np.linalg.norm(axes, axis=1, keepdims=True)) - listener))


def _points(file: h5py.File, name: str, row: int, default: list[int], described_by: str | None = None) -> Real:
    """(point, 3) Cartesian metres of a variable in one measurement: one point, or one for each emitter."""
    if name not in file:
        return np.array([default], float)
    values = np.asarray(file[name], float)
    if name == "EmitterPosition":  # (emitter, 3, measurement)
        values = np.atleast_3d(values)
        points = values[:, :, row if values.shape[2] > 1 else 0]
    else:  # (measurement, 3)
        values = values.reshape(-1, 3)
        points = values[[row if len(values) > 1 else 0]]
    described = file[name] if "Type" in file[name].attrs else file.get(described_by or name, file[name])
    kind, units = _text(described, "Type"), re.findall("[a-z]+", _text(described, "Units")) or [""]
    scale = METRES_PER_UNIT.get(units[-1], 1.0)
    if not (kind == "spherical" or (not kind and units[0].startswith(("deg", "rad")))):
        return scale * points
    azimuth, elevation = points[:, :2].T if units[0].startswith("rad") else np.radians(points[:, :2].T)
    directions = [np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)]
    return scale * points[:, 2:] * np.transpose(directions)


def _text(owner: h5py.HLObject, attribute: str) -> str:
    """An attribute in lower case, or "" if it is absent or empty."""
    value = np.ravel(owner.attrs.get(attribute, ""))[0]
    text = value.decode(errors="replace") if isinstance(value, bytes) else value
    return text.strip().lower() if isinstance(text, str) else ""
