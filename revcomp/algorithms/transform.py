"""The short-time Fourier transform with square-root Hann windows, Braun et al. (2018), Sec. VIII-A."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from .arrays import Complex, Real, as_signal, require_fit

MAX_FFT_SIZE = 2**20

_BLOCK_FRAMES = 64  # transformed at a time, so that their transposition stays in the processor's cache


@dataclass(frozen=True)
class Stft:
    """The settings of a transform with square-root Hann windows. The defaults are the paper's.

    Frame n ends with sample (n + 1) * hop - 1, so it never looks ahead of that sample.

    Parameters
    ----------
    rate : int
        The sampling rate in hertz.
    window, hop, fft_size : int
        In samples. A frame is padded with zeros at its end to `fft_size`.

    References
    ----------
    Braun et al. (2018), Sec. VIII-A, doi:10.1109/TASLP.2018.2804172.

    Examples
    --------
    >>> import revcomp
    >>> config = revcomp.Stft.from_seconds(48000, window_s=0.008)
    >>> config.hop, config.latency_s, len(config.freqs)
    (192, 0.008, 385)
    """

    rate: int = 16000
    window: int = 512
    hop: int = 256
    fft_size: int = 1024

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, int | np.integer) or value < 1:
                raise ValueError(f"{name} must be a positive whole number, got {value!r}")
        if 2 * self.hop > self.window:
            raise ValueError(f"hop must be at most half the window, got {self.hop} and {self.window} samples")
        if self.fft_size < self.window:
            raise ValueError(f"fft_size must be at least the window, got {self.fft_size} and {self.window} samples")
        if self.fft_size > MAX_FFT_SIZE:
            raise ValueError(f"fft_size must be at most {MAX_FFT_SIZE} samples, got {self.fft_size}")

    @classmethod
    def from_seconds(cls, rate: int = 16000, window_s: float = 0.032, hop_s: float | None = None) -> Self:
        """The paper's proportions at any rate: an FFT of twice the window, and by default a hop of half."""
        window = 2 * round(window_s * rate / 2)
        return cls(rate, window, window // 2 if hop_s is None else round(hop_s * rate), 2 * window)

    @property
    def hop_s(self) -> float:
        """The hop in seconds."""
        return self.hop / self.rate

    @property
    def latency_s(self) -> float:
        """Algorithmic latency of analysis, a causal filter and synthesis: one window."""
        return self.window / self.rate

    @property
    def freqs(self) -> Real:
        """(freq,) centre of each bin in hertz."""
        return np.arange(self.fft_size // 2 + 1, dtype=np.float64) * (self.rate / self.fft_size)

    @property
    def analysis_window(self) -> Real:
        """(window,) square root of the periodic Hann window."""
        return np.sin(np.pi * np.arange(self.window) / self.window)

    @property
    def synthesis_window(self) -> Real:
        """(window,) the window whose overlap-add undoes the analysis; the same one at 50 % overlap."""
        phase = np.arange(self.window) % self.hop
        return self.analysis_window / np.bincount(phase, self.analysis_window**2)[phase]

    def frame_count(self, length: int) -> int:
        """Number of frames that touch a signal of `length` samples."""
        return (length + self.window - 1) // self.hop

    def spectrum_bytes(self, mics: int, length: float) -> float:
        """The memory that the spectrum of `length` samples at so many microphones takes."""
        return 16.0 * mics * (self.fft_size // 2 + 1) * (length + self.window) / self.hop

    def times(self, frames: int) -> Real:
        """(frame,) centre of each frame in seconds."""
        return ((np.arange(frames) + 1) * self.hop - self.window / 2) / self.rate


BRAUN_STFT = Stft()


def require_stft(name: str, value: object) -> None:
    """Refuse a rate or a length where the settings of a transform belong."""
    if not isinstance(value, Stft):
        raise ValueError(f"{name} must be a revcomp.Stft, such as Stft.from_seconds(rate), got {type(value).__name__}")


def stft(signal: ArrayLike, config: Stft = BRAUN_STFT) -> Complex:
    """The short-time Fourier transform, with an unscaled FFT.

    Parameters
    ----------
    signal : (mic, sample) or (sample,)
    config : Stft

    Returns
    -------
    spectrum : (mic, freq, frame), or (freq, frame) for a signal (sample,)

    References
    ----------
    Braun et al. (2018), Sec. VIII-A, doi:10.1109/TASLP.2018.2804172.

    Examples
    --------
    >>> import numpy as np
    >>> import revcomp
    >>> revcomp.stft(np.ones((2, 16000))).shape
    (2, 513, 64)
    """
    require_stft("config", config)
    channels = as_signal(signal)
    length = channels.shape[1]
    what = f"the spectrum of {len(channels)} × {length} samples at a hop of {config.hop}"
    require_fit(what, config.spectrum_bytes(len(channels), length))
    frames = config.frame_count(length)
    window = config.analysis_window
    spectrum = np.empty((len(channels), config.fft_size // 2 + 1, frames), np.complex128)
    for samples, target in zip(channels, spectrum, strict=True):
        padded = np.pad(samples, (config.window - config.hop, frames * config.hop - length))
        segments = sliding_window_view(padded, config.window)[:: config.hop]
        for n in range(0, frames, _BLOCK_FRAMES):
            block = slice(n, n + _BLOCK_FRAMES)
            target[:, block] = scipy.fft.rfft(segments[block] * window, config.fft_size).T
    return spectrum[0] if np.ndim(signal) == 1 else spectrum


def istft(spectrum: ArrayLike, config: Stft = BRAUN_STFT, *, length: int | None = None) -> Real:
    """The exact inverse of `stft`, by weighted overlap-add.

    Parameters
    ----------
    spectrum : (..., freq, frame)
    config : Stft
        The one that made the spectrum.
    length : int, optional
        The signal's length in samples, which trims the padding of the last frames.

    Returns
    -------
    signal : (..., sample)

    References
    ----------
    Braun et al. (2018), Sec. VIII-A, doi:10.1109/TASLP.2018.2804172.

    Examples
    --------
    >>> import numpy as np
    >>> import revcomp
    >>> signal = np.random.default_rng(0).standard_normal(1000)
    >>> np.allclose(revcomp.istft(revcomp.stft(signal), length=1000), signal)
    True
    """
    require_stft("config", config)
    spectrum = np.asarray(spectrum)
    if spectrum.ndim < 2 or spectrum.shape[-2] != len(config.freqs):
        raise ValueError(
            f"spectrum must have the layout (..., freq, frame) with {len(config.freqs)} bins, got {spectrum.shape}"
        )
    *leading, _, frames = spectrum.shape
    lead_in = config.window - config.hop
    available = frames * config.hop
    if length is not None and not (isinstance(length, int | np.integer) and 0 <= length <= available):
        raise ValueError(f"length must be an integer up to the {available} samples of {frames} frames, got {length}")
    window, overlap = config.synthesis_window, -(-config.window // config.hop)
    blocks = np.zeros((*leading, frames + overlap, config.hop))
    for n in range(0, frames, _BLOCK_FRAMES):
        segments = scipy.fft.irfft(spectrum[..., n : n + _BLOCK_FRAMES].swapaxes(-1, -2), config.fft_size)
        segments = segments[..., : config.window] * window
        for shift in range(overlap):
            part = segments[..., shift * config.hop : (shift + 1) * config.hop]
            blocks[..., n + shift : n + shift + part.shape[-2], : part.shape[-1]] += part
    return blocks.reshape(*leading, -1)[..., lead_in : available if length is None else lead_in + length]
