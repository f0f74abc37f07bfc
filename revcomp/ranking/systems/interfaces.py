"""What a system and a metric are, and why one of them may not be able to run."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ...algorithms.arrays import Real


@dataclass(frozen=True)
class Extra:
    """An optional part of the installation: its name, the modules that it brings, and what fetches its weights."""

    name: str
    modules: tuple[str, ...]
    fetch: Callable[..., Any] | None = None

    def missing_reason(self, *, download: bool) -> str:
        """Why it cannot be used, or "" if it can."""
        if not all(map(find_spec, self.modules)):
            return f'needs the extra "{self.name}"'
        try:
            if self.fetch:
                self.fetch(download=download)
        except ValueError as error:
            return str(error) + ("" if download else ", and the quick profile downloads nothing")
        return ""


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
class Metric:
    """`function(known, output, rate)`, where `known` is the item's reference or transcript, as `needs` says.

    A metric that needs nothing is called as `function(output, rate)`. `better` is 1 if higher is better, -1 if lower
    is, and 0 if that is unknown. Only `headline` metrics stand in the table for a paper.
    """

    name: str
    label: str
    function: Callable[..., float]
    better: int
    units: str = "1"
    digits: int = 2
    needs: Literal["reference", "transcript", "nothing"] = "reference"
    extra: Extra | None = None
    headline: bool = True
    own: bool = False


def timed(function: Callable[[Real, int], Any], signal: Real, rate: int) -> tuple[np.ndarray, float]:
    """A system's output, and its real-time factor: processor time over the signal's duration."""
    start = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        output = np.asarray(function(signal.copy(), rate))
    return output, (time.process_time() - start) * rate / signal.shape[1]
