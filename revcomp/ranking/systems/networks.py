"""GTCRN (Rong et al., 2024) and UL-UNAS (Rong et al., 2026), two one-microphone networks, from their ONNX files."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.signal import ShortTimeFFT
from scipy.signal.windows import hann

from ...algorithms.arrays import Real
from ...lab import corpus

RATE, SIZE, HOP = 16000, 512, 256


def gtcrn(signal: Real, rate: int) -> Real:
    """(sample,) microphone 0 of (mic, sample), enhanced."""
    return _frame_by_frame("gtcrn*", np.sqrt(hann(SIZE, sym=False)), signal[0], rate)


def ul_unas(signal: Real, rate: int) -> Real:
    """(sample,) microphone 0 of (mic, sample), enhanced."""
    return _frame_by_frame("ulunas*", hann(SIZE, sym=False), signal[0], rate)


def fetch_networks(*, download: bool = True) -> list[Path]:
    return corpus.fetch("models", download=download)


def try_networks() -> None:
    """Raise whatever keeps the networks from running."""
    for network in (gtcrn, ul_unas):
        network(np.ones((1, SIZE)), RATE)


def _frame_by_frame(model: str, window: Real, signal: Real, rate: int) -> Real:
    """The network maps a frame and its state to a cleaned frame and its next state."""
    if rate != RATE:
        raise ValueError(f"the networks work at {RATE} Hz, got {rate}")
    session, transform = _session(model), ShortTimeFFT(window, HOP, RATE, phase_shift=None)
    names = [given.name for given in session.get_inputs()]
    state = [np.zeros(given.shape, np.float32) for given in session.get_inputs()[1:]]
    frames = np.ascontiguousarray(transform.stft(signal).T, np.complex64)  # (frame, freq)
    for parts in frames.view(np.float32).reshape(len(frames), 1, -1, 1, 2):
        parts[:], *state = session.run(None, dict(zip(names, [parts, *state], strict=True)))
    return transform.istft(frames.T, k1=len(signal))


@cache
def _session(model: str) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(str(corpus.fetch("models", model)[0]), options)
