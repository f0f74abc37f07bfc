"""Which channels of a block are worth using."""

import numpy as np

from ..arrays import Real

CHUNK_S = 0.032
FAINT = 1e-3  # of the typical channel's energy
COPY = 1e-3  # share of a channel's energy that another one leaves unexplained
DROPOUT = 0.02  # share of the loud chunks in which a channel may be digitally silent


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
    typical = np.sort(energy[live])[len(live) // 2]
    faults |= {int(mic): "is nearly silent" for mic in live if energy[mic] < FAINT * typical}
    live = live[energy[live] >= FAINT * typical]
    loudness = course.max(axis=1)
    gaps = np.mean(course[loudness > FAINT * loudness.mean()] == 0, axis=0)
    kept: list[int] = []
    for mic in map(int, live):
        original = next((m for m in kept if gram[mic, m] ** 2 > (1 - COPY) * energy[mic] * energy[m]), None)
        if gaps[mic] > DROPOUT >= gaps[live].min():
            faults[mic] = "drops out"
        elif original is not None:
            faults[mic] = f"is a copy of channel {original}"
        else:
            kept.append(mic)
    return faults
