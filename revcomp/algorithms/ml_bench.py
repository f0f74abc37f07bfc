"""ML-BENCH: blind equalisation and channel identification, after Schmid, Malik and Enzner (ICASSP 2012).

Each frame is equalised with the current channel estimates (M-step), and the result then drives a Kalman filter
that improves them (E-step). Equation numbers are the paper's. What it leaves open is collected in `Choices`.

    paper   M      R     L      A            w_i        P_i        Ψ_n      ŝ
    here    size   hop   taps   transition   channels   variance   _noise   speech
"""

from dataclasses import dataclass, fields
from typing import Literal, get_args

import numpy as np
from numpy.fft import irfft, rfft, rfftfreq
from numpy.typing import ArrayLike
from scipy.fft import next_fast_len

from ._fast import ml_bench as compiled
from .arrays import MAX_MICS, Complex, Real, as_signal
from .checks import Backend, is_compiled
from .constants import TINY
from .framing import FrameByFrame

HOP_S = 0.032  # R = 512 at 16 kHz. Constants that count in frames therefore hold at every rate.
MAX_FILTER_S = 1.0
ANCHOR_STEP = 0.03  # share of the phase error that the anchor removes in each frame
ANCHOR_DECAY_S = 0.0125  # the anchor's weight on a tap falls by 1/e in this time
LEVEL_MEMORY = 0.997  # a frame; about 10 s
DEAD_POWER = 0.01  # a reference with less than this share of the mean power counts as dead


@dataclass(frozen=True)
class Choices:
    """What the paper leaves open. The defaults are our interpretation; notebook 06 measures each alternative.

    Attributes
    ----------
    start : which channels begin as an impulse; the others begin at zero
    start_variance : summed variance at the start, relative to the summed power of the channels
    lead_s : delay of that impulse, which leaves room for microphones that hear the talker before the reference
    input_frame : whether the E-step's speech comes from the last M samples, or from R behind zeros as in (9)
    speech_frame : whether the index τ-1 in (23) to (26) means this frame, equalised with the previous channels,
        or the previous frame
    constrain_equaliser, constrain_update : cut the filters in (33), and the correction in (25), to L taps
    process_noise : Ψ_Δ is 1 - A² times a channel's power: the mean over the microphones, or its own
    noise_error, noise_smoothing : Ψ_n averages the error after or before the update, with this memory a frame
    normalisation : how the denominator of (34) is brought to one; "none" divides by it instead
    anchor : what holds the phase that all channels share, which the signals do not determine
    skip_silence : do not adapt to digital silence
    match_level : give the output the running power of the reference microphone
    """

    start: Literal["reference", "all"] = "reference"
    start_variance: float = 1.0
    lead_s: float = 0.003
    input_frame: Literal["full", "padded"] = "full"
    speech_frame: Literal["current", "previous"] = "current"
    constrain_equaliser: bool = True
    constrain_update: bool = True
    process_noise: Literal["shared", "own"] = "shared"
    noise_error: Literal["posterior", "prior"] = "posterior"
    noise_smoothing: float = 0.5
    normalisation: Literal["per_bin", "overall", "none"] = "per_bin"
    anchor: Literal["sparse", "reference", "none"] = "sparse"
    skip_silence: bool = True
    match_level: bool = True

    def __post_init__(self) -> None:
        for field in fields(self):
            value, allowed = getattr(self, field.name), get_args(field.type)
            if allowed and value not in allowed:
                raise ValueError(f"{field.name} must be one of {', '.join(allowed)}, got {value!r}")
        if not 0 < self.start_variance < np.inf:
            raise ValueError(f"start_variance must be positive and finite, got {self.start_variance}")
        if not 0 <= self.lead_s <= MAX_FILTER_S:
            raise ValueError(f"lead_s must be from 0 to {MAX_FILTER_S:g} s, got {self.lead_s}")
        if not 0 <= self.noise_smoothing < 1:
            raise ValueError(f"noise_smoothing must be at least 0 and below 1, got {self.noise_smoothing}")


_OUR_CHOICES = Choices()


