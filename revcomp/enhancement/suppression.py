"""The option `max_suppression_db` of `enhance` and `Stream`."""

import numpy as np

from ..algorithms.arrays import Real

MAX_SUPPRESSION_DB = 40.0


def check_suppression(max_suppression_db: float) -> None:
    """Refuse a limit that is not a number from 0 to infinity."""
    if not (isinstance(max_suppression_db, int | float | np.integer | np.floating) and max_suppression_db >= 0):
        raise ValueError(f"the suppression limit must be 0 dB or more, got {max_suppression_db!r}")


def limit_suppression(speech: Real, reference: Real, max_suppression_db: float) -> Real:
    """The `speech` with its unprocessed `reference` mixed back in, attenuated by that much."""
    kept = 10 ** (-float(max_suppression_db) / 20)
    return (1 - kept) * speech + kept * reference


def limited_share(beam_share: float, max_suppression_db: float) -> float:
    """The share of the beam in the network's output. A limit above the default lowers it, dB for dB."""
    return beam_share * min(10 ** ((MAX_SUPPRESSION_DB - float(max_suppression_db)) / 20), 1)
