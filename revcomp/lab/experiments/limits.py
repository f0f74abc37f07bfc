"""What limits the Wiener filter: its post-filter with oracles that `mwf` cannot take, and the scores of an output."""

import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import scipy.fft
from scipy.ndimage import convolve1d

from ...algorithms._fast.wiener import beamform, decision_directed
from ...algorithms.arrays import Complex, Real
from ...algorithms.checks import BETA, at_hop, read_only
from ...algorithms.constants import TINY
from ...algorithms.transform import istft, stft
from ...algorithms.wiener import GAIN_FLOOR, LOADING, PRIOR_WEIGHT
from .. import measures
from ..evaluation import log_errors
from ..methods import smoothed
from ..scenes import Scene

ENVELOPE_HZ = 250.0  # the width, at half its height, of a Hann window that hides the harmonics
BASS_HZ = (50.0, 300.0)
MIDDLE_HZ = (300.0, 4000.0)


def with_post_filter_oracles(scene: Scene, psd: Real) -> dict[str, Complex]:
    """Outputs (freq, frame) of the paper's filter for φd = `psd`, each with one input of its post-filter made true.

    "oracle φx" is |X|² of each bin. It is also smoothed in time, by the paper's β, and in frequency, over ENVELOPE_HZ.
    "oracle residual" is the power of all else in that bin of the beamformer's output, in place of 1 / (aᴴ Φ⁻¹ a).
    """
    signals, phi_d = [read_only(scene.spectrum)], read_only(np.ascontiguousarray(psd))
    (beam,), residual, _ = beamform(signals, phi_d, scene.model, LOADING, keep_weights=False)
    desired, hop_s = stft(scene.direct[0], scene.stft), scene.stft.hop_s

    def filtered(speech: Real) -> Complex:
        return beam * np.maximum(speech / (speech + residual + TINY), GAIN_FLOOR)  # (8)

    phi_x, true_residual = np.abs(desired) ** 2, np.abs(beam - desired) ** 2
    taper = np.hanning(2 * math.ceil(ENVELOPE_HZ / scene.stft.freqs[1]) + 1)
    return {
        "oracle residual": beam * decision_directed(beam, true_residual, {}, at_hop(PRIOR_WEIGHT, hop_s), GAIN_FLOOR),
        "oracle φx": filtered(phi_x),
        "oracle φx, smoothed in frequency": filtered(convolve1d(phi_x, taper / taper.sum(), axis=0, mode="mirror")),
        "oracle φx, smoothed in time": filtered(smoothed(phi_x, at_hop(BETA, hop_s))),
    }


def output_scores(
    scene: Scene, output: Complex, names: Sequence[str] = ("pesq", "stoi", "colouration", "bass_db")
) -> dict[str, float]:
    """The named scores of an output (freq, frame) against the direct sound, and NaN for each that has no value."""
    desired = scene.direct[0]
    speech = istft(output, scene.stft, length=len(desired))
    metrics = {"pesq": measures.pesq, "stoi": measures.stoi, "colouration": measures.colouration, "bass_db": bass_db}
    scores = dict.fromkeys(names, np.nan)
    for name in names:
        with suppress(measures.Unmeasurable):
            scores[name] = metrics[name](desired, speech, scene.stft.rate)
    return scores


def scored_share(scene: Scene) -> float:
    """The share of the bins on which the scoring rule "common" compares estimators."""
    return float(np.mean(~np.isnan(log_errors(scene, scene.oracle, "common"))))


def bass_db(desired: Real, output: Real, rate: int) -> float:
    """The gain that the desired signal (sample,) has had in the bass, over its gain in the middle band; 0 if equal.

    Each gain is a least-squares fit, so interference that is left in the output does not count as bass.
    """
    wanted, got = scipy.fft.rfft([desired, output])
    freqs = scipy.fft.rfftfreq(len(desired), 1 / rate)
    bands = ((freqs >= low) & (freqs < high) for low, high in (BASS_HZ, MIDDLE_HZ))
    bass, middle = (abs(np.vdot(wanted[band], got[band]) / np.vdot(wanted[band], wanted[band])) for band in bands)
    return float(20 * np.log10(bass / middle))
