"""The multichannel Wiener filter of Braun et al. (2018), Eq. (8): an MVDR beamformer and a post-filter."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.linalg import inv
from numpy.typing import ArrayLike

from ._fast import cepstral as compiled_cepstral
from ._fast import wiener as compiled
from .arrays import Complex, Real
from .cepstral import cepstral
from .cepstral_constants import Constants
from .checks import Backend, as_psd, as_spectrum, at_hop, is_compiled, number, one_of, read_only, warn_if_few_frames
from .constants import LEAST_VARIANCE, TINY
from .faults import joined, stretches
from .loading import invertible, loaded
from .model import Model, all_bins
from .notation import Array, Bin, Past, reciprocal, times, tr

SpeechPsd = Literal["decision-directed", "cepstral"]  # the paper's estimate of φx, or that of cepstral.py

# The paper gives none of these three.
LOADING = 0.01
PRIOR_WEIGHT = 0.9  # at a hop of 16 ms
GAIN_FLOOR = 0.1


def mvdr(phi_d: Array, model: Bin) -> tuple[Array, Array]:
    """At one frequency: the beamformer's weights (frame, mic), and the interference PSD (frame,) that it leaves."""
    inverse = inv(times(phi_d, model.gamma) + model.phi_v)  # (7)
    residual = reciprocal((model.a.conj() @ inverse @ model.a).real)
    return inverse @ model.a * residual[:, None], residual  # (8)


def decision_directed(beam: Array, residual: Array, past: Past, prior_weight: float, gain_floor: float) -> Array:
    """The post-filter's gain (freq, frame), from the beamformer's output. After Ephraim and Malah (1984)."""
    gain, power = np.empty(residual.shape), past.get("power", 0)  # of the filter's last output
    for n in range(beam.shape[1]):
        excess = np.maximum(abs(beam[:, n]) ** 2 - residual[:, n], 0)
        phi_x = prior_weight * power + (1 - prior_weight) * excess
        gain[:, n] = np.maximum(phi_x / (phi_x + residual[:, n] + TINY), gain_floor)  # (8): ξ / (ξ + 1)
        past["power"] = power = abs(gain[:, n] * beam[:, n]) ** 2
    return gain


def beamform(signals: list[Complex], phi_d: Real, model: Model, loading: float) -> tuple[Complex, Real, Complex]:
    """The MVDR at all frequencies: outputs (signal, freq, frame), interference PSD, and weights (mic, freq, frame)."""
    gamma = invertible(loaded(model.coherence, loading))
    noisy = (tr(model.noise) > 0)[:, None, None]
    bins = all_bins(model, gamma, np.where(noisy, invertible(loaded(model.noise, loading)), LEAST_VARIANCE * gamma))
    w, residual = map(np.array, zip(*(mvdr(row, bins.at(k)) for k, row in enumerate(phi_d)), strict=True))
    return np.einsum("knm,smkn->skn", w.conj(), np.array(signals)), residual, w.transpose(2, 0, 1)  # (5)


class Filtered(NamedTuple):
    """What the filter made of some frames."""

    outputs: Complex  # (signal, freq, frame)
    weights: Complex  # (mic, freq, frame) of the beamformer; may be empty unless they were asked for
    gain: Real  # (freq, frame) of the post-filter


@dataclass(frozen=True)
class Filter:
    """The filter with the options of `mwf`, which it checks."""

    loading: float = LOADING
    prior_weight: float | None = None
    gain_floor: float | None = None
    backend: Backend = "numba"
    speech_psd: SpeechPsd = "decision-directed"

    def __post_init__(self) -> None:
        number("loading", self.loading, 0)
        number("prior_weight", PRIOR_WEIGHT if self.prior_weight is None else self.prior_weight, 0, 1)
        number("gain_floor", GAIN_FLOOR if self.gain_floor is None else self.gain_floor, 0, 1)
        is_compiled(self.backend)
        if one_of("speech_psd", self.speech_psd, *get_args(SpeechPsd)) == "cepstral" and self.prior_weight is not None:
            raise ValueError("prior_weight belongs to the decision-directed speech PSD: leave it out with 'cepstral'")

    def __call__(
        self, signals: list[Complex], phi_d: Real, model: Model, past: Past, *, keep_weights: bool = False
    ) -> Filtered:
        """Design the filter on the first of some checked spectra, and apply it to all. It continues from `past`."""
        phi_d = read_only(np.ascontiguousarray(phi_d))
        if self.backend == "numpy":
            outputs, residual, weights = beamform(signals, phi_d, model, self.loading)
            gain = self._gain(outputs[0], residual, model, past)
            return Filtered(outputs * gain, weights, gain)
        outputs, residual, weights = compiled.beamform(signals, phi_d, model, self.loading, keep_weights)
        gain = self._gain(outputs[0], residual, model, past)
        compiled.apply_gain(outputs, gain)
        return Filtered(outputs, weights, gain)

    def _gain(self, beam: Complex, residual: Real, model: Model, past: Past) -> Real:
        """(freq, frame) the post-filter, with the chosen estimate of φx. It may overwrite `residual`."""
        plain = self.backend == "numpy"
        if self.speech_psd == "cepstral":
            constants = Constants()
            gain_floor = 10 ** (constants.gain_floor_db / 20) if self.gain_floor is None else float(self.gain_floor)
            smooth = cepstral if plain else compiled_cepstral.cepstral
            return smooth(beam, residual, past, model.stft, gain_floor, constants)
        gain_floor = GAIN_FLOOR if self.gain_floor is None else float(self.gain_floor)
        prior_weight = at_hop(PRIOR_WEIGHT, model.stft.hop_s) if self.prior_weight is None else float(self.prior_weight)
        decide = decision_directed if plain else compiled.decision_directed
        return decide(beam, residual, past, prior_weight, gain_floor)


