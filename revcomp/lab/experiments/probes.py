"""How an estimator behaves, found by trying it: its speed, and whether it looks ahead."""

import os
import time
from copy import copy

import numpy as np

from ...algorithms.arrays import Complex
from ...algorithms.model import Model
from ...algorithms.transform import Stft
from ..methods import Method
from ..scenes import Scene

LEAST_S = 0.25 if os.name == "nt" else 0.08  # the clock of CPU time ticks at 16 ms on Windows


def real_time_factor(scene: Scene, method: Method, least_s: float = LEAST_S) -> float:
    """Seconds of CPU time for each second of sound, from spectrum and model to PSD.

    Other work on the machine hardly changes CPU time. Warm calls are summed until they have taken `least_s`, or
    the clock on the wall has gone ten times as far.
    """
    method(scene.spectrum[..., :16], scene.model)
    seconds: list[float] = []
    deadline = time.perf_counter() + 10 * least_s
    while not seconds or (sum(seconds) < least_s and time.perf_counter() < deadline):
        model = copy(scene.model)  # a new object, so that no set-up is remembered
        start = time.process_time()
        method(scene.spectrum, model)
        seconds.append(time.process_time() - start)
    return float(np.mean(seconds)) / (scene.spectrum.shape[2] * scene.stft.hop_s)


def is_causal(scene: Scene, method: Method) -> bool:
    """Whether the first half of the estimate stays as it is when the second half of the input is another."""
    spectrum = scene.spectrum[..., : round(3 / scene.stft.hop_s)]
    half = spectrum.shape[2] // 2
    changed = spectrum.copy()
    changed[..., half:] = 10 * spectrum[::-1, :, half:][..., ::-1]
    before, after = (method(values, scene.model)[:, :half] for values in (spectrum, changed))
    return bool(np.allclose(before, after, rtol=1e-5, atol=1e-9 * before.mean()))


def few_bins(spectrum: Complex, model: Model, bins: list[int]) -> tuple[Complex, Model]:
    """Three or more bins of a spectrum at a hop of 16 ms, with their model: enough to try the slow NumPy backend."""
    size = 2 * (len(bins) - 1)
    parts = model.steering[bins], model.coherence[bins], model.noise[bins]
    return spectrum[:, bins], Model(*parts, t60=model.t60, drr_db=model.drr_db, stft=Stft(125, 4, 2, size))
