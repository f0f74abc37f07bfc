"""The methods on offer, each as a function from one block's observation to its enhanced samples."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..algorithms.arrays import Real
from ..algorithms.checks import suggestion
from ..algorithms.estimators import ESTIMATORS, INFO, estimate
from ..algorithms.field import decay_per_hop
from ..algorithms.framing import FrameByFrame
from ..algorithms.ml_bench import MlBench
from ..algorithms.model import Model
from ..algorithms.wiener import mwf
from .live.stream import Stream
from .offline.chain import dereverberate, late_level, suppress, survey
from .offline.noise_floor import noise_matrix, quiet_bins
from .offline.observation import Observation
from .offline.spectra import Power, Spectra, mean_power
from .offline.talkers import Talkers


@dataclass(frozen=True)
class Filtered:
    """What a method made of a block.

    Attributes
    ----------
    speech : (sample,)
    spectra : (freq, mic, frame) the channels before they were joined
    talkers : where the beam pointed, if there was one
    """

    speech: Real
    spectra: Spectra
    talkers: Talkers | None = None

    def every_channel(self, observation: Observation) -> Real:
        """(mic, sample) the channels under one real gain, which keeps each talker's levels and delays between them."""
        power = mean_power(self.spectra)
        if self.talkers:  # as at microphone 0, to which `speech` refers
            power /= np.mean(np.abs(self.talkers.steering) ** 2, axis=2).T[:, self.talkers.active]
        gain = np.sqrt(np.minimum(mean_power(observation.transform(self.speech[None])) / power, 1))
        return np.array([observation.synthesise(gain * channel) for channel in self.spectra.swapaxes(0, 1)])


BlockFilter = Callable[[Observation, bool], Filtered]  # the flag: this block continues the last, with the same channels


def choose_method(name: str, overlap: int, max_suppression_db: float) -> tuple[BlockFilter, int]:
    """The method of that name for blocks that share `overlap` samples, and the number of microphones it needs."""
    names = ["auto", "classic", "stream", "ml_bench", *ESTIMATORS]
    if name not in names:
        raise ValueError(f"there is no method {name!r}{suggestion(str(name), names)}")
    if name in ("auto", "classic"):
        return lambda observation, _: auto(observation), 1
    if name == "ml_bench":
        return _Continued(MlBench, overlap), 2
    if name == "stream":
        return _Continued(partial(_stream, max_suppression_db), overlap), 1
    return lambda observation, _: wiener_filter(name, observation), INFO[name].min_mics if name in INFO else 1


def auto(observation: Observation) -> Filtered:
    """The whole chain."""
    dereverberated, field = dereverberate(observation)
    return Filtered(observation.synthesise(suppress(observation, dereverberated, field)), dereverberated, field.talkers)


def blind_models(observation: Observation) -> tuple[list[Model], np.ndarray]:
    """What the paper takes as known, estimated: a model for each talker's place, and the one of each frame."""
    field = survey(observation)
    noise = noise_matrix(observation.spectra, _without_harmonics(observation), observation.settings)
    decay = decay_per_hop(observation.t60, observation.config.hop_s)
    drr_db = drr_of(late_level(observation, observation.power)[:, 0] / decay)  # from one hop on, not two
    models = [
        Model(steering, field.coherence, noise, t60=observation.t60, drr_db=drr_db, stft=observation.config)
        for steering in field.talkers.steering
    ]
    return models, field.talkers.active


def _without_harmonics(observation: Observation) -> Power:
    """The observation's `quiet` weights (freq, frame), less the bins that stand out within a narrow band.

    Those weights are judged on wide bands, in which rumble can hide a voice's fundamental. It would pass for noise.
    """
    wide, narrow = observation.quiet, replace(observation.settings, quiet_reach_hz=30.0, quiet_margin=4.0)
    both = wide * (quiet_bins(observation.power, wide.sum(axis=0) > 0, observation.config, narrow) > 0)
    both = np.where(both.any(axis=1, keepdims=True), both, wide)
    return both * (wide.sum(axis=1, keepdims=True) / both.sum(axis=1, keepdims=True))


def drr_of(late_share: Real) -> Real:
    """The DRR in dB if that share of the energy is late, but no less than -6 dB."""
    return 10 * np.log10(1 / np.clip(late_share, 1e-12, 0.8) - 1)


def wiener_filter(estimator: str, observation: Observation) -> Filtered:
    """The paper's filter with that estimator, on the microphone signals and a blind model."""
    models, active = blind_models(observation)
    spectrum = np.ascontiguousarray(observation.spectra.swapaxes(0, 1), np.complex128)
    output = np.empty(spectrum.shape[1:], np.complex128)
    for place, model in enumerate(models):
        filtered = mwf(spectrum, estimate(estimator, spectrum, model), model)
        output[:, active == place] = filtered[:, active == place]
    return Filtered(observation.synthesise(output), observation.spectra)


def _stream(max_suppression_db: float, mics: int, rate: int) -> Stream:
    """With the share of the beam that this limit gives, but without the input, which the enhancer mixes in itself."""
    stream = Stream(mics, rate, max_suppression_db=max_suppression_db)
    stream.max_suppression_db = np.inf
    return stream


class _Continued:
    """A live method needs seconds to converge, so one stream runs on through the blocks while they share channels."""

    def __init__(self, method: Callable[[int, int], FrameByFrame], overlap: int) -> None:
        self._method, self._overlap = method, overlap
        self._last: tuple[FrameByFrame, Real] | None = None  # the stream, and what it has given of the overlap

    def __call__(self, observation: Observation, continues: bool) -> Filtered:
        signal = observation.signal.astype(np.float64) * observation.peak
        if continues and self._last:
            (stream, given), signal = self._last, signal[:, self._overlap :]
        else:
            stream, given = self._method(len(signal), observation.config.rate), np.zeros(0)
        given = np.concatenate([given, stream.process(signal)])
        self._last = stream, given[observation.signal.shape[1] - self._overlap :]
        return Filtered(np.concatenate([given, copy.deepcopy(stream).flush()]), observation.spectra)
