"""Ways in which an estimator's prior knowledge or its input signals can be worse than in the paper's experiment."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...algorithms.arrays import Complex, Real
from ...algorithms.estimators import ESTIMATORS, INFO
from ...algorithms.field import SPEED_OF_SOUND, delay_steering
from ...algorithms.model import Model
from ...algorithms.transform import Stft
from ...enhancement.offline.coherence import fit_spacings
from ...enhancement.offline.settings import Settings
from ...lab.evaluation import estimate_in, log_errors
from ...lab.methods import Method
from ...lab.responses import Room
from ...lab.scenes import NoiseKind, Scene, SpeechScene

_ROOM = ("t60_percent", "drr_db")
# Errors that cannot change a built-in estimator, so that a study need not run it again for them. This only saves time:
# an estimator that is not listed is run for every error. A test checks each entry.
_IGNORED = {
    **dict.fromkeys(("blocking_ls", "blocking_ml_root", "blocking_ml_newton", "lcmv"), _ROOM),
    **dict.fromkeys(("ml_newton", "em_estimated", "em_diffuse", "psd_ls", "cdr"), _ROOM),
    "lrsv": ("doa_deg",),
    "ctf": ("doa_deg", "drr_db"),
    "evd": ("doa_deg", *_ROOM),
}


@dataclass(frozen=True)
class Mismatch:
    """Errors in the model, and changes to the scene that the model follows. The default is none of either.

    Attributes
    ----------
    doa_deg : by which the steering vector is turned away from the talker
    t60_percent, drr_db, noise_db : by which the model's T60, DRR and Φv are too high
    gains_db : the microphones' gains are spread evenly over ± this, unknown to the model
    mics : use only this many, spread evenly over the channels
    noise : another kind of noise
    """

    doa_deg: float = 0.0
    t60_percent: float = 0.0
    drr_db: float = 0.0
    noise_db: float = 0.0
    gains_db: float = 0.0
    mics: int | None = None
    noise: NoiseKind | None = None

    def scene(self, scene: SpeechScene) -> SpeechScene:
        """The scene with these microphones and this noise; the very same one if they are its own."""
        count, source = len(scene.room.response), self.noise or scene.noise_source
        if self.mics not in (None, count):
            mics = np.arange(self.mics) * count // self.mics
            source = source if isinstance(source, str) else source[mics]
            return replace(scene, room=scene.room.select(mics), noise_source=source)
        same = source is scene.noise_source or (isinstance(scene.noise_source, str) and source == scene.noise_source)
        return scene if same else replace(scene, noise_source=source)

    def relevant_to(self, method: Method) -> "Mismatch":
        """The errors in the model alone, without those that the method is known to ignore."""
        built_in = not method.own and ESTIMATORS.get(method.name) is INFO.get(method.name)
        ignored = _IGNORED.get(method.name, ()) if built_in else ()
        unset: dict[str, Any] = dict.fromkeys(ignored, 0.0)
        return replace(self, mics=None, noise=None, **unset)

    def gains(self, scene: SpeechScene) -> Real:
        """(mic,) amplitude gains. Their mean power is 1, so that the oracle still holds."""
        spread = np.random.default_rng(scene.seed).permutation(np.linspace(-1, 1, len(scene.room.response)))
        gains = 10 ** (self.gains_db * spread / 20)
        return gains / np.sqrt(np.mean(gains**2))

    def apply(self, scene: SpeechScene) -> "MisreportedScene":
        """What estimators get of a scene that `Mismatch.scene` has given."""
        return MisreportedScene(scene.rsnr_db, scene.seed, scene.stft, scene, self)


@dataclass(frozen=True, eq=False)
class MisreportedScene(Scene):
    """What estimators get of a scene under a mismatch. They are scored against the `truth`."""

    truth: SpeechScene
    mismatch: Mismatch

    @cached_property
    def spectrum(self) -> Complex:
        gains = self.mismatch.gains(self.truth)
        return self.truth.spectrum * gains[:, None, None] if self.mismatch.gains_db else self.truth.spectrum

    @cached_property
    def model(self) -> Model:
        """Φv is measured with the wrong gains."""
        model, room, errors = self.truth.model, self.truth.room, self.mismatch
        gains, turn = errors.gains(self.truth), np.ones(1, complex)
        if errors.doa_deg:
            turn = delay_steering(turning_delays(room, errors.doa_deg, self.stft), self.stft.freqs)
        return replace(
            model,
            steering=model.steering * turn,
            noise=model.noise * np.outer(gains, gains) * 10 ** (errors.noise_db / 10),
            t60=room.t60 * (1 + errors.t60_percent / 100),
            drr_db=room.early_to_late_db(self.stft.hop_s) + errors.drr_db,
        )


def mismatched_error(scene: MisreportedScene, method: Method) -> float:
    """RMS log error in dB under the rule "common"."""
    errors = log_errors(scene.truth, estimate_in(scene, method), "common")
    return float(np.sqrt(np.nanmean(errors**2)))


def turning_delays(room: Room, angle_deg: float, config: Stft) -> Real:
    """(mic,) seconds that the direct sound's delays gain when the talker moves by that angle in the array's main plane.

    Without a geometry, the microphones are placed at the spacings that best explain the measured coherence.
    """
    if room.positions is None:
        spacings = fit_spacings(room.coherence(config).astype(complex), config.freqs, Settings())
    else:
        spacings = np.linalg.norm(room.positions[:, None] - room.positions, axis=-1)
    centring = np.eye(len(spacings)) - 1 / len(spacings)
    values, vectors = np.linalg.eigh(-centring @ spacings**2 @ centring / 2)  # classical multidimensional scaling
    plane = vectors[:, :-3:-1] * np.sqrt(np.maximum(values[:-3:-1], 0))
    plane *= np.where(np.arange(1, len(plane) + 1) ** 0.5 @ plane < 0, -1, 1)  # the signs are the library's whim
    is_line = np.ptp(plane[:, 1]) < (0.4 if room.positions is None else 0.05) * np.ptp(plane[:, 0])  # fits are rough
    plane[:, 1] *= not is_line
    advance_s = (plane - plane[0]) / SPEED_OF_SOUND
    x, y = np.linalg.lstsq(advance_s, (room.arrivals[0] - room.arrivals) / room.rate)[0]
    if is_line:  # a line hears only the cosine
        y = np.sqrt(max(1 - x**2, 0))
    # The sense is fixed by the array itself, since a mirrored `plane` would reverse it.
    area = np.sum(plane[:, 0] * np.roll(plane[:, 1], -1) - plane[:, 1] * np.roll(plane[:, 0], -1))
    turned = complex(x, y) * np.exp(1j * np.radians(angle_deg) * (-1 if area < -1e-9 else 1))
    return advance_s @ [x - turned.real, y - turned.imag]
