"""The layers of `revcomp.enhancement.offline.network` with gradients, for one scene at a time.

PyTorch's convolutions take twice as long for so few channels as these plain matrix products.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from revcomp.enhancement.offline.network import add_product
from revcomp.lab.files import atomic_path


class Layers:
    """A `network.Layer` that makes its weights on first use. `causal` layers look two steps back, and none ahead."""

    def __init__(self, *, causal: bool = False) -> None:
        self.causal = causal
        self.weights: dict[str, Tensor] = {}  # (tap, channel, width)
        self.biases: dict[str, Tensor] = {}  # (band, width)

    def __call__(
        self, name: str, x: Tensor, width: int, *, bands: int = 0, frames: int = 0, relu: bool = False
    ) -> Tensor:
        _, count, channels = x.shape
        steps = [-2, -1, 0] if frames and self.causal else [-1, 0, 1] if bands or frames else [0]
        if name not in self.weights:  # what is added to a residual path starts small
            scale = (0.2 if name.endswith(".out") else 1.4 if relu else 1.0) / np.sqrt(len(steps) * channels)
            self.weights[name] = (scale * torch.randn(len(steps), channels, width)).requires_grad_()
            self.biases[name] = torch.zeros(count, width, requires_grad=True)
        shifts = [step * (bands + frames * count) for step in steps]
        y = _Convolution.apply(x.contiguous(), self.weights[name], self.biases[name], shifts, bands)
        return y.relu_() if relu else y

    def load(self, stored: Mapping[str, np.ndarray]) -> None:
        """The reverse of `save`."""
        for name in (name for name in stored if not name.endswith(".bias")):
            self.weights[name] = torch.tensor(stored[name], requires_grad=True)
            self.biases[name] = torch.tensor(stored[f"{name}.bias"], requires_grad=True)

    def save(self, path: Path) -> None:
        """Rounded to eight significant bits, and laid out as `network.evaluate` reads them."""
        stored = self.weights | {f"{name}.bias": bias for name, bias in self.biases.items()}
        with atomic_path(path) as partial:
            np.savez_compressed(partial, **{name: x.detach().bfloat16().half().numpy() for name, x in stored.items()})


class _Convolution(torch.autograd.Function):
    """Each tap reads x (frame, band, channel) so many rows away, a row being one band of one frame."""

    @staticmethod
    def forward(context: Any, x: Tensor, taps: Tensor, bias: Tensor, shifts: list[int], bands: int) -> Tensor:
        context.save_for_backward(x, taps)
        context.shifts, context.bands = shifts, bands
        y = bias.expand(len(x), -1, -1).clone(memory_format=torch.contiguous_format)
        for tap, shift in zip(taps.detach().numpy(), shifts, strict=True):
            _add_shifted(y.numpy(), x.detach().numpy(), tap, shift, bands)
        return y

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, taps = (each.detach().numpy() for each in context.saved_tensors)
        dy, dtaps = gradient.contiguous().numpy(), np.zeros_like(taps)
        dx = np.zeros_like(x) if context.needs_input_grad[0] else None
        for tap, dtap, shift in zip(taps, dtaps, context.shifts, strict=True):
            if dx is not None:
                _add_shifted(dx, dy, tap.T, -shift, context.bands)
            for sign, written, read in _meetings(dy, x, shift, context.bands):
                dtap += sign * (_rows(read).T @ _rows(written))
        return None if dx is None else torch.from_numpy(dx), torch.from_numpy(dtaps), gradient.sum(dim=0), None, None


def _add_shifted(y: np.ndarray, x: np.ndarray, matrix: np.ndarray, shift: int, bands: int) -> None:
    for sign, written, read in _meetings(y, x, shift, bands):
        if sign > 0:
            add_product(written, read, matrix)
        else:
            written -= (_rows(read) @ matrix).reshape(written.shape)


def _meetings(y: np.ndarray, x: np.ndarray, shift: int, bands: int) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Views of y and of the rows of x that they read, with sign 1; with sign -1, those that lie in different frames."""
    ahead, behind = slice(abs(shift), None), slice(None, -abs(shift) or None)
    yield (1, _rows(y)[behind], _rows(x)[ahead]) if shift > 0 else (1, _rows(y)[ahead], _rows(x)[behind])
    if bands and shift:
        yield (-1, y[:-1, -bands:], x[1:, :bands]) if shift > 0 else (-1, y[1:, :bands], x[:-1, -bands:])


def _rows(values: np.ndarray) -> np.ndarray:
    return values.reshape(-1, values.shape[-1])