class MlBench(FrameByFrame):
    """Online ML-BENCH. Give `process` blocks (mic, sample) of any size, then call `flush`.

    The returned pieces, joined, equal `ml_bench` of the whole signal.

    Parameters
    ----------
    n_mics : int
        Two or more.
    rate, reference, transition, filter_s, choices, backend
        As in `ml_bench`.

    Attributes
    ----------
    latency : int
        The output never trails the input by more than this many samples (61 ms by default).
    channels, variance : (mic, freq)
        Posterior mean and variance of the channels, at `freqs`. Both are updated in place, so copy what you keep.

    References
    ----------
    Schmid, Malik and Enzner (2012), ICASSP, Fig. 1.

    Examples
    --------
    >>> import numpy as np
    >>> import revcomp
    >>> signal = np.random.default_rng(0).standard_normal((4, 8000))
    >>> stream = revcomp.MlBench(4, 16000)
    >>> pieces = [stream.process(block) for block in np.split(signal, 50, axis=1)]
    >>> np.allclose(np.concatenate([*pieces, stream.flush()]), revcomp.ml_bench(signal, 16000))
    True
    """

    def __init__(
        self,
        n_mics: int,
        rate: float = 16000,
        *,
        reference: int = 0,
        transition: float = 0.9997,
        filter_s: float = 0.032,
        choices: Choices = _OUR_CHOICES,
        backend: Backend = "numba",
    ) -> None:
        if not 2 <= n_mics <= MAX_MICS:
            raise ValueError(f"ml_bench needs at least 2 microphones (and at most {MAX_MICS}), got {n_mics}")
        if not 1000 <= rate <= 384000:
            raise ValueError(f"rate must be from 1000 to 384000 Hz, got {rate}")
        if not isinstance(reference, int | np.integer) or not 0 <= reference < n_mics:
            raise ValueError(f"reference must be a microphone from 0 to {n_mics - 1}, got {reference!r}")
        if not 0.5 <= transition <= 1:
            raise ValueError(f"transition (the paper's A) must be from 0.5 to 1, got {transition}")
        if not (shortest := choices.lead_s + 0.001) <= filter_s <= MAX_FILTER_S:
            raise ValueError(f"filter_s must be from {shortest:g} to {MAX_FILTER_S:g} s, got {filter_s}")
        self.reference, self.transition, self.choices = reference, transition, choices
        self._compiled = is_compiled(backend)
        self._denominator = compiled.denominator if self._compiled else denominator
        hop = next_fast_len(round(HOP_S * rate), real=True)
        size = next_fast_len(hop + round(filter_s * rate), real=True)
        self.taps, self.lead = size - hop, round(choices.lead_s * rate)
        super().__init__(n_mics, size, hop, delay=self.taps - self.lead)
        self.freqs = rfftfreq(self.size, 1 / rate)

        self._impulse = np.exp(-2j * np.pi * self.freqs * self.lead / rate)
        # The direct sound of any microphone lies within `lead` taps of the reference's.
        self._earliness = np.exp(-np.maximum(np.arange(self.size) - 2 * self.lead, 0) / (ANCHOR_DECAY_S * rate))
        self._start(reference)
        self._noise = np.zeros_like(self.variance)
        self._last_speech = np.zeros(len(self.freqs), np.complex128)
        self._input_energy = self._output_energy = 0.0
        self._heard = False

    @property
    def responses(self) -> Real:
        """(mic, tap) channels in time. They match the room's early response only up to a filter common to all."""
        return irfft(self.channels, self.size)[:, : self.taps]

    def _step(self, frame: Real) -> Real:
        """One iteration of Fig. 1: (mic, size) samples in, (hop,) samples out."""
        silent = not frame[:, self.taps :].any()
        if not self._heard and not silent:
            self._heard = True
            if (mic := self._live_reference(frame)) != self.reference:
                self._start(mic)
        responses = self._first_taps(self.channels)
        matched = np.conj(rfft(responses) if self.choices.constrain_equaliser else self.channels)
        speech = self._m_step(rfft(frame), matched)
        # The equaliser is a matched filter and looks ahead, so the first samples are those free of wrap-around.
        output = irfft(speech, self.size)[: self.hop]
        if self.choices.input_frame == "padded":
            speech = self._m_step(self._newest_block(frame.copy()), matched)
        if not self._ended and not (silent and self.choices.skip_silence):
            self._e_step(frame, speech if self.choices.speech_frame == "current" else self._last_speech)
            self._normalise()
            self._anchor(responses, matched)
        self._last_speech = speech
        return self._match_level(output, frame) if self.choices.match_level else output

    def _start(self, mic: int) -> None:
        """Begin with an equaliser that passes microphone `mic`, and with the denominator of (34) at one."""
        weights = np.eye(self.n_mics)[mic] if self.choices.start == "reference" else np.ones(self.n_mics)
        total = 1 + self.choices.start_variance
        self.channels: Complex = np.outer(np.sqrt(weights / weights.sum() / total), self._impulse)
        self.variance: Real = np.full(self.channels.shape, self.choices.start_variance / total / self.n_mics)

    def _m_step(self, spectra: Complex, matched: Complex) -> Complex:
        """Multichannel equalisation, (33) and (34): from (mic, freq) spectra to the (freq,) one of the speech."""
        speech = np.einsum("mk,mk->k", matched, spectra)
        if self.choices.normalisation == "none":
            speech /= self._denominator(self.channels, self.variance)
        return speech

    def _e_step(self, frame: Real, speech: Complex) -> None:
        """Channel identification, (21) to (26): one Kalman update of every bin of every channel."""
        choices = self.choices
        self.channels *= self.transition  # (21)
        error = self._newest_block(frame - irfft(speech * self.channels, self.size))  # (24)
        correction = (compiled.kalman_correction if self._compiled else kalman_correction)(
            self.channels,
            self.variance,
            self._noise,
            speech,
            error,
            a=float(self.transition),
            share=self.hop / self.size,
            smoothing=float(choices.noise_smoothing),
            shared=choices.process_noise == "shared",
            posterior=choices.noise_error == "posterior",
        )
        self.channels += rfft(self._first_taps(correction)) if choices.constrain_update else correction  # (25)

    def _first_taps(self, spectra: Complex) -> Real:
        """(mic, size) impulse responses of (mic, freq) spectra, with zeros from tap L on as in (5)."""
        responses = irfft(spectra, self.size)
        responses[:, self.taps :] = 0
        return responses

    def _newest_block(self, frame: Real) -> Complex:
        """F Q Qᵀ of (9): the spectrum of (mic, size) samples after zeroing, in place, all but the last `hop`."""
        frame[:, : self.taps] = 0
        return rfft(frame)

    def _normalise(self) -> None:
        """Fix the magnitude that channels and speech could trade, by scaling the denominator of (34) to one."""
        if self.choices.normalisation != "none":
            total = self._denominator(self.channels, self.variance)
            scale = 1 / (total if self.choices.normalisation == "per_bin" else total.mean())
            self.channels *= np.sqrt(scale)
            self.variance *= scale

    def _anchor(self, responses: Real, matched: Complex) -> None:
        """Fix the phase that channels and speech could trade. This step is ours.

        An all-pass applied to every channel, and its inverse to the speech, explains the microphones equally well.
        Left alone it drifts, and smears the output. Of all those candidates, a room's responses are the ones made
        of a few early peaks. So each bin is turned a little towards the phase at which the channels agree best
        with their own early peaks. The turn is the same for all microphones, and leaves their ratios as they are.
        """
        if self.choices.anchor == "sparse":
            threshold = np.linalg.norm(responses) / np.sqrt(self.n_mics * self.taps)
            peaks = (responses - responses.clip(-threshold, threshold)) * self._earliness
            agreement = np.einsum("mk,mk->k", matched, rfft(peaks))
        elif self.choices.anchor == "reference":
            agreement = matched[self.reference] * self._impulse
        else:
            return
        turn = ANCHOR_STEP * np.angle(agreement)
        turn[0] = 0  # the bins at 0 Hz and at half the rate are real
        if self.size % 2 == 0:
            turn[-1] = 0
        self.channels *= np.exp(1j * turn)

    def _match_level(self, output: Real, frame: Real) -> Real:
        """Scale (hop,) output samples so that their running energy is that of the reference microphone."""
        aligned = frame[:, self.lead : self.lead + self.hop]
        heard = aligned[self._live_reference(aligned)]
        self._input_energy = LEVEL_MEMORY * self._input_energy + heard @ heard
        self._output_energy = LEVEL_MEMORY * self._output_energy + float(output @ output)
        return output * (np.sqrt(self._input_energy) / np.sqrt(self._output_energy + TINY))

    def _live_reference(self, samples: Real) -> int:
        """The reference microphone or, if it is dead in these (mic, sample) samples, the loudest one."""
        energy = np.einsum("ms,ms->m", samples, samples)
        return self.reference if energy[self.reference] >= DEAD_POWER * energy.mean() else int(energy.argmax())


