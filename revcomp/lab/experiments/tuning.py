"""The simulated rooms on which constants are set, and the means to set an estimator's smoothing and scale."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ...algorithms.arrays import Real
from ...algorithms.checks import BETA, at_hop
from ..evaluation import estimate_in, log_errors
from ..measures import log_error_db
from ..methods import Method, TunedMethod, smoothed
from ..responses import Room
from ..rooms import simulated_room
from ..scenes import Scene

TARGETS = ("instantaneous", "smoothed")  # the oracle of Eq. (63), and its recursive average with the paper's β
BETAS = (0, 0.15, 0.3, 0.5, 0.73, 0.85)  # for each 16 ms
SCALES_DB = np.arange(-10, 10.1, 0.5)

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


def tuned(method: Method, beta: float, scale_db: float = 0.0) -> Method:
    """The method with the smoothing `beta`, inside it if it averages and else afterwards, raised by `scale_db`."""
    given = method.options.get("beta")  # EM's only shapes its start
    averages = isinstance(given, int | float) and 0 <= given < 1 and method.name not in ("em_estimated", "em_diffuse")
    options, after = ({**method.options, "beta": float(beta)}, 0.0) if averages else (method.options, float(beta))
    if not (after or scale_db):  # as a plain method, it may meet scores that are in the cache
        return replace(method, options=options)
    return TunedMethod(method.name, options, method.function, method.store, after, float(scale_db))


def tuning_errors(scene: Scene, method: Method) -> Real:
    """(target, beta, scale) RMS log error in dB, over TARGETS, BETAS and SCALES_DB."""
    psds = (estimate_in(scene, tuned(method, at_hop(beta, scene.stft.hop_s))) for beta in BETAS)
    return np.stack([_errors(scene, each, SCALES_DB) for each in psds], axis=1)


def rms_errors(scene: Scene, method: Method) -> dict[str, float]:
    """The RMS log error in dB against each of TARGETS."""
    return dict(zip(TARGETS, _errors(scene, estimate_in(scene, method), [0])[:, 0], strict=True))


def _errors(scene: Scene, psd: Real, scales_db: Iterable[float]) -> Real:
    """(target, scale) RMS log error in dB, under the rule "common", of the estimate raised by `scales_db`."""
    rows = []
    for oracle in (scene.oracle, smoothed(scene.oracle, at_hop(BETA, scene.stft.hop_s))):
        least = log_errors(scene, np.zeros_like(psd), "common", oracle)  # the rule raises every estimate to this error
        kept = ~np.isnan(least)
        errors, least = log_error_db(psd, oracle)[kept], least[kept]
        rows.append([np.sqrt(np.mean(np.fmax(errors + db, least) ** 2)) for db in scales_db])
    return np.array(rows)
