"""The post-filter of `offline.learnt`, with layers that look back only. `scripts/train_stream.py` makes its weights."""

from collections import deque
from collections.abc import Mapping
from importlib.resources import files

import numpy as np

from ...algorithms._fast.jit import kernel
from ...algorithms._fast.products import in_panels, product
from ..offline import learnt
from ..offline.beamformer import Beam
from ..offline.network import BINS
from ..offline.spectra import Power, Spectra
from .windows import Windows

WEIGHTS = str(files(__package__) / "learnt.npz")
FEATURES = learnt.FEATURES + 3


class Lookahead:
    """Holds each frame back by the windows' lookahead, and gives it its candidates and features.

    The features are those of `offline.learnt`, what came after the frame, and how short the synthesis window is.
    """

    def __init__(self, windows: Windows) -> None:
        config, bins = windows.config, min(len(windows.config.freqs), BINS)
        self._queue: deque[tuple[Beam, Power, Spectra, Power]] = deque(maxlen=windows.lookahead + 1)
        shortness = np.log2(config.window / len(windows.synthesis)) - 1
        self._features = np.full((1, BINS, FEATURES), shortness, np.float32)
        lag = round(config.window / 2 / config.hop)  # the earlier frame is half a window back, as it is offline
        self._earlier = deque([np.zeros((bins, 1), np.complex64)] * lag)
        turn = 2 * np.pi * np.arange(bins)[:, None] * lag * config.hop / config.window
        self._turn = np.exp(1j * turn).astype(np.complex64)

    def push(self, beam: Beam, gain: Power, mean: Power) -> tuple[Beam, Power, Spectra, Power]:
        """Take the newest frame. Return the one that is due, with its candidates and features (1, BINS, FEATURES)."""
        self._earlier.append(beam.output[:BINS] * self._turn)
        earlier = self._earlier.popleft()
        parts = learnt.candidates(beam, earlier, 1j * earlier)
        self._queue.append((beam, gain, parts, learnt.features(beam, gain, parts, mean)))
        beam, gain, parts, own = self._queue[0]
        self._features[..., :-3] = own
        self._features[..., -3] = self._queue[len(self._queue) // 2][3][..., 0] - own[..., 0]
        self._features[..., -2] = self._queue[-1][3][..., 0] - own[..., 0]
        return beam, gain, parts, self._features


class CausalLayers:
    """A `network.Layer` for one frame at a time. Along the frames its taps are the present and two steps back."""

    def __init__(self, weights: Mapping[str, Power]) -> None:
        self._weights = weights
        self._states: dict[str, tuple[Power, ...]] = {}
        self.frame = 0

    def __call__(
        self, name: str, x: Power, width: int, *, bands: int = 0, frames: int = 0, relu: bool = False
    ) -> Power:
        if name not in self._states:
            past, y = np.zeros((2 * frames + 1, *x.shape[1:]), np.float32), np.empty((*x.shape[:2], width), np.float32)
            self._states[name] = (
                in_panels(self._weights[name].reshape(-1, width)),
                self._weights[f"{name}.bias"],
                past,
                y,
            )
        state = self._states[name]
        _layer(x, *state, self.frame, bands, frames, relu)
        return state[-1]


@kernel(fastmath=True)
def _layer(
    x: Power, panels: Power, bias: Power, past: Power, y: Power, now: int, bands: int, frames: int, relu: bool
) -> None:
    _, count, channels = x.shape
    rows = x[0]
    if bands or frames:  # put each place's three taps side by side
        rows, present = np.zeros((count, 3 * channels), np.float32), past[now % len(past)]
        for band in range(count):
            for channel in range(channels):
                present[band, channel] = x[0, band, channel]
        for tap in range(3):
            source, shift = past[(now - (2 - tap) * frames) % len(past)], (tap - 1) * bands
            for band in range(max(-shift, 0), min(count - shift, count)):
                row, values = rows[band, tap * channels :], source[band + shift]
                for channel in range(channels):
                    row[channel] = values[channel]
    sums = np.empty((count, len(panels), 2, panels.shape[3]), np.float32)
    product(rows, panels, sums)
    flat, least = sums.reshape(count, -1), np.float32(0 if relu else -3e38)
    for band in range(count):
        for channel in range(y.shape[2]):
            y[0, band, channel] = max(flat[band, channel] + bias[band, channel], least)
