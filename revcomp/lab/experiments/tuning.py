"""The simulated rooms on which constants are set, and the means to set an estimator's smoothing and scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.signal

from ...algorithms.arrays import Complex, Real
from ...algorithms.checks import BETA, at_hop
from ...algorithms.model import Model
from ..evaluation import log_errors
from ..measures import log_error_db
from ..methods import Method
from ..responses import Room
from ..rooms import simulated_room
from ..scenes import Scene

TARGETS = ("instantaneous", "smoothed")  # the oracle of Eq. (63), and its recursive average with the paper's β

# No notebook reports on these sizes, reverberation times or distances. Their DRRs span about -2 to 17 dB.
TUNING_ROOMS = (  # size (m), T60 asked for (s), distance (m), azimuth (degrees)
    ((6.0, 4.5, 3.0), 0.2, 0.4, 20),
    ((6.0, 4.5, 3.0), 0.4, 1.8, 70),
    ((8.5, 6.5, 3.5), 0.45, 0.4, 130),
    ((8.5, 6.5, 3.5), 0.25, 1.5, -30),
    ((11.0, 8.0, 4.0), 0.8, 0.7, 200),
    ((11.0, 8.0, 4.0), 0.65, 3.0, 100),
)


def tuning_room(index: int, positions: Real | None = None) -> Room:
    """One of TUNING_ROOMS, for microphones at `positions` (mic, 3) or on the paper's circle."""
    size, t60, distance, azimuth_deg = TUNING_ROOMS[index]
    return simulated_room(t60, distance, positions, azimuth_deg=azimuth_deg, size=size)


def smoothed(psd: Real, beta: float) -> Real:
    """The recursive average of (freq, frame) along its frames."""
    return scipy.signal.lfilter([1 - beta], [1, -beta], psd)


@dataclass(frozen=True)
class TunedMethod(Method):
    """An estimator whose result is smoothed with `beta_after` and raised by `scale_db`."""

    beta_after: float = 0.0
    scale_db: float = 0.0

    @classmethod
    def of(cls, method: Method, beta: float, scale_db: float = 0.0) -> Self:
        """With the smoothing `beta`: inside the estimator if it averages, else afterwards. EM's β is only a start."""
        if "beta" in method.options and not method.own and not method.name.startswith("em_"):
            return cls(method.name, method.using(beta=float(beta)).options, scale_db=float(scale_db))
        return cls(method.name, method.options, method.function, float(beta), float(scale_db))

    def __call__(self, spectrum: Complex, model: Model) -> Real:
        return smoothed(super().__call__(spectrum, model), self.beta_after) * 10 ** (self.scale_db / 10)


def rms_errors(scene: Scene, method: Method, scales_db: Sequence[float] = (0,)) -> dict[str, Real]:
    """For each of TARGETS, the (scale,) RMS log error in dB, rule "common", of the estimate raised by `scales_db`."""
    psd = method(scene.spectrum, scene.model)
    steady = smoothed(scene.oracle, at_hop(BETA, scene.stft.hop_s))
    results = {}
    for target, oracle in zip(TARGETS, (scene.oracle, steady), strict=True):
        least = log_errors(scene, np.zeros_like(psd), "common", oracle)  # the rule raises every estimate to this error
        kept = ~np.isnan(least)
        errors, least = log_error_db(psd, oracle)[kept], least[kept]
        results[target] = np.array([np.sqrt(np.mean(np.fmax(errors + db, least) ** 2)) for db in scales_db])
    return results