def denominator(channels: Complex, variance: Real) -> Real:
    """(freq,) the common term of the equaliser, from the channels' mean and variance (mic, freq)."""
    return np.sum(np.abs(channels) ** 2 + variance, axis=0)  # (34)


def kalman_correction(
    predicted: Complex,
    variance: Real,
    noise: Real,
    speech: Complex,
    error: Complex,
    a: float,
    share: float,
    smoothing: float,
    shared: bool,
    posterior: bool,
) -> Complex:
    """The (mic, freq) term that (25) adds to the `predicted` channels. Updates `variance` and `noise` in place.

    The paper's matrices are diagonal, so each product is one of numbers in a bin. `share` is R/M. A `noise` of zero
    has no estimate yet. The last three arguments are those of `Choices`.
    """
    power = np.abs(predicted / a) ** 2 + variance
    if shared:  # this lets a microphone that was dead be learnt again
        power = power.mean(axis=0)
    prior = a**2 * variance + (1 - a**2) * power  # (22)
    speech_power, error_power = np.abs(speech) ** 2, np.abs(error) ** 2
    psi = np.where(noise > 0, noise, error_power + share * speech_power * prior)
    step = prior / (speech_power * prior + psi / share + TINY)  # (23)
    shrink = 1 - share * step * speech_power
    variance[:] = shrink * prior  # (26)
    if posterior:  # with T ≈ R/M, the update shrinks the error as it does the variance
        error_power *= shrink**2
    noise[:] = smoothing * psi + (1 - smoothing) * (error_power + share * speech_power * variance)
    return step * speech.conj() * error  # (25)


