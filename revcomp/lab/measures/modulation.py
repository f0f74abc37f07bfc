"""The speech-to-reverberation modulation energy ratio (Falk et al., 2010; normalised: Santos et al., 2014).

Both follow the authors' SRMRToolbox with its full filter bank, and need no reference.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...algorithms._fast.jit import kernel
from ...algorithms._fast.lanes import WIDTH, load, power, splat, store
from ...algorithms.arrays import Real
from .gammatone import CHANNELS, LANES, bandwidths, envelopes
from .signals import as_mono, check_rate, require_sound

FRAME_MS = 256
HOP_MS = 64
PAUSE_POWER = 1e-5  # relative to the largest sample's
PAUSE_S = 0.05
NORMALISED_RANGE = 1e-3
BANDWIDTH_SHARE = 0.9

_BANDS = 8
_SPEECH_BANDS = 4
_OVERLAP = FRAME_MS // HOP_MS
_CENTRES_HZ = {"srmr": np.geomspace(4, 128, _BANDS), "srmr_norm": np.geomspace(4, 30, _BANDS)}


def srmr(signal: ArrayLike, rate: int) -> float:
    """Energy of the slow modulations of speech over that of the fast ones of reverberation. Higher is better."""
    return modulation_ratios(signal, rate, ["srmr"])["srmr"]


def srmr_norm(signal: ArrayLike, rate: int) -> float:
    """SRMR with modulations up to 30 Hz and a range of 30 dB, which depends less on the speaker. Higher is better."""
    return modulation_ratios(signal, rate, ["srmr_norm"])["srmr_norm"]


def modulation_ratios(signal: ArrayLike, rate: int, names: Sequence[str]) -> dict[str, float]:
    """`srmr`, `srmr_norm` or both, from one pass over the envelopes."""
    rate = check_rate(rate)
    size, hop = -(-FRAME_MS * rate // 1000), -(-HOP_MS * rate // 1000)
    speech = as_mono(signal, "degraded")
    require_sound(speech, "degraded", rate, size)
    speech = _without_pauses(speech, rate)
    require_sound(speech, "degraded", rate, size)

    # Frame f ends with block f of `hop` samples, so block b lies under the last quarter of window b, the third
    # quarter of window b + 1, and so on.
    quarters = np.pad(np.hamming(size) ** 2, (_OVERLAP * hop - size, 0)).reshape(_OVERLAP, hop)[::-1].T.copy()
    count = -(-len(speech) // hop)
    designs = [_design(_CENTRES_HZ[name], rate) for name in names]
    states = np.zeros((len(names), _BANDS, 2, LANES))
    energies = np.zeros((len(names), count + _OVERLAP - 1, _BANDS, LANES))
    for block, envelope in enumerate(envelopes(speech, rate, hop)):
        for design, state, energy in zip(designs, states, energies, strict=True):
            energy[block : block + _OVERLAP] += _band_energies(envelope, design, quarters, state)
    return {name: _ratio(e[:count, :, :CHANNELS], name, rate) for name, e in zip(names, energies, strict=True)}


def _without_pauses(signal: Real, rate: int) -> Real:
    """The signal at a peak of one, without its silent ends and its pauses."""
    peak = max(signal.max(), -signal.min())
    threshold = peak * np.sqrt(PAUSE_POWER)
    edges = np.flatnonzero(np.diff((signal > threshold) | (signal < -threshold), prepend=False, append=False))
    rises, falls = edges[::2], edges[1::2]
    gaps = np.flatnonzero(rises[1:] - (falls[:-1] - 1) > PAUSE_S * rate)
    starts, stops = rises[np.r_[0, gaps + 1]], falls[np.r_[gaps, -1]]
    if len(gaps) == 1:  # the toolbox keeps a lone pause, and repeats the sample before it
        starts[1] = stops[0] - 1
    speech = np.concatenate([signal[start:stop] for start, stop in zip(starts, stops, strict=True)])
    speech /= peak
    return speech


def _design(centres: Real, rate: int) -> Real:
    """(band, 3): the gain and the two feedback coefficients of second-order band-passes with Q = 2."""
    v = np.tan(np.pi * centres / rate)
    u = v / 2
    return np.stack([u, 2 * (1 - v**2), -(1 - u + v**2)], axis=1) / (1 + u + v**2)[:, None]


def _ratio(energy: Real, name: str, rate: int) -> float:
    """The measure from energies of shape (frame, band, channel)."""
    if name == "srmr_norm":
        peak = energy.mean(axis=2).max()
        energy = np.clip(energy, NORMALISED_RANGE * peak, peak)
    mean = energy.mean(axis=0)
    # Modulations faster than the bandwidth of the channels that carry the signal do not count.
    running = np.cumsum(mean.sum(axis=0))
    bandwidth = bandwidths(rate)[np.argmax(running > BANDWIDTH_SHARE * running[-1])]
    centres = _CENTRES_HZ[name]
    lower_edges = centres - np.tan(np.pi * centres / rate) * rate / (4 * np.pi)
    last = np.count_nonzero(lower_edges <= bandwidth)
    return float(mean[:_SPEECH_BANDS].sum() / mean[_SPEECH_BANDS:last].sum())


@kernel()
def _band_energies(envelope: Real, design: Real, quarters: Real, state: Real) -> Real:
    """Filter a (sample, lane) block and advance `state`; return its energy under each (quarter, band, lane)."""
    result = np.empty((_OVERLAP, _BANDS, LANES))
    for lane in range(0, LANES, WIDTH):
        for band in range(_BANDS):
            gain, first, second = design[band, 0], design[band, 1], design[band, 2]
            last, before = load(state, (band, 0, lane)), load(state, (band, 1, lane))
            e0 = e1 = e2 = e3 = splat(0.0)
            for t in range(len(envelope)):
                now = load(envelope, (t, lane)) + second * before + first * last  # direct form II
                energy, last, before = power(now - before), now, last
                e0, e1 = e0 + quarters[t, 0] * energy, e1 + quarters[t, 1] * energy
                e2, e3 = e2 + quarters[t, 2] * energy, e3 + quarters[t, 3] * energy
            store(state, (band, 0, lane), last)
            store(state, (band, 1, lane), before)
            for quarter, total in enumerate((e0, e1, e2, e3)):
                store(result, (quarter, band, lane), gain * gain * total)
    return result
