"""Panel (b): speech in a simulated room, one estimator, and the Wiener filter that it drives."""

from functools import lru_cache
from typing import Any, NamedTuple

import ipywidgets as widgets
import matplotlib
import numpy as np
import xarray as xr

from ...algorithms.arrays import Real
from ...algorithms.bias import compensate_bias
from ...algorithms.estimators import INFO
from ...algorithms.transform import BRAUN_STFT, istft
from ...algorithms.wiener import mwf
from ...lab import corpus
from ...lab.evaluation import error_summary, filter_scores, improvements, input_scores, log_errors
from ...lab.measures import METRICS
from ...lab.methods import Method, paper_method
from ...lab.rooms import simulated_room
from ...lab.scenes import NoiseKind, SpeechScene, speech_scene
from ..display import media, plots
from ..labelled import with_units
from ..run import seeded_rng
from ..study import QUICK_SPEAKERS, TEMPORAL
from .command import command
from .controls import lined_up, menu, slider, t60_slider
from .panel import Panel, View, no_error_note, noting_failure, score_text

DURATION_S = 3.0
_RATE = BRAUN_STFT.rate
_GAINS = ("delta_cd_lpc", "delta_pesq", "delta_stoi", "delta_srmr_norm")  # as notebooks 04 and 05 name and label them

_room = lru_cache(maxsize=32)(simulated_room)


class _Case(NamedTuple):
    t60: float
    distance_m: float
    rsnr_db: float
    noise: NoiseKind
    speaker: str
    seed: int


