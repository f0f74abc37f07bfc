"""Integrated loudness (ITU-R BS.1770) by FFmpeg's meter, a piece (channel, sample) at a time."""

from collections.abc import Iterable, Iterator

from ...algorithms.arrays import Real
from .filters import as_piece, filtered

GATE_LUFS = -70.0  # what the meter gives for silence, and for less than its window of 0.4 s


def integrated_loudness(pieces: Iterable[Real], rate: int, layout: str) -> float:
    return [GATE_LUFS, *(lufs for _, lufs in metered(pieces, rate, layout))][-1]


def metered(pieces: Iterable[Real], rate: int, layout: str) -> Iterator[tuple[Real, float]]:
    """The signal in pieces of 0.1 s, each with the integrated loudness so far."""
    lufs = GATE_LUFS
    for frame in filtered(pieces, rate, layout, "ebur128", "metadata=1"):
        lufs = float(frame.metadata.get("lavfi.r128.I", lufs))
        yield as_piece(frame), lufs