def ml_bench(
    signal: ArrayLike,
    rate: float = 16000,
    *,
    reference: int = 0,
    transition: float = 0.9997,
    filter_s: float = 0.032,
    choices: Choices = _OUR_CHOICES,
    backend: Backend = "numba",
) -> Real:
    """Dereverberate a recording of one talker blindly, in one pass. `MlBench` does the same block by block.

    Parameters
    ----------
    signal : (mic, sample)
        From two or more microphones, in any arrangement up to about 1 m across.
    rate : float
        The sampling rate in hertz.
    reference : int
        The microphone whose timing and level the output takes. It need not be the nearest.
    transition : float
        A of Eq. (15), for a frame of 32 ms. Lower values follow a moving talker faster.
    filter_s : float
        The length of the modelled channels. The default is the paper's 512 taps at 16 kHz.
    choices : Choices
        What the paper leaves open.
    backend : "numba" or "numpy"
        "numpy" runs the Kalman filter as this file writes it, and "numba" its compiled twin.

    Returns
    -------
    speech : (sample,)

    References
    ----------
    Schmid, Malik and Enzner (2012), ICASSP, Eqs. (21) to (26), (33) and (34).

    Examples
    --------
    >>> import numpy as np
    >>> import revcomp
    >>> revcomp.ml_bench(np.random.default_rng(0).standard_normal((4, 8000)), 16000).shape
    (8000,)
    """
    signal = as_signal(signal)
    stream = MlBench(
        len(signal),
        rate,
        reference=reference,
        transition=transition,
        filter_s=filter_s,
        choices=choices,
        backend=backend,
    )
    length = 64 * stream.hop  # spares a copy of the whole signal
    pieces = [stream.process(signal[:, start : start + length]) for start in range(0, signal.shape[1], length)]
    return np.concatenate([*pieces, stream.flush()])