class RoomPanel(Panel):
    """The oracle and the estimated PSD, the error of each bin, scores and sound. Keywords set the controls."""

    title = "Room"

    def __init__(self, *, seed: int = 0, **settings: Any) -> None:
        self.seed = seed
        controls = {
            "t60": t60_slider(0.6),
            "distance_m": slider("Distance (m)", 2.0, 0.3, 4.0, 0.1, "From the talker to the array"),
            "rsnr_db": slider("RSNR (dB)", 15, -10, 40, 1, "Reverberant speech over noise"),
            "noise": menu("Noise", [("pink, independent", "pink"), ("pink, diffuse", "diffuse")]),
            "speaker": menu("Speaker", _speech()),
            "estimator": menu("Estimator", [(plots.label(name), name) for name in INFO], value="psd_ls"),
            "compensate": widgets.Checkbox(
                indent=False, **lined_up("Bias compensation", "Eq. (60) with the paper's a and b; not for LRSV and CTF")
            ),
        }
        super().__init__(controls, settings)

    def build(self) -> None:
        edges = {"left": 0.06, "right": 0.985, "bottom": 0.3, "top": 0.92, "wspace": 0.08}
        self._axes = self.figure.subplots(1, 3, sharey=True, gridspec_kw=edges)
        levels: dict[str, Any] = {"vmin": -40, "vmax": 20}
        errors = {"vmin": -15, "vmax": 15, "cmap": matplotlib.colormaps["RdBu_r"].with_extremes(bad="0.72")}
        self._images = [
            plots.time_frequency(ax, [[0]], DURATION_S, _RATE / 2, interpolation="nearest", **scale)
            for ax, scale in zip(self._axes, (levels, levels, errors), strict=True)
        ]
        for ax, title in zip(self._axes, ("Oracle late reverberation", "", "Log error"), strict=True):
            ax.set(title=title, xlabel="time (s)", xticks=range(4), yticks=range(0, 9, 2))
        self._axes[0].set_ylabel("frequency (kHz)")
        left, middle, right = (ax.get_position() for ax in self._axes)
        for image, start, end, label, ticks in (
            (self._images[0], left.x0, middle.x1, "PSD (dB relative to the oracle's mean)", range(-40, 21, 20)),
            (self._images[2], right.x0, right.x1, "dB; grey is not scored", (-10, 0, 10)),
        ):
            bar = self.figure.add_axes((start, 0.125, end - start, 0.025))
            self.figure.colorbar(image, bar, orientation="horizontal", label=label, ticks=ticks)

    def compute(self, settings: dict[str, Any]) -> View:
        case = _Case(**{name: settings[name] for name in _Case._fields[:-1]}, seed=self.seed)
        name = settings["estimator"]
        self.controls["compensate"].disabled = name in TEMPORAL  # the bias is that of the coherence-based estimators
        compensate = settings["compensate"] and name not in TEMPORAL
        self.say("Simulating the room…")
        scene = _scene(case)
        self.say(f"Running {plots.label(name)}…")
        before, sounds = _unprocessed(case)
        psd = errors = np.full(scene.oracle.shape, np.nan)
        after = dict.fromkeys(["ir_db", "sdi", *before], np.nan)
        players = {"Before": sounds[0], "After": b"", "Direct sound alone": sounds[1]}
        notes: list[str] = []
        with noting_failure(plots.label(name), notes):
            psd = _estimate(case, name)
            if compensate:
                psd = compensate_bias(scene.spectrum, psd, scene.model)
            errors = log_errors(scene, psd, "positive")
            after = filter_scores(scene, Method(name, function=lambda *_: psd))
            players["After"] = media.mp3(istft(mwf(scene.spectrum, psd, scene.model), length=len(scene.speech)), _RATE)
            if np.isnan(errors).all():
                notes.append(no_error_note(plots.label(name)))
        after |= improvements(after, before) | error_summary(errors)

        for image, power in zip(self._images, (scene.oracle, psd), strict=False):
            image.set_data(10 * np.log10(np.maximum(power / scene.oracle.mean(), 1e-12)))
        self._images[2].set_data(errors)
        self._axes[1].set_title(plots.label(name) + (", comp." if compensate else ""))

        scores = {
            "DRR (dB)": score_text(scene.room.drr_db, digits=1),
            "Error (dB)": score_text(after["mean_db"], digits=1),
            "IR (dB) ↑": score_text(after["ir_db"], digits=1),
            "SDI ↓": score_text(after["sdi"]),
            **{f"{METRICS[key].heading} ↑": score_text(after[key], sign="+") for key in _GAINS},
        }
        numbers = after | {f"input_{key}": value for key, value in before.items()} | {"drr_db": scene.room.drr_db}
        batch = {key: settings[key] for key in ("t60", "distance_m", "rsnr_db", "noise")}
        n_speakers = list(_speech()).index(case.speaker) + 1
        batch |= {"estimators": name, "n_speakers": n_speakers, "seed": self.seed}
        remark = f"Its figures show the mean over the first {n_speakers} speakers; its dataset has each of them."
        return View(
            with_units(xr.Dataset(numbers)),
            command("reproduce", "05" if compensate else "04", batch),
            scores,
            players,
            notice="\n".join(notes),
            remark=remark if n_speakers > 1 else "",
        )


@lru_cache(maxsize=1)
def _speech() -> dict[str, Real]:
    """The beginnings of the utterances that the quick profile reports on."""
    return {one.speaker: one.signal[: round(DURATION_S * _RATE)] for one in corpus.embedded_speech()[:QUICK_SPEAKERS]}


@lru_cache(maxsize=2)
def _scene(case: _Case) -> SpeechScene:
    """With the noise that notebooks 04 and 05 draw for this room and speaker, so that the batch gives these numbers."""
    distance = {0.5: "near", 2.0: "far"}.get(case.distance_m, f"{case.distance_m:g} m")
    room, rng = _room(case.t60, case.distance_m), seeded_rng(case.seed, f"room, {distance}", case.speaker)
    return speech_scene(room, _speech()[case.speaker], rsnr_db=case.rsnr_db, noise=case.noise, rng=rng)


@lru_cache(maxsize=32)
def _estimate(case: _Case, name: str) -> Real:
    scene = _scene(case)
    return paper_method(name)(scene.spectrum, scene.model)


@lru_cache(maxsize=64)
def _unprocessed(case: _Case) -> tuple[dict[str, float], list[bytes]]:
    """The scores of the reference microphone; its sound, and that of its direct part."""
    scene = _scene(case)
    return input_scores(scene), [media.mp3(signal[0], _RATE) for signal in (scene.signal, scene.direct)]
