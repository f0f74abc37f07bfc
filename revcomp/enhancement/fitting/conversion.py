"""A model of the blind chain, whose STFT is fixed, for the STFT that the user works with."""

from dataclasses import replace
from functools import partial

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.ndimage import convolve1d

from ...algorithms.field import decay_per_hop
from ...algorithms.model import Model, room_by_bin
from ...algorithms.transform import Stft
from ..methods import drr_of


def converted(model: Model, config: Stft) -> Model:
    """The same sound field for another transform at the same rate. The model's T60 is one number."""
    interpolated = partial(_interpolated, old=model.stft, new=config)
    phase = np.unwrap(np.angle(model.steering), axis=0)
    t60, drr_db = room_by_bin(model)
    late_share = decay_per_hop(t60, config.hop_s - model.stft.hop_s) / (1 + 10 ** (drr_db / 10))
    return Model(
        interpolated(np.abs(model.steering)) * np.exp(1j * interpolated(phase)),
        interpolated(model.coherence),
        through_window(model.noise, model.stft, config),
        t60=model.t60,
        drr_db=drr_of(interpolated(late_share)),
        stft=config,
    )


def through_window(psd: NDArray, old: Stft, new: Stft) -> NDArray:
    """A PSD (freq, ...) as the new transform shows it: scaled by the energy of its window, and with its leakage."""
    shorter = replace(old, window=min(old.window, new.window), hop=1)
    leakage = np.abs(np.fft.fft(shorter.analysis_window, old.fft_size)) ** 2
    two_sided = np.concatenate([psd, psd[(old.fft_size - 1) // 2 : 0 : -1].conj()])
    smoothed = convolve1d(two_sided, np.fft.fftshift(leakage / leakage.sum()), axis=0, mode="wrap")
    return _interpolated(smoothed[: len(psd)], old, new) * new.window / old.window


def _interpolated(values: NDArray, old: Stft, new: Stft) -> NDArray:
    """Linearly between the bins of (freq, ...), which keeps matrices positive semidefinite."""
    return scipy.interpolate.make_interp_spline(old.freqs, values, k=1)(new.freqs.clip(max=old.freqs[-1]))
