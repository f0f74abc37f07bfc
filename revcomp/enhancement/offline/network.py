"""A small convolutional network over time and frequency: a U-Net with three resolutions of frequency.

`network` is its only definition. It leaves the arithmetic to a `Layer`: NumPy's here, and PyTorch's for training.
"""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
from scipy.linalg import blas

from .spectra import Power

BINS = 256  # up to 8 kHz

Tensor = Any  # (..., frame, band, channel), of NumPy or PyTorch


class Layer(Protocol):
    """Maps the channels at each place to `width` new ones, through the weights of that `name`.

    With `bands` or `frames` it also takes in the two neighbours that many steps away, along that axis.
    """

    def __call__(
        self, name: str, x: Tensor, width: int, *, bands: int = 0, frames: int = 0, relu: bool = False
    ) -> Tensor: ...


def network(features: Tensor, outputs: int, layer: Layer) -> Tensor:
    """From `features` (..., frame, BINS, feature) to (..., frame, BINS, `outputs`)."""

    def block(name: str, x: Tensor, bands: int, frames: int) -> Tensor:
        hidden = layer(f"{name}.in", x, x.shape[-1], bands=bands, relu=True)
        return x + layer(f"{name}.out", hidden, x.shape[-1], frames=frames)

    inputs = _split(features, 64)
    fine = block("fine", layer("fine", inputs, 32, relu=True), 1, 1)
    coarse = layer("coarse", _split(fine, 16), 48)
    for depth, (bands, frames) in enumerate([(1, 1), (1, 2)]):
        coarse = block(f"coarse{depth}", coarse, bands, frames)
    whole = layer("whole", _split(layer("narrow", coarse, 12), 1), 96)
    for frames in (2, 6, 16, 32):
        whole = whole + layer(f"whole{frames}.out", whole.clip(min=0), 96, frames=frames)
    coarse = coarse + layer("widen.out", _split(layer("spread", whole, 192, relu=True), 16), 48)
    for depth, (bands, frames) in enumerate([(2, 4), (1, 1)], 2):
        coarse = block(f"coarse{depth}", coarse, bands, frames)
    fine = block("refined", fine + _split(layer("refine.out", coarse, 128), 64), 1, 1)
    hidden = (layer("head", fine, 64) + layer("skip", inputs, 64)).clip(min=0)
    return _split(layer("result.out", hidden, 4 * outputs), BINS)


def _split(x: Tensor, bands: int) -> Tensor:
    """The same numbers in that many bands: neighbouring bands become channels of one, or the reverse."""
    return x.reshape(*x.shape[:-2], bands, -1)


def evaluate(features: Power, outputs: int, weights: Mapping[str, Power]) -> Power:
    """`network` on (frame, BINS, feature). A layer's weights are (tap, channel, width), and its bias (band, width)."""

    def layer(name: str, x: Power, width: int, *, bands: int = 0, frames: int = 0, relu: bool = False) -> Power:
        taps, (length, count, channels) = weights[name], x.shape
        y = np.empty((length, count, width), np.float32)
        y[:] = weights[f"{name}.bias"]
        rows, sums = x.reshape(-1, channels), y.reshape(-1, width)
        add_product(sums, rows, taps[len(taps) // 2])
        if step := bands + frames * count:  # in rows
            add_product(sums[step:], rows[:-step], taps[0])
            add_product(sums[:-step], rows[step:], taps[2])
        if bands:  # the outer bands have no neighbours in the next frame
            y[1:, :bands] -= x[:-1, -bands:] @ taps[0]
            y[:-1, -bands:] -= x[1:, :bands] @ taps[2]
        return np.maximum(y, 0, out=y) if relu else y

    return network(features, outputs, layer)


def add_product(sums: Power, rows: Power, matrix: Power) -> None:
    """`sums += rows @ matrix`, with no array in between."""
    if len(sums):
        blas.sgemm(1.0, matrix.T, rows.T, 1.0, sums.T, overwrite_c=True)
