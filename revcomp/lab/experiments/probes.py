"""How an estimator behaves, found by trying it: its speed, and whether it looks ahead."""

import time
from dataclasses import replace

import numpy as np

from ..methods import Method
from ..scenes import Scene


def real_time_factor(scene: Scene, method: Method, repeats: int = 2) -> float:
    """Seconds taken for each second of sound, from spectrum and model to PSD: the best of some warm calls."""
    method(scene.spectrum[..., :16], scene.model)
    seconds = []
    for _ in range(repeats):
        model = replace(scene.model)  # a new object, so that no set-up is remembered
        start = time.perf_counter()  # the clock of CPU time ticks at 16 ms on Windows
        method(scene.spectrum, model)
        seconds.append(time.perf_counter() - start)
    return min(seconds) / (scene.spectrum.shape[2] * scene.stft.hop_s)


def is_causal(scene: Scene, method: Method) -> bool:
    """Whether the first half of the estimate stays as it is when the second half of the input is another."""
    spectrum = scene.spectrum[..., : round(3 / scene.stft.hop_s)]
    half = spectrum.shape[2] // 2
    changed = spectrum.copy()
    changed[..., half:] = 10 * spectrum[::-1, :, half:][..., ::-1]
    before, after = (method(values, scene.model)[:, :half] for values in (spectrum, changed))
    return bool(np.allclose(before, after, rtol=1e-5, atol=1e-9 * before.mean()))
