"""What a system of a benchmark is, and how it is timed."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ...algorithms.arrays import Real
from ...lab.extras import Extra


@dataclass(frozen=True)
class System:
    """A function from a signal (mic, sample) and its rate to speech (sample,), or a folder of such outputs.

    Attributes
    ----------
    mics : "one" gives it microphone 0 alone. An "array" method passes a lone microphone through unchanged.
    control : it is there to test the metrics, and cannot win
    own : it is a user's, so its outputs are never cached
    """

    name: str
    source: Callable[[Real, int], Any] | Path
    mics: Literal["one", "array", "any"] = "any"
    extra: Extra | None = None
    control: bool = False
    own: bool = False


@dataclass(frozen=True)
class Cascade:
    """A system in two stages. The first returns (mic, sample), and runs once for all systems that share it."""

    first: Callable[[Real, int], Real]
    second: Callable[[Real, int], Real]

    def __call__(self, signal: Real, rate: int) -> Real:
        return self.second(self.first(signal, rate), rate)


def timed(function: Callable[[Real, int], Any], signal: Real, rate: int) -> tuple[np.ndarray, float]:
    """A system's output, and its real-time factor: processor time over the signal's duration."""
    start = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        output = np.asarray(function(signal.copy(), rate))
    return output, (time.process_time() - start) * rate / signal.shape[1]
