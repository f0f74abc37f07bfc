"""Test signals together with their hidden parts, Braun et al. (2018), Sec. VIII-B, Eqs. (61) to (64).

A scene holds only its ingredients and computes each signal on first use. It is therefore cheap to send to a worker,
and it can serve as the key under which its scores are cached.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import scipy.fft
import scipy.signal
from numpy.typing import ArrayLike

from ...algorithms import field
from ...algorithms.arrays import Complex, Real, require_fit
from ...algorithms.decay import onset_frames
from ...algorithms.model import Model
from ...algorithms.transform import BRAUN_STFT, Stft, stft
from ..noise import impose_coherence, pink_noise
from ..responses import Room

NoiseKind = Literal["pink", "diffuse"]
MAX_SPECTRUM_GB = 4.0  # a scene with all its parts takes about five times as much
_WITHOUT_NOISE = ("direct", "late", "reverberant", "oracle", "oracle_coherence", "local_drr_db")


@dataclass(frozen=True, eq=False)
class Scene:
    """y = a X + d + v, Eq. (1). Subclasses supply the signals, all (mic, sample), and the estimators' model."""

    rsnr_db: float
    seed: int
    stft: Stft

    def __getstate__(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def at_rsnr(self, rsnr_db: float) -> Self:
        """The scene with more or less noise. The two share all else that has been computed."""
        return self._changed(_WITHOUT_NOISE, rsnr_db=float(rsnr_db))

    def _changed(self, kept: tuple[str, ...], **changes: Any) -> Self:
        scene = replace(self, **changes)
        vars(scene).update({name: value for name, value in vars(self).items() if name in kept})
        return scene

    @cached_property
    def estimates(self) -> dict[str, Real]:
        """Where `evaluation` keeps estimates that it may need again."""
        return {}

    @cached_property
    def direct(self) -> Real:
        """The direct sound; its channel 0 is the desired signal."""
        raise NotImplementedError

    @cached_property
    def late(self) -> Real:
        """The late reverberation d."""
        raise NotImplementedError

    @cached_property
    def reverberant(self) -> Real:
        """Everything but the noise."""
        return self.direct + self.late

    @cached_property
    def model(self) -> Model:
        """The inputs that the paper takes as known."""
        raise NotImplementedError

    @cached_property
    def floor(self) -> Real:
        """(freq, 1) level under which the `common` scoring rule ignores the oracle."""
        raise NotImplementedError

    def _unscaled_noise(self) -> Real:
        raise NotImplementedError

    @cached_property
    def noise(self) -> Real:
        """The noise v, scaled to the RSNR of Eq. (61)."""
        noise = self._unscaled_noise()
        return noise * np.sqrt(np.sum(self.reverberant**2) / np.sum(noise**2) / 10 ** (self.rsnr_db / 10))

    @cached_property
    def signal(self) -> Real:
        """What the microphones record."""
        return self.reverberant + self.noise

    @cached_property
    def spectrum(self) -> Complex:
        """(mic, freq, frame) transform of `signal`."""
        return stft(self.signal, self.stft)

    @cached_property
    def noise_matrix(self) -> Complex:
        """(freq, mic, mic) Φv, measured on the noise alone."""
        return field.psd_matrix(stft(self.noise, self.stft))

    @cached_property
    def oracle(self) -> Real:
        """(freq, frame) late reverberation power, averaged over microphones and not over time, Eq. (63)."""
        return np.asarray(sum(np.abs(stft(channel, self.stft)) ** 2 for channel in self.late)) / len(self.late)

    @cached_property
    def oracle_coherence(self) -> Complex:
        """(freq, mic, mic) coherence of the late reverberation, Eq. (64)."""
        return field.measured_coherence(stft(self.late, self.stft))

    @cached_property
    def components(self) -> tuple[Complex, Complex]:
        """Spectra (mic, freq, frame) of the direct sound and of the interference d + v, for Eqs. (67) and (68)."""
        return stft(self.direct, self.stft), stft(self.late + self.noise, self.stft)

    @cached_property
    def local_drr_db(self) -> Real:
        """(freq, frame) power of the desired signal over the oracle."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return 10 * np.log10(np.abs(stft(self.direct[0], self.stft)) ** 2 / self.oracle)


@dataclass(frozen=True, eq=False)
class SpeechScene(Scene):
    """Dry speech (sample,) through a room, plus noise: a kind, or a recording (mic, sample) that is looped."""

    room: Room
    speech: Real
    noise_source: NoiseKind | Real

    def _through(self, response: Real) -> Real:
        used = response[:, : np.flatnonzero(response.any(axis=0))[-1] + 1]
        return scipy.signal.fftconvolve(self.speech[None], used, axes=1)[:, : len(self.speech)]

    @cached_property
    def direct(self) -> Real:
        return self._through(self.room.direct)

    @cached_property
    def late(self) -> Real:
        """It starts where the temporal estimators take it to: at 16 ms, rounded to whole hops."""
        return self._through(self.room.late(onset_frames(self.stft) * self.stft.hop_s))

    @cached_property
    def reverberant(self) -> Real:
        """Direct sound, early reflections and late reverberation."""
        return self._through(self.room.response)

    def _unscaled_noise(self) -> Real:
        rng = np.random.default_rng(self.seed)
        if not isinstance(self.noise_source, str):
            samples = rng.integers(self.noise_source.shape[1]) + np.arange(len(self.speech))
            return self.noise_source.take(samples, axis=1, mode="wrap")
        noise = pink_noise((len(self.room.response), len(self.speech)), self.room.rate, rng)
        return impose_coherence(noise, self.room.coherence(self.stft)) if self.noise_source == "diffuse" else noise

    @cached_property
    def model(self) -> Model:
        return Model(
            self.room.steering(self.stft),
            self.room.coherence(self.stft),
            self.noise_matrix,
            t60=self.room.t60,
            drr_db=self.room.early_to_late_db(self.stft.hop_s),
            stft=self.stft,
        )

    @cached_property
    def floor(self) -> Real:
        """A tenth of the noise PSD."""
        return np.einsum("kmm->k", self.noise_matrix).real[:, None] / len(self.noise) / 10


@dataclass(frozen=True, eq=False)
class StationaryScene(Scene):
    """White noises as a plane wave, a diffuse field and sensor noise, Sec. VIII-D.

    The diffuse field's level rises and falls by `swing_db` once a second; the paper's is steady.
    """

    positions: Real
    ddr_db: float
    azimuth_deg: float
    doa_offset_deg: float
    length: int
    swing_db: float = 0.0

    def steered(self, doa_offset_deg: float) -> Self:
        """The same signals, with another direction in the estimators' model."""
        kept = (*_WITHOUT_NOISE, "spectrum", "noise_matrix")
        return self._changed(kept, doa_offset_deg=float(doa_offset_deg))

    def _white(self, stream: int, channels: int) -> Real:
        return np.random.default_rng([self.seed, stream]).standard_normal((channels, self.length))

    @cached_property
    def direct(self) -> Real:
        """The plane wave, scaled to the DDR of Eq. (62)."""
        freqs = scipy.fft.rfftfreq(self.length, 1 / self.stft.rate)
        steering = field.plane_wave(self.positions, freqs, self.azimuth_deg).T
        wave = scipy.fft.irfft(steering * scipy.fft.rfft(self._white(0, 1)), self.length)
        return wave * np.sqrt(10 ** (self.ddr_db / 10) * np.sum(self.late**2) / np.sum(wave**2))

    @cached_property
    def late(self) -> Real:
        coherence = field.diffuse_coherence(self.positions, self.stft.freqs)
        gain = 10 ** (self.swing_db / 20 * np.sin(2 * np.pi * np.arange(self.length) / self.stft.rate))
        return gain * impose_coherence(self._white(1, len(self.positions)), coherence)

    def _unscaled_noise(self) -> Real:
        return self._white(2, len(self.positions))

    @cached_property
    def model(self) -> Model:
        """Steered `doa_offset_deg` off the source. T60 and DRR are nominal: they let temporal estimators run."""
        return Model(
            field.plane_wave(self.positions, self.stft.freqs, self.azimuth_deg + self.doa_offset_deg),
            field.diffuse_coherence(self.positions, self.stft.freqs),
            self.noise_matrix,
            t60=0.6,
            drr_db=0.0,
            stft=self.stft,
        )

    @cached_property
    def floor(self) -> Real:
        """A hundredth of the diffuse PSD: a floor tied to the noise would leave no bin at a low RSNR."""
        return self.oracle.mean(axis=1, keepdims=True) / 100


def speech_scene(
    room: Room,
    speech: ArrayLike,
    *,
    rsnr_db: float = 15.0,
    rng: np.random.Generator,
    noise: NoiseKind | Real = "pink",
    config: Stft | None = None,
) -> SpeechScene:
    """Dry `speech` (sample,) at the room's rate in `room`. Pink noise is independent at each microphone or diffuse."""
    config = config or Stft.from_seconds(room.rate)
    samples = np.asarray(speech, np.float64)
    if samples.ndim != 1 or not samples.any():
        raise ValueError(f"speech must have the layout (sample,) and not be silent, got shape {samples.shape}")
    if config.rate != room.rate:
        raise ValueError(f"the transform is for {config.rate} Hz, but {room.name} is sampled at {room.rate} Hz")
    if isinstance(noise, str):
        if noise not in ("pink", "diffuse"):
            raise ValueError(f"noise must be 'pink', 'diffuse' or a recording, got {noise!r}")
    elif np.ndim(noise) != 2 or len(noise) != len(room.response):
        raise ValueError(f"noise must have the {len(room.response)} channels of {room.name}, got shape {noise.shape}")
    _check_size(len(room.response), len(samples) / config.rate, config)
    return SpeechScene(float(rsnr_db), int(rng.integers(2**63)), config, room, samples, noise)


def stationary_scene(
    positions: ArrayLike,
    *,
    ddr_db: float,
    rsnr_db: float,
    rng: np.random.Generator,
    doa_offset_deg: float = 0.0,
    azimuth_deg: float = 45.0,
    duration_s: float = 10.0,
    swing_db: float = 0.0,
    config: Stft = BRAUN_STFT,
) -> StationaryScene:
    """The artificial field of Sec. VIII-D at microphones `positions` (mic, 3). The source's azimuth is ours."""
    points = field.as_positions(positions)
    _check_size(len(points), duration_s, config)
    length = round(duration_s * config.rate)
    if length < config.fft_size:
        raise ValueError(f"duration_s must be at least {config.fft_size / config.rate:g}, got {duration_s}")
    seed = int(rng.integers(2**63))
    return StationaryScene(
        float(rsnr_db), seed, config, points, float(ddr_db), float(azimuth_deg), float(doa_offset_deg), length, swing_db
    )


def _check_size(mics: int, duration_s: float, config: Stft) -> None:
    what = f"the spectrum of a scene with {mics} microphones, duration_s = {duration_s:g} and a hop of {config.hop}"
    require_fit(what, config.spectrum_bytes(mics, duration_s * config.rate), MAX_SPECTRUM_GB)
