"""Live dereverberation and noise reduction, blind."""

from collections import deque

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike

from ...algorithms._fast.jit import kernel
from ...algorithms.arrays import Real, as_signal
from ...algorithms.checks import count, flag, number
from ...algorithms.framing import FrameByFrame
from ..limiter import Limiter
from ..offline.beamformer import Beam
from ..offline.learnt import OUTPUTS, corrected, load_weights, softened
from ..offline.network import network
from ..offline.spectra import Power, Spectra
from ..suppression import MAX_SUPPRESSION_DB, check_suppression, limit_suppression, limited_share
from .chain import TINY, Chain
from .channels import LiveChannels
from .learnt import WEIGHTS, CausalLayers, Lookahead
from .mutes import Mutes, Verdict
from .settings import DEFAULTS, StreamSettings
from .windows import windows_for

MAX_MICS = 16
RATES_HZ = (8000, 48000)
LATENCIES_S = (0.008, 0.064)


class Stream(FrameByFrame):
    """Remove reverberation and noise from live sound, with no prior knowledge of the room or the array.

    This is the causal form of `enhance`: recursive WPE [1]_, an MVDR beamformer and a neural post-filter, with
    low-delay windows [2]_. Call `process` with blocks (mic, sample) of any length, and `flush` at the end. The returned
    pieces (sample,), joined, are the direct sound at the first working microphone, with its timing and level. They do
    not depend on the lengths of the blocks, and never exceed the largest input sample so far.

    Parameters
    ----------
    n_mics : int
        1 to 16 microphones of one array.
    rate : float
        The sampling rate, from 8000 to 48000 Hz.
    latency_s : float, optional
        The longest delay of the output, from 0.008 to 0.064 s.
    max_suppression_db : float, optional
        The input is mixed back in, attenuated by this much. 0 returns the first working microphone. Above 40 dB the
        share of the beamformer's output that is kept for speech recognisers falls too; use 60 for listening.
    fixed_delay : bool, optional
        `process` returns as many samples as it is given, delayed by exactly `latency`, as a sound card's callback
        needs. The output then begins with `latency` zeros, and `flush` returns the last `latency` samples.
    settings : StreamSettings, optional
        Switches for WPE and the network.

    Attributes
    ----------
    latency : int
        The output never trails the input by more than this many samples.
    hop : int
        The samples from one frame to the next. Without `fixed_delay`, the output comes in multiples of this.
    channels : list of int
        The microphones in use. The others are muted or dead.

    See Also
    --------
    enhance : The offline form, for whole recordings.

    References
    ----------
    .. [1] T. Yoshioka and T. Nakatani, "Generalization of multi-channel linear prediction methods for blind MIMO
       impulse response shortening", IEEE Trans. Audio, Speech, Lang. Process., 2012.
    .. [2] D. Mauler and R. Martin, "A low delay, variable resolution, perfect reconstruction spectral
       analysis-synthesis system for speech enhancement", Proc. EUSIPCO, 2007.

    Examples
    --------
    >>> import numpy as np
    >>> import revcomp
    >>> signal = np.random.default_rng(0).standard_normal((2, 4000))
    >>> stream = revcomp.Stream(n_mics=2, rate=16000)
    >>> pieces = [stream.process(block) for block in np.split(signal, 25, axis=1)]
    >>> np.concatenate([*pieces, stream.flush()]).shape
    (4000,)
    >>> stream.latency, stream.hop
    (255, 128)
    >>> revcomp.Stream(2, 16000, max_suppression_db=12, fixed_delay=True).process(signal[:, :100]).shape
    (100,)
    """

    max_sample = 1e10  # single precision holds the powers

    def __init__(
        self,
        n_mics: int,
        rate: float,
        latency_s: float = 0.016,
        *,
        max_suppression_db: float = MAX_SUPPRESSION_DB,
        fixed_delay: bool = False,
        settings: StreamSettings = DEFAULTS,
    ) -> None:
        n_mics = count("n_mics", n_mics, 1, MAX_MICS)
        check_suppression(max_suppression_db)
        self.max_suppression_db, self._fixed_delay = max_suppression_db, flag("fixed_delay", fixed_delay)
        self._beam_share = limited_share(settings.beam_share, max_suppression_db)
        self.windows = windows_for(round(number("rate", rate, *RATES_HZ)), number("latency_s", latency_s, *LATENCIES_S))
        self._settings, config = settings, self.windows.config
        self._start(n_mics)
        self._compile()
        self._start(n_mics)
        super().__init__(n_mics, config.window, config.hop, self.windows.delay)
        self._waiting = np.zeros(self.latency if fixed_delay else 0)  # output that is complete, but not yet due

    def process(self, block: ArrayLike) -> Real:
        """Take the next (mic, sample) block, and return the (sample,) output that it completes, which may be none.

        With `fixed_delay`, the output has the length of the block.
        """
        output = super().process(block)
        if not self._fixed_delay:
            return output
        ready, due = np.concatenate([self._waiting, output]), np.shape(block)[-1]
        self._waiting = ready[due:].copy()
        return ready[:due]

    def flush(self) -> Real:
        """End the stream, and return the (sample,) rest of the output: with `fixed_delay`, `latency` samples."""
        waiting, self._waiting = self._waiting, np.zeros(0)
        return np.concatenate([waiting, super().flush()])

    def _start(self, mics: int) -> None:
        windows, config = self.windows, self.windows.config
        self._forget_sound(mics)
        self._mutes, self._limiter = Mutes(mics, config, self._settings), Limiter(config.rate)
        self._references = deque([np.zeros(config.hop)] * windows.lookahead)
        self._lookahead = Lookahead(windows)
        self._layers = CausalLayers(load_weights(WEIGHTS)) if self._settings.learnt else None
        zero, one = np.zeros((len(config.freqs), 1), np.complex64), np.ones((len(config.freqs), 1), np.float32)
        self._silence = Beam(zero, zero.real, zero.real, zero, zero, TINY * one, TINY * one, mics), 0.1 * one, one
        self._overlap = np.zeros(len(windows.synthesis))

    def _forget_sound(self, mics: int) -> None:
        self._live = LiveChannels(mics, self.windows.config.hop_s, self._settings)
        self._use(list(range(mics)))
        self._offset = np.zeros(mics)
        self._frames = 0

    def _use(self, channels: list[int]) -> None:
        self.channels, self._chain = channels, Chain(len(channels), self.windows.config, self._settings)
        self._standby: Chain | None = None  # learns from faint frames, in case they are the room and not a mute

    def _compile(self) -> None:
        """Run every stage now, so that the first blocks need not wait for the compiler."""
        for frame in np.random.default_rng(0).standard_normal((16, len(self.channels), self.windows.config.window)):
            self._step(frame)

    def _step(self, frame: Real) -> Real:
        hop, synthesis = self.windows.config.hop, self.windows.synthesis
        frame = np.ascontiguousarray(frame)
        centre, energy = _moments(frame)
        heard = self._listen(frame, centre, energy)
        output = self._post_filter(*(self._beam(frame) if heard else self._lookahead.push(*self._silence)))
        self._overlap += scipy.fft.irfft(output[:, 0])[-len(synthesis) :] * synthesis
        reference = self._reference(frame, self._offset if heard else centre)
        done = limit_suppression(self._overlap[:hop], reference, self.max_suppression_db)
        self._overlap = np.concatenate([self._overlap[hop:], np.zeros(hop)])
        self._limiter.allow(frame[:, -hop:].copy())  # contiguous for any number of microphones, so compiled once
        self._limiter.apply(done[None])
        return done

    def _listen(self, frame: Real, centre: Real, energy: Real) -> bool:
        """Follow the mutes, the channels and their offsets. False for a muted frame, which the chain must not see."""
        config, settings = self.windows.config, self._settings
        verdict = self._mutes.judge(frame, centre, energy)
        if verdict is Verdict.SILENCE:
            return False
        if verdict is Verdict.FAINT:
            self._standby = self._standby or Chain(len(self.channels), config, settings)
            self._standby.step(self._spectrum(frame, centre))
            return False
        if verdict is Verdict.FIRST_SOUND and self._frames:
            self._forget_sound(len(frame))
        if verdict is Verdict.QUIETER and self._standby:
            self._chain = self._standby
        if not self._mutes.undecided:
            self._standby = None
        if (channels := self._live.update(energy)) != self.channels:
            self._use(channels)
        self._frames += 1
        self._offset += max(config.hop_s / settings.offset_memory_s, 1 / self._frames) * (centre - self._offset)
        return True

    def _spectrum(self, frame: Real, offset: Real) -> Spectra:
        """(mic, freq) of the channels in use."""
        weighted = _weighted(frame, offset, self.windows.analysis)
        return scipy.fft.rfft(weighted if len(self.channels) == len(frame) else weighted[self.channels])

    def _beam(self, frame: Real) -> tuple[Beam, Power, Spectra, Power]:
        """The beam that is due, its Wiener gain, its candidates and its features."""
        return self._lookahead.push(*self._chain.step(self._spectrum(frame, self._offset)), self._chain.mean)

    def _reference(self, frame: Real, offset: Real) -> Real:
        """(hop,) the first working microphone, in time with the output. It keeps its `offset` only at a limit of 0."""
        first, start = self.channels[0], -len(self.windows.synthesis)
        samples = frame[first, start : start + self.windows.config.hop]
        self._references.append(samples - (offset[first] if self.max_suppression_db else 0.0))
        return self._references.popleft()

    def _post_filter(self, beam: Beam, gain: Power, parts: Spectra, features: Power) -> Spectra:
        if self._layers is None:
            return beam.output * gain
        self._layers.frame += 1
        output = corrected(beam, gain, parts, network(features, OUTPUTS, self._layers))
        return softened(output, beam, self._beam_share)


