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
from .chain import dereverberate, late_level, suppress, survey
from .noise_floor import noise_matrix
from .observation import Observation

BlockFilter = Callable[[Observation, bool], Real]  # the flag: this block continues the last, with the same channels


def choose_method(name: str, overlap: int) -> tuple[BlockFilter, int]:
    """The method of that name for blocks that share `overlap` samples, and the number of microphones it needs."""
    names = ["auto", "ml_bench", *ESTIMATORS]
    if name not in names:
        raise ValueError(f"there is no method {name!r}; {choices(str(name), names)}")
    if name == "auto":
        return lambda observation, _: auto(observation), 1
    if name == "ml_bench":
        return _ContinuedMlBench(overlap), 2
    return lambda observation, _: wiener_filter(name, observation), INFO[name].min_mics if name in INFO else 1


def auto(observation: Observation) -> Real:
    """(sample,) output of the whole chain."""
    return observation.synthesise(suppress(observation, *dereverberate(observation)))


def blind_models(observation: Observation) -> tuple[list[Model], np.ndarray]:
    """What the paper takes as known, estimated: a model for each talker's place, and the one of each frame."""
    field = survey(observation)
    noise = noise_matrix(observation.spectra, observation.quiet, observation.settings)
    late_share = late_level(observation, observation.power)[:, 0]
    late_share = np.minimum(
        late_share / 10 ** (-6 * observation.config.hop_s / observation.t60), 0.8
    )  # from one hop on, not two
    drr_db = 10 * np.log10(1 / late_share - 1)
    models = [
        Model(steering, field.coherence, noise, t60=observation.t60, drr_db=drr_db, stft=observation.config)
        for steering in field.talkers.steering
    ]
    return models, field.talkers.active


def wiener_filter(estimator: str, observation: Observation) -> Real:
    """(sample,) output of the paper's filter with that estimator, on the microphone signals and a blind model."""
    models, active = blind_models(observation)
    spectrum = np.ascontiguousarray(observation.spectra.swapaxes(0, 1), np.complex128)
    output = np.empty(spectrum.shape[1:], np.complex128)
    for place, model in enumerate(models):
        filtered = mwf(spectrum, estimate(estimator, spectrum, model), model)
        output[:, active == place] = filtered[:, active == place]
    return observation.synthesise(output)


class _ContinuedMlBench:
    """ML-BENCH needs seconds to converge, so one stream runs on through the blocks while they share their channels."""

    def __init__(self, overlap: int) -> None:
        self._overlap = overlap
        self._last: tuple[MlBench, Real] | None = None  # the stream, and what it has given of the overlap

    def __call__(self, observation: Observation, continues: bool) -> Real:
        signal = observation.signal.astype(np.float64) * observation.peak
        if continues and self._last:
            (stream, given), signal = self._last, signal[:, self._overlap :]
        else:
            stream, given = MlBench(len(signal), observation.config.rate), np.zeros(0)
        given = np.concatenate([given, stream.process(signal)])
        self._last = stream, given[observation.signal.shape[1] - self._overlap :]
        return np.concatenate([given, copy.deepcopy(stream).flush()])
