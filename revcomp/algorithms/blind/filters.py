"""The methods on offer, each as a function from one block's observation to its enhanced samples."""

import copy
from collections.abc import Callable

import numpy as np

from ..arrays import Real
from ..estimators import ESTIMATORS, INFO, estimate
from ..estimators.estimator import choices
from ..ml_bench import MlBench
from ..model import Model
from ..wiener import mwf
from .chain import LATE_WEIGHT, dereverberate, suppress, survey
from .decay import tail_level
from .noise_floor import noise_matrix
from .observation import Observation

Method = Callable[[Observation, bool], Real]  # the flag: this block continues the last, with the same channels


def choose_method(name: str, overlap: int) -> tuple[Method, int]:
    """The method of that name for blocks that share `overlap` samples, and the number of microphones it needs."""
    names = ["auto", "ml_bench", *ESTIMATORS]
    if name not in names:
        raise ValueError(f"there is no method {name!r}; {choices(str(name), names)}")
    if name == "auto":
        return lambda seen, _: auto(seen), 1
    if name == "ml_bench":
        return _ContinuedMlBench(overlap), 2
    return lambda seen, _: wiener_filter(name, seen), INFO[name].min_mics if name in INFO else 1


def auto(seen: Observation) -> Real:
    """(sample,) output of the whole chain."""
    return seen.synthesise(suppress(seen, *dereverberate(seen)))


def blind_models(seen: Observation) -> tuple[list[Model], np.ndarray]:
    """What the paper takes as known, estimated: a model for each talker's place, and the one of each frame."""
    field = survey(seen)
    noise = noise_matrix(seen.spectra, seen.quiet)
    late_share = LATE_WEIGHT * tail_level(seen.tail, seen.noise, seen.power, seen.noise, seen.config)[:, 0]
    late_share = np.minimum(late_share / 10 ** (-6 * seen.config.hop_s / seen.t60), 0.8)  # from one hop on, not two
    drr_db = 10 * np.log10(1 / late_share - 1)
    models = [
        Model(steering, field.coherence, noise, t60=seen.t60, drr_db=drr_db, stft=seen.config)
        for steering in field.talkers.steering
    ]
    return models, field.talkers.active


def wiener_filter(estimator: str, seen: Observation) -> Real:
    """(sample,) output of the paper's filter with that estimator, on the microphone signals and a blind model."""
    models, active = blind_models(seen)
    spectrum = np.ascontiguousarray(seen.spectra.swapaxes(0, 1), np.complex128)
    output = np.empty(spectrum.shape[1:], np.complex128)
    for place, model in enumerate(models):
        filtered = mwf(spectrum, estimate(estimator, spectrum, model), model)
        output[:, active == place] = filtered[:, active == place]
    return seen.synthesise(output)


class _ContinuedMlBench:
    """ML-BENCH needs seconds to converge, so one stream runs on through the blocks while they share their channels."""

    def __init__(self, overlap: int) -> None:
        self._overlap = overlap
        self._last: tuple[MlBench, Real] | None = None  # the stream, and what it has given of the overlap

    def __call__(self, seen: Observation, continues: bool) -> Real:
        signal = seen.signal.astype(np.float64) * seen.peak
        if continues and self._last:
            (stream, given), signal = self._last, signal[:, self._overlap :]
        else:
            stream, given = MlBench(len(signal), seen.config.rate), np.zeros(0)
        given = np.concatenate([given, stream.process(signal)])
        self._last = stream, given[seen.signal.shape[1] - self._overlap :]
        return np.concatenate([given, copy.deepcopy(stream).flush()])