@kernel(fastmath=True)
def _moments(frame: Real) -> tuple[Real, Real]:
    """(mic,) each: the mean of a frame (mic, sample), and its energy around that."""
    mics, size = frame.shape
    centre, energy = np.zeros(mics), np.zeros(mics)
    for m in range(mics):
        total = squares = 0.0
        for n in range(size):
            total += frame[m, n]
        for n in range(size):
            squares += (frame[m, n] - total / size) ** 2
        centre[m], energy[m] = total / size, squares
    return centre, energy


@kernel(fastmath=True)
def _weighted(frame: Real, offset: Real, window: Real) -> Power:
    weighted = np.empty(frame.shape, np.float32)
    for m in range(len(frame)):
        for n in range(len(window)):
            weighted[m, n] = (frame[m, n] - offset[m]) * window[n]
    return weighted


def check_recording(n_mics: int, rate: float) -> None:
    """Refuse a recording that `enhance` takes and a stream does not, before any of it is read."""
    if n_mics > MAX_MICS or rate > RATES_HZ[1]:
        raise ValueError(
            f"method stream takes up to {MAX_MICS} channels and {RATES_HZ[1]} Hz, got {n_mics} and {rate:g} Hz"
        )


def stream(signal: ArrayLike, rate: float, latency_s: float = 0.016, settings: StreamSettings = DEFAULTS) -> Real:
    """(sample,) what a `Stream` makes of a whole signal (mic, sample)."""
    channels = as_signal(signal)
    live = Stream(len(channels), rate, latency_s, settings=settings)
    return np.concatenate([live.process(channels), live.flush()])
