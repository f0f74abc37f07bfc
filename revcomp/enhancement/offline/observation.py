"""One block of a recording in the STFT domain, with what can be measured on it before any filtering."""

import numpy as np
from scipy.ndimage import binary_erosion

from ...algorithms.arrays import Complex, Real
from ...algorithms.transform import istft
from .decay import reverberation_time, tail_shape
from .noise_floor import muted_frames, noise_psd, quiet_bins
from .settings import Settings
from .spectra import Spectra, analyse, mean_power, transform_for
from .talkers import onset_weights

SILENCE = 1e-7  # of the peak: below the last bit of a 24-bit file


class Observation:
    """A signal (mic, sample) that is not all zero, scaled to a peak of one and without its frames of digital silence.

    Such frames would pass for the noise floor and for a room without reverberation.

    Attributes
    ----------
    spectra : (freq, mic, frame)
    power : (freq, frame), its mean over the microphones
    muted : (frame,), where the recording lies under its own noise, as in a lead-in of dither
    quiet : (freq, frame), weights that measure the noise
    noise : (freq, 1), noise PSD
    onsets : (freq, frame), weights that favour the direct sound
    measured_t60, t60 : seconds, as measured (perhaps NaN) and as the filters assume
    tail : (freq, frame), the course of the late reverberation PSD, up to a level for each frequency
    """

    def __init__(self, signal: Real, rate: int, settings: Settings, positions: Real | None = None) -> None:
        self.config = config = transform_for(rate, settings.hop_s)
        self.settings, self.positions = settings, positions
        envelope = np.maximum(signal.max(axis=0), -signal.min(axis=0))
        self.peak = envelope.max()
        self.signal = np.divide(signal, self.peak, out=np.empty(signal.shape, np.float32), casting="same_kind")
        padding = config.frame_count(len(envelope)) * config.hop - len(envelope)
        hops = np.pad(envelope > SILENCE * self.peak, (config.hop, padding)).reshape(-1, config.hop).max(axis=1)
        self.frames = hops[:-1] | hops[1:]
        whole = binary_erosion(self.frames, iterations=3)[self.frames]
        self.spectra = analyse(self.signal, config, self.frames)
        self.power = mean_power(self.spectra)
        self.muted = muted_frames(self.power, config, settings)
        usable = whole & ~self.muted
        self.quiet = quiet_bins(self.power, usable if usable.any() else ~usable, config, settings)
        self.noise = noise_psd(self.power, self.quiet)
        self.onsets = onset_weights(self.power, self.noise)
        self.measured_t60 = reverberation_time(self.power, self.noise, config, settings)
        self.t60 = float(np.clip(np.nan_to_num(self.measured_t60, nan=settings.usual_t60_s), *settings.t60_range_s))
        self.tail = tail_shape(np.maximum(self.power - self.noise, 0), settings.tail_time * self.t60, config)

    @property
    def noise_share(self) -> float:
        """The part of the energy that is noise, between 0 and 1."""
        return min(float(self.noise.mean() * (1 - self.muted.mean()) / self.power.mean()), 1.0)

    def transform(self, signal: Real) -> Spectra:
        """Another signal (mic, sample) of the same length, on the scale and in the frames of `spectra`."""
        return analyse((signal / self.peak).astype(np.float32, order="C"), self.config, self.frames)

    def synthesise(self, spectrum: Spectra | Complex) -> Real:
        """(sample,) signal on the input's scale from a spectrum (freq, frame); the silence is put back."""
        full = np.zeros((len(spectrum), len(self.frames)), spectrum.dtype)
        full[:, self.frames] = spectrum
        return self.peak * istft(full, self.config, length=self.signal.shape[1])