def mwf(
    spectrum: ArrayLike,
    psd: ArrayLike,
    model: Model,
    *,
    speech_psd: SpeechPsd = "decision-directed",
    loading: float = LOADING,
    prior_weight: float | None = None,
    gain_floor: float | None = None,
    backend: Backend = "numba",
) -> Complex:
    """Estimate the desired signal X of Eq. (1) with the multichannel Wiener filter, causally.

        X̂ = wᴴ y,   w = Φ⁻¹ a / (aᴴ Φ⁻¹ a) · ξ / (ξ + 1),   Φ = φd Γ + Φv,   ξ = φx aᴴ Φ⁻¹ a

    No state is kept between calls. To work frame by frame, use `OnlineMwf`.

    Parameters
    ----------
    spectrum : (mic, freq, frame)
    psd : (freq, frame)
        The late reverberation PSD φd, from `estimate`.
    model : Model
    speech_psd : "decision-directed" or "cepstral"
        How φx is estimated from the beamformer's output: as in the paper, or by smoothing its cepstrum over time
        (Breithaupt, Gerkmann and Martin, 2008), which is not the paper's and gives a higher PESQ and STOI.
    loading : float
        The share by which the diagonal of φd Γ + Φv is raised. It bounds the beamformer's gain for model errors.
    prior_weight : float, optional
        The weight of the last output in the decision-directed φx; by default 0.9 for each 16 ms of hop.
    gain_floor : float, optional
        The least amplitude gain of the post-filter; by default 0.1, and 0.033 with "cepstral". With 1, only the MVDR
        beamformer is left.
    backend : "numba" or "numpy"
        "numpy" runs the equations at the top of this file, and "numba" their compiled twins.

    Returns
    -------
    output : (freq, frame)

    References
    ----------
    Braun et al. (2018), Eqs. (5) to (8), doi:10.1109/TASLP.2018.2804172.

    Examples
    --------
    >>> import numpy as np
    >>> import revcomp
    >>> from revcomp.lab.scenes import stationary_scene
    >>> rng = np.random.default_rng(0)
    >>> scene = stationary_scene(revcomp.circular_array(4), ddr_db=0, rsnr_db=20, duration_s=1, rng=rng)
    >>> psd = revcomp.estimate("psd_ls", scene.spectrum, scene.model)
    >>> revcomp.istft(revcomp.mwf(scene.spectrum, psd, scene.model), length=16000).shape
    (16000,)
    """
    return _whole(Filter(loading, prior_weight, gain_floor, backend, speech_psd), spectrum, psd, model, ())[0]


def mwf_components(
    spectrum: ArrayLike,
    psd: ArrayLike,
    model: Model,
    components: Iterable[ArrayLike],
    *,
    speech_psd: SpeechPsd = "decision-directed",
    loading: float = LOADING,
    prior_weight: float | None = None,
    gain_floor: float | None = None,
    backend: Backend = "numba",
) -> tuple[Complex, list[Complex]]:
    """Run `mwf`, and pass each component of the signal through the very same filter.

    Interference reduction and speech distortion are measured on such components.

    Parameters
    ----------
    components : iterable of (mic, freq, frame)
        If they add up to the spectrum, the filtered ones add up to the output.
    spectrum, psd, model, speech_psd, loading, prior_weight, gain_floor, backend
        As in `mwf`.

    Returns
    -------
    output : (freq, frame)
    filtered : list of (freq, frame)

    References
    ----------
    Braun et al. (2018), Eqs. (8), (67) and (68), doi:10.1109/TASLP.2018.2804172.

    Examples
    --------
    >>> import numpy as np
    >>> import revcomp
    >>> from revcomp.lab.scenes import stationary_scene
    >>> rng = np.random.default_rng(0)
    >>> scene = stationary_scene(revcomp.circular_array(4), ddr_db=0, rsnr_db=20, duration_s=1, rng=rng)
    >>> output, (direct, rest) = revcomp.mwf_components(scene.spectrum, scene.oracle, scene.model, scene.components)
    >>> np.allclose(direct + rest, output)
    True
    """
    outputs = _whole(Filter(loading, prior_weight, gain_floor, backend, speech_psd), spectrum, psd, model, components)
    return outputs[0], list(outputs[1:])


def _whole(
    filter_: Filter, spectrum: ArrayLike, psd: ArrayLike, model: Model, components: Iterable[ArrayLike]
) -> Complex:
    """(signal, freq, frame) the filtered spectrum and components, from an empty state."""
    mixture = as_spectrum(spectrum, model)
    phi_d, signals = as_psd(psd, mixture), [mixture]
    for index, component in enumerate(components):
        signals.append(as_spectrum(component, model, f"component {index}"))
        if signals[-1].shape != mixture.shape:
            raise ValueError(f"component {index} has {signals[-1].shape[2]} frames and the spectrum {mixture.shape[2]}")
    warn_if_few_frames("mwf", mixture, stacklevel=3)
    return joined(
        [
            filter_([part.of(signal) for signal in signals], phi_d[:, part.frames], part.select(model), {}).outputs
            for part in stretches(mixture, model)
        ]
    )
