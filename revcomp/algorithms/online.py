"""An estimator and the Wiener filter of Braun et al. (2018), frame by frame, as a hearing aid would run them."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._fast.basis import hand_on
from ._fast.faults import Evidence
from ._fast.state import State, Step
from .arrays import Complex, Real
from .checks import Backend, as_spectrum, is_compiled, require_model, suggestion
from .estimators import Estimator, find_estimator
from .faults import Stretch, joined, stretches
from .model import Model
from .notation import Past
from .wiener import Filter


@dataclass
class _Run:
    """The states of the estimator and the filter since the set of working microphones last changed."""

    mics: tuple[int, ...]
    estimator: State = field(default_factory=lambda: State(continued=True))
    filter: Past = field(default_factory=dict)


class OnlineMwf:
    """A causal estimator of φd and the multichannel Wiener filter, with their state kept between calls.

    However the frames are cut into calls, the output equals that of `estimate` and `mwf` on the whole signal.

    Parameters
    ----------
    estimator : str
        A name in `ESTIMATORS`, except "em_estimated", which needs all frames at once.
    model : Model
        It holds until `process` is given another.
    backend : "numba" or "numpy"
        As in `estimate`. The first call with "numba" compiles or loads machine code, and so takes longer.
    filter_loading : float, optional
        The filter's `loading`, if it is to differ from the estimator's.
    **options
        Those of the estimator and of `mwf`. Both have `loading`, and it goes to both.

    Attributes
    ----------
    psd : (freq, frame)
        φd of the frames just processed.
    weights : (mic, freq, frame)
        The MVDR beamformer w of Eq. (8). A dead or duplicated microphone has the weight 0.
    gain : (freq, frame)
        The post-filter ξ / (ξ + 1), so that the output is `gain * (weights.conj() * frames).sum(axis=0)`.
    model : Model
        The model in force.

    References
    ----------
    Braun et al. (2018), Eq. (8) and Table I, doi:10.1109/TASLP.2018.2804172.

    Examples
    --------
    >>> import numpy as np
    >>> import revcomp
    >>> from revcomp.lab.scenes import stationary_scene
    >>> rng = np.random.default_rng(0)
    >>> scene = stationary_scene(revcomp.circular_array(4), ddr_db=0, rsnr_db=20, duration_s=1, rng=rng)
    >>> online = revcomp.OnlineMwf("psd_ls", scene.model)
    >>> output = np.hstack([online.process(scene.spectrum[:, :, [n]]) for n in range(64)])
    >>> psd = revcomp.estimate("psd_ls", scene.spectrum, scene.model)
    >>> np.allclose(output, revcomp.mwf(scene.spectrum, psd, scene.model))
    True
    """

    psd: Real
    weights: Complex
    gain: Real

    def __init__(
        self,
        estimator: str,
        model: Model,
        *,
        backend: Backend = "numba",
        filter_loading: float | None = None,
        **options: Any,
    ) -> None:
        require_model(model)
        self._estimator, self._compiled = _causal(estimator), is_compiled(backend)
        own, filters = self._estimator.options, [each.name for each in fields(Filter)]
        for name in options.keys() - {*own, *filters}:
            raise ValueError(
                f"neither {estimator} nor the filter has an option {name!r}{suggestion(name, [*own, *filters])}"
            )
        self._options = {name: value for name, value in options.items() if name in own}
        if (loading := options.pop("loading", None) if filter_loading is None else filter_loading) is not None:
            options["loading"] = loading
        self._filter = Filter(backend=backend, **{name: value for name, value in options.items() if name in filters})
        self._estimator.settings(model, self._options)
        self._model, self._evidence = model, Evidence.none(model.n_mics)
        self._run = _Run(tuple(range(model.n_mics)))
        self._last: tuple[Model, tuple[int, ...], Model, Step] | None = None  # the last arguments and result of _set_up
        self._show_no_frames()

    @property
    def model(self) -> Model:
        """The model in force."""
        return self._model

    def process(self, frames: ArrayLike, model: Model | None = None) -> Complex:
        """Filter the next frames. If this raises a ValueError, the state and the model are as they were.

        Parameters
        ----------
        frames : (mic, freq, frame)
            Any number of frames. A single one may be (mic, freq), and then no result has a frame axis.
        model : Model, optional
            Applies from these frames on, and the averages carry over. It has the same microphones and `stft`.
            The length of the CTF filter stays that of the first model.

        Returns
        -------
        output : (freq, frame)
        """
        model = self._model if model is None else self._successor(model)
        values = np.asarray(frames)
        single = values.shape == model.steering.T.shape
        if values.shape == (*model.steering.T.shape, 0):
            self._model = model
            self._show_no_frames()
            return np.zeros(self.psd.shape, np.complex128)
        spectrum = as_spectrum(values[..., None] if single else values, model, "frames")
        self._model = model
        parts = [self._advance(part, part.of(spectrum)) for part in stretches(spectrum, model, self._evidence)]
        results = (joined(list(each)) for each in zip(*parts, strict=True))
        output, self.psd, self.weights, self.gain = (each[..., 0] if single else each for each in results)
        if len(self._run.mics) < self._estimator.min_mics:
            self._estimator.warn_of_one_microphone(stacklevel=2)
        return output

    def __getstate__(self) -> dict[str, Any]:
        """A copy makes its own set-up."""
        return vars(self) | {"_last": None}

    def _advance(self, part: Stretch, spectrum: Complex) -> tuple[Complex, Real, Complex, Real]:
        """Output, φd, weights and gain for frames in which the same microphones work."""
        if part.mics != self._run.mics:
            self._run = _Run(part.mics)
        model, estimate = self._set_up(part)
        (psd,) = estimate(spectrum, self._run.estimator)
        outputs, weights, gain = self._filter([spectrum], psd, model, self._run.filter, keep_weights=True)
        if model is not self._model:
            weights, working = np.zeros((self._model.n_mics, *psd.shape), np.complex128), weights
            weights[list(part.mics)] = working
        return outputs[0], psd, weights, gain

    def _set_up(self, part: Stretch) -> tuple[Model, Step]:
        """The model of the working microphones and the estimator for it, made anew only when either changes."""
        if self._last is None or self._last[:2] != (self._model, part.mics):
            model = part.select(self._model)
            if self._last:
                hand_on(self._last[2], model)
            step = self._estimator.prepare(model, self._estimator.settings(self._model, self._options), self._compiled)
            self._last = self._model, part.mics, model, step
        return self._last[2:]

    def _successor(self, model: Model) -> Model:
        require_model(model)
        if (model.n_mics, model.stft) != (self._model.n_mics, self._model.stft):
            raise ValueError(
                f"a new model must keep the {self._model.n_mics} microphones and {self._model.stft}, "
                f"got {model.n_mics} and {model.stft}"
            )
        self._estimator.settings(model, self._options)
        return model

    def _show_no_frames(self) -> None:
        bins, mics = self._model.steering.shape
        self.psd = np.zeros((bins, 0))
        self.weights = np.zeros((mics, bins, 0), np.complex128)
        self.gain = np.zeros((bins, 0))


def _causal(estimator: str) -> Estimator:
    found = find_estimator(estimator)
    if not isinstance(found, Estimator):
        raise ValueError("OnlineMwf runs the built-in estimators only: a function of your own has no state to continue")
    if not found.causal:
        raise ValueError(
            f"{found.name} cannot run online: it learns the coherence from all frames at once, Eq. (45); "
            "em_diffuse is its causal form"
        )
    return found
