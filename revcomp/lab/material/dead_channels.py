"""Finding the channels of a measured response whose microphone did not work. The method is ours."""

import numpy as np
from numpy.typing import NDArray

from ...algorithms.arrays import Real
from ...algorithms.faults import faint
from .noise_floor import BLOCK_S, block_energy

SKIPPED_S = 0.02  # the direct sound and the first reflections, which differ from microphone to microphone
SPAN_S = 0.05
LEAST_WAIT_S = 0.1
DROP_DB = (5.0, 20.0)  # the least decay from which a channel can be judged, and the most that is looked at
DEAD_SHARE = 0.25  # of the best channel's decay in decibels


def dead_channels(response: Real, rate: int) -> NDArray[np.bool_]:
    """(mic,) which channels of a response (mic, sample) are silent, hold only noise, or lie 30 dB under the others."""
    dead = np.ptp(response, axis=1) == 0
    if not dead.all():
        dead[~dead] = _without_decay(response[~dead], rate)
        dead[~dead] = faint(response[~dead].var(axis=1))
    return dead


def _without_decay(response: Real, rate: int) -> NDArray[np.bool_]:
    """(mic,) which channels hardly fall while another does. Reverberation decays alike all over a room."""
    skipped, span, wait = (round(seconds / BLOCK_S) for seconds in (SKIPPED_S, SPAN_S, LEAST_WAIT_S))
    undecided = np.zeros(len(response), bool)
    energy = block_energy(response, rate)
    if energy.shape[1] < skipped + span + wait:
        return undecided
    energy = energy / np.maximum(energy.sum(axis=1, keepdims=True), np.finfo(float).tiny) + 1e-20
    tail = energy[:, energy.sum(axis=0).argmax() + skipped :]
    if tail.shape[1] < span + wait:
        return undecided
    level_db = 10 * np.log10(np.lib.stride_tricks.sliding_window_view(tail, span, axis=1).mean(axis=2))
    drop_db = level_db[:, :1] - level_db[:, wait:]
    best_db = drop_db.max(axis=0)
    moment = int(np.argmax(best_db >= min(DROP_DB[1], np.median(best_db[len(best_db) // 2 :]))))
    drop_db = drop_db[:, moment : moment + span].mean(axis=1)
    return drop_db < DEAD_SHARE * min(drop_db.max(), DROP_DB[1]) if drop_db.max() >= DROP_DB[0] else undecided
