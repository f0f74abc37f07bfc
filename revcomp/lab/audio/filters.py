"""Signals as FFmpeg's frames, and through its filters. A piece is (channel, sample)."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain
from typing import cast

import av
import numpy as np

from ...algorithms.arrays import Real


def as_frames(pieces: Iterable[Real], rate: int, layout: str, start: int = 0) -> Iterator[av.AudioFrame]:
    """A frame for each piece, the first at sample `start`."""
    for piece in pieces:
        frame = av.AudioFrame.from_ndarray(piece.T.reshape(1, -1), "dbl", layout)
        frame.rate, frame.time_base, frame.pts = rate, Fraction(1, rate), start
        start += frame.samples
        yield frame


def filtered(pieces: Iterable[Real], rate: int, layout: str, name: str, options: str) -> Iterator[av.AudioFrame]:
    """The frames that one filter makes of the pieces."""
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add_abuffer(sample_rate=rate, format="dbl", layout=layout, time_base=Fraction(1, rate))
    graph.link_nodes(source, graph.add(name, options), graph.add("abuffersink")).configure()
    for frame in chain(as_frames(pieces, rate, layout), [None]):
        graph.push(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                yield cast(av.AudioFrame, graph.pull())


def as_piece(frame: av.AudioFrame) -> Real:
    return np.asarray(frame.to_ndarray(), float).reshape(frame.samples, -1).T
