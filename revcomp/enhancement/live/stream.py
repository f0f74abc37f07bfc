"""Live dereverberation and noise reduction, blind."""

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike

from ...algorithms._fast.jit import kernel
from ...algorithms.arrays import Real, as_signal
from ...algorithms.checks import count, number
from ...algorithms.framing import FrameByFrame
from ..offline.beamformer import Beam
from ..offline.learnt import OUTPUTS, corrected, load_weights, softened
from ..offline.network import network
from ..offline.settings import DEFAULTS as OFFLINE
from ..offline.spectra import Power, Spectra
from .chain import TINY, Chain
from .channels import LiveChannels
from .learnt import WEIGHTS, CausalLayers, Lookahead
from .settings import DEFAULTS, StreamSettings
from .windows import windows_for

MAX_MICS = 16
RATES_HZ = (8000, 48000)
LATENCIES_S = (0.008, 0.064)
SILENCE = 1e-24  # a frame's energy


class Stream(FrameByFrame):
    """Remove reverberation and noise from live sound, with no prior knowledge of the room or the array.

    This is the causal form of `enhance`: recursive WPE [1]_, an MVDR beamformer and a neural post-filter, with
    low-delay windows [2]_. Call `process` with blocks (mic, sample) of any length, and `flush` at the end. The returned
    pieces (sample,), joined, are the direct sound at the first working microphone, with its timing and level. They do
    not depend on the lengths of the blocks.

    Parameters
    ----------
    n_mics : int
        1 to 16 microphones of one array.
    rate : float
        The sampling rate, from 8000 to 48000 Hz.
    latency_s : float, optional
        The longest delay of the output, from 0.008 to 0.064 s.
    settings : StreamSettings, optional
        Switches for WPE and the network.

    Attributes
    ----------
    latency : int
        The output never trails the input by more than this many samples.
    hop : int
        The output comes in multiples of this many samples.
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
    """

    max_sample = 1e10  # single precision holds the powers

    def __init__(
        self, n_mics: int, rate: float, latency_s: float = 0.016, *, settings: StreamSettings = DEFAULTS
    ) -> None:
        n_mics = count("n_mics", n_mics, 1, MAX_MICS)
        self.windows = windows_for(round(number("rate", rate, *RATES_HZ)), number("latency_s", latency_s, *LATENCIES_S))
        self._settings, config = settings, self.windows.config
        self._start(n_mics)
        self._compile()
        self._start(n_mics)
        super().__init__(n_mics, config.window, config.hop, self.windows.delay)

    def _start(self, mics: int) -> None:
        windows, config = self.windows, self.windows.config
        self._live = LiveChannels(mics, config.hop_s, self._settings)
        self.channels = list(range(mics))
        self._chain = Chain(mics, config, self._settings)
        self._lookahead = Lookahead(windows.lookahead, float(np.log2(config.window / len(windows.synthesis)) - 1))
        self._layers = CausalLayers(load_weights(WEIGHTS)) if self._settings.learnt else None
        zero, one = np.zeros((len(config.freqs), 1), np.complex64), np.ones((len(config.freqs), 1), np.float32)
        self._silence = Beam(zero, zero.real, zero.real, zero, zero, TINY * one, TINY * one, mics), 0.1 * one, one
        self._offset = np.zeros(mics)
        self._overlap = np.zeros(len(windows.synthesis))
        self._frames = 0

    def _compile(self) -> None:
        """Run every stage now, so that the first blocks need not wait for the compiler."""
        for frame in np.random.default_rng(0).standard_normal((16, len(self.channels), self.windows.config.window)):
            self._step(frame)

    def _step(self, frame: Real) -> Real:
        hop, synthesis = self.windows.config.hop, self.windows.synthesis
        output = self._post_filter(*self._beam(np.ascontiguousarray(frame)))
        self._overlap += scipy.fft.irfft(output[:, 0])[-len(synthesis) :] * synthesis
        done = self._overlap[:hop]
        self._overlap = np.concatenate([self._overlap[hop:], np.zeros(hop)])
        return done

    def _beam(self, frame: Real) -> tuple[Beam, Power, Power]:
        """The beam that is due, its Wiener gain and its features. Nothing is learnt from digital silence."""
        config, settings = self.windows.config, self._settings
        centre, energy = _moments(frame)
        if energy.max() < SILENCE + 1e-20 * centre @ centre:
            return self._lookahead.push(*self._silence)
        if (channels := self._live.update(energy)) != self.channels:
            self.channels, self._chain = channels, Chain(len(channels), config, settings)
        self._frames += 1
        self._offset += max(config.hop_s / settings.offset_memory_s, 1 / self._frames) * (centre - self._offset)
        weighted = _weighted(frame, self._offset, self.windows.analysis)
        spectrum = scipy.fft.rfft(weighted if len(channels) == len(frame) else weighted[channels])
        return self._lookahead.push(*self._chain.step(spectrum), self._chain.mean)

    def _post_filter(self, beam: Beam, gain: Power, features: Power) -> Spectra:
        if self._layers is None:
            return beam.output * gain
        self._layers.frame += 1
        output = corrected(beam, gain, network(features, OUTPUTS, self._layers))
        return softened(output, beam, OFFLINE.beam_share)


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
