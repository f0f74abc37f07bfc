"""How far a network's output is from the direct sound."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d

from revcomp.enhancement.offline.network import BINS
from revcomp.lab.measures.timbre import BAND_EDGES_HZ

FREQS = np.arange(BINS) * 8000 / BINS
WINDOW = torch.hann_window(2 * BINS).sqrt()


def _band_matrix(edges_hz: np.ndarray) -> Tensor:
    return torch.tensor(np.digitize(FREQS, edges_hz)[:, None] == np.arange(1, len(edges_hz)), dtype=torch.float32)


BARK_BANDS = _band_matrix(600 * np.sinh(np.linspace(np.arcsinh(90 / 600), np.arcsinh(8000 / 600), 37)))
THIRD_OCTAVES = _band_matrix(134 * 2 ** (np.arange(16) / 3))  # of STOI
TIMBRE_BANDS = _band_matrix(BAND_EDGES_HZ)


def spectra(signals: Tensor) -> Tensor:
    """(scene, 2, frame, BINS) real and imaginary parts for (scene, sample), 16 ms a frame."""
    spectrum = torch.fft.rfft(signals.unfold(1, 2 * BINS, BINS) * WINDOW)[..., :BINS]
    return torch.stack([spectrum.real, spectrum.imag], dim=1)


def losses(output: Tensor, target: Tensor, *, colouration: bool = True) -> dict[str, Tensor]:
    """Four views of the error in signals (scene, sample). The target's spectra have a mean power of one."""
    output, target = spectra(output), spectra(target)
    power, wanted = (spectrum.square().sum(dim=1) + 1e-7 for spectrum in (output, target))
    size, wanted_size = (0.15 * power.log()).exp(), wanted**0.15
    cosine = (output * target).sum(dim=1) * (power * wanted).rsqrt()
    spectral = (size - wanted_size).square() + 0.3 * size * wanted_size * (1 - cosine)
    return {
        "spectral": spectral.mean(),
        "loudness": 0.3 * _loudness_error(power @ BARK_BANDS / BINS, wanted @ BARK_BANDS / BINS),
        "envelope": 0.15 * _envelope_error((power @ THIRD_OCTAVES).sqrt(), (wanted @ THIRD_OCTAVES).sqrt()),
        "colouration": 0.1 * colouration * _colouration(power, wanted),
    }


def level_error(output: Tensor, target: Tensor) -> Tensor:
    """The squared log ratio of the powers of signals (scene, sample), over each quarter of a second.

    A held note has its power in a few bins, so the other terms hardly rise when it is lowered.
    """
    power, wanted = (avg_pool1d(spectra(x).square().sum(dim=1).mean(dim=2)[:, None], 16, 8) for x in (output, target))
    return 0.12 * ((power + 0.1) / (wanted + 0.1)).log().square().mean()


def _loudness_error(power: Tensor, wanted: Tensor) -> Tensor:
    """Differences of loudness in (scene, frame, band), after Martín-Doñas et al. (2018).

    Steady colouration and slow changes of level count little, and added sound counts more than missing sound.
    """
    colour = (power.mean(dim=1, keepdim=True) + 1e-4) / (wanted.mean(dim=1, keepdim=True) + 1e-4)
    wanted = wanted * colour.clip(0.1, 10)
    level = (wanted.sum(dim=2, keepdim=True) + 3e-4) / (power.sum(dim=2, keepdim=True) + 3e-4)
    power = power * level.clip(1e-3, 5) ** 0.7
    loudness, wanted_loudness = (power + 1e-7) ** 0.23, (wanted + 1e-7) ** 0.23
    heard = ((loudness - wanted_loudness).abs() - 0.2 * torch.minimum(loudness, wanted_loudness)).relu()
    added = ((power + 3e-6) / (wanted + 3e-6) - 1.5).clip(0, 10)
    frames = (heard.square().mean(dim=2) + 1e-8).sqrt() + 0.3 * (heard * added).mean(dim=2)
    return (avg_pool1d(frames[:, None] ** 4, 20, 10) + 1e-12).sqrt().mean(dim=2).sqrt().mean()


def _envelope_error(envelope: Tensor, wanted: Tensor) -> Tensor:
    """One less the correlation of (scene, frame, band) over 0.4 s, during speech: what intelligibility needs."""
    ours, theirs = (values.unfold(1, 24, 8) for values in (envelope, wanted))
    speech = (theirs.square().mean(dim=3).sum(dim=2, keepdim=True) > 1).float()
    ours, theirs = (values - values.mean(dim=3, keepdim=True) for values in (ours, theirs))
    correlation = (ours * theirs).sum(dim=3) * (ours.square().sum(dim=3) * theirs.square().sum(dim=3) + 1e-6).rsqrt()
    return (speech * (1 - correlation)).mean()


def _colouration(power: Tensor, wanted: Tensor) -> Tensor:
    """How far the voice's gain in each band is from one, for (scene, frame, BINS).

    The other terms are least if a band is lowered wherever its noise is strong, which makes the voice dull.
    """
    energy, shared = wanted.sum(dim=1) @ TIMBRE_BANDS, (power * wanted).sqrt().sum(dim=1) @ TIMBRE_BANDS
    floor = 1e-3 * energy.amax(dim=1, keepdim=True) + 10
    return ((shared + floor) / (energy + floor)).log().square().mean()
