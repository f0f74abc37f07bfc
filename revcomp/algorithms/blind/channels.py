"""Which channels of a block are worth using."""

import numpy as np

from ..arrays import Real
from ..faults import COPY, FAINT, faint
from .spectra import Mask

CHUNK_S = 0.032
DROPOUT = 0.02  # share of the loud chunks that a channel may miss, beyond what the best channel misses
MISSED = 0.03  # of its usual level against the others': below it, a channel that is at its own floor misses the sound
STEADY, LIVELY = 2.0, 10.0  # ratios of a channel's loud to its quiet chunks


def screen_channels(signal: Real, rate: int) -> dict[int, str]:
    """The channels of (mic, sample) to leave out, each with the reason. One at least is kept unless all are silent.

    Energies are those of the first difference, so that neither an offset nor rumble passes for a signal.
    """
    peak = max(signal.max(), -signal.min())
    if peak == 0:
        return dict.fromkeys(range(len(signal)), "is silent")
    size = round(CHUNK_S * rate)
    gram = np.zeros((len(signal), len(signal)))
    chunks = []
    for start in range(0, signal.shape[1] - 1, size):
        change = np.diff(signal[:, start : start + size + 1]) / peak
        product = change @ change.T
        gram += product
        chunks.append(product.diagonal())
    energy, course = gram.diagonal(), np.array(chunks)
    faults = {int(mic): "is silent" for mic in np.flatnonzero(energy == 0)}
    live = np.flatnonzero(energy)
    if not len(live):
        return faults
    faults |= dict.fromkeys(map(int, live[faint(energy[live])]), "is nearly silent")
    live = live[~faint(energy[live])]
    quiet, loud = np.quantile(course[course.any(axis=1)], [0.1, 0.9], axis=0)
    if (loud[live] > LIVELY * quiet[live]).any():
        steady = (loud[live] < STEADY * quiet[live]) & (quiet[live] > 0)
        faults |= dict.fromkeys(map(int, live[steady]), "holds only steady noise")
        live = live[~steady]
    gaps = _missed(course[:, live]).mean(axis=0)
    kept: list[int] = []
    for mic, gap in zip(map(int, live), gaps, strict=True):
        original = next((m for m in kept if gram[mic, m] ** 2 > (1 - COPY) * energy[mic] * energy[m]), None)
        if gap > gaps.min() + DROPOUT:
            faults[mic] = "drops out"
        elif original is not None:
            faults[mic] = f"is a copy of channel {original}"
        else:
            kept.append(mic)
    return faults


def _missed(course: Real) -> Mask:
    """(loud chunk, mic) where a channel is digitally silent, or has sunk to its own noise while the others hear sound.

    The others are represented by their median, so that a knock on one microphone does not count against the rest.
    """
    loudest = course.max(axis=1)
    course = course[loudest > FAINT * loudest.mean()]
    typical = np.sort(course, axis=1)[:, course.shape[1] // 2, None]
    ratio = np.divide(course, typical, out=np.ones_like(course), where=typical > 0)
    usual = np.minimum(np.quantile(ratio, 0.9, axis=0), 1)
    sunk = (ratio < MISSED * usual) & (course < STEADY * np.quantile(course, 0.01, axis=0))
    return sunk | (course == 0)
