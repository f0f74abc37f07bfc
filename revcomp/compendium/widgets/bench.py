"""Panel (c): ML-BENCH against the ideal beamformer, in the room of Schmid et al. (2012)."""

from functools import lru_cache
from typing import Any

import ipywidgets as widgets
import numpy as np
import xarray as xr

from ...algorithms.arrays import Real
from ...algorithms.ml_bench import ml_bench
from ...algorithms.transform import Stft, stft
from ...lab import corpus, measures
from ...lab.experiments import schmid
from ...lab.experiments.schmid import RATE
from ...lab.measures.spectral_distance import spectral_distance
from ..display import media, plots
from ..labelled import with_units
from ..run import seeded_rng
from .command import command
from .controls import lined_up, slider, t60_slider
from .panel import Panel, View, noting_failure, score_text

TRANSITIONS = (0.9, 0.97, 0.99, 0.997, 0.999, 0.9997, 0.9999, 1.0)
PLAYED_S, DRAWN_S, SEGMENT_S = 5, 2, 2  # what is played and drawn is the end
_LABELS = {"microphone": "Reverberant", "beamformer": "Ideal DSB", "ml_bench": "ML-BENCH"}


class BenchPanel(Panel):
    """How ML-BENCH converges, and what it leaves of the reverberation. Keywords set the controls."""

    title = "ML-BENCH"
    height_in = 4.3

    def __init__(self, *, seed: int = 0, **settings: Any) -> None:
        self.seed = seed
        controls = {
            "t60": t60_slider(0.4),
            "n_mics": slider("Microphones", 10, 2, 10, 1, "Those of the line that are nearest to the talker"),
            "transition": widgets.SelectionSlider(
                options=[(f"{value:g}", value) for value in TRANSITIONS],
                value=0.9997,
                continuous_update=False,
                **lined_up("Transition A", "How much of the channels is kept from one frame to the next, Eq. (15)"),
            ),
        }
        super().__init__(controls, settings)

    def build(self) -> None:
        duration_s = len(_speech()) / RATE
        edges = {"left": 0.085, "right": 0.98, "bottom": 0.105, "top": 0.935, "wspace": 0.12, "hspace": 0.6}
        grid = self.figure.add_gridspec(2, 3, height_ratios=(1, 1.25), **edges)
        self._course = self.figure.add_subplot(grid[0, :])
        self._course.set(title=f"Gain in spectral distance over the last {SEGMENT_S} s", xlim=(0, duration_s))
        self._course.set(xlabel="time (s)", ylabel="dB")
        self._course.axhline(0, color="0.35", lw=0.8)
        self._curves = {
            name: self._course.plot([], [], marker=marker, markersize=4, color=colour, label=_LABELS[name])[0]
            for name, marker, colour in (("beamformer", "s", "0.45"), ("ml_bench", "o", "#0072B2"))
        }
        self._course.legend(loc="lower right", bbox_to_anchor=(1, 0.98), ncols=2, borderaxespad=0)
        self._images = {}
        for column, (name, label) in enumerate(_LABELS.items()):
            ax = self.figure.add_subplot(grid[1, column])
            image = plots.time_frequency(ax, [[0]], DRAWN_S, RATE / 2, interpolation="nearest", vmin=-30, vmax=30)
            image.set_extent((duration_s - DRAWN_S, duration_s, 0, RATE / 2000))
            ax.set(title=label, xlabel="time (s)", ylabel="" if column else "frequency (kHz)", yticks=range(0, 9, 2))
            ax.set(xticks=range(int(duration_s) + 1), xlim=image.get_extent()[:2])
            ax.tick_params(labelleft=not column)
            self._images[name] = image

    def compute(self, settings: dict[str, Any]) -> View:
        case = settings["t60"], settings["n_mics"], self.seed
        self.say("Simulating the room…")
        scene = _scene(*case)
        self.say("Running ML-BENCH…")
        signals = {"microphone": scene.signal[0], "beamformer": scene.beamformed}
        scored = [*_baselines(*case), _baselines(*case)[0] * np.nan]
        notes: list[str] = []
        with noting_failure("ML-BENCH", notes):
            output = ml_bench(scene.signal, RATE, transition=settings["transition"])
            scored[-1], signals["ml_bench"] = _scores(scene.clean, output), output
        results = with_units(xr.concat(scored, "signal").assign_coords(signal=list(_LABELS)))

        fall = results.running_sd_db.sel(signal="microphone") - results.running_sd_db
        for name, curve in self._curves.items():
            curve.set_data(results.time_s, fall.sel(signal=name))
        self._course.set_ylim(np.floor(float(fall.min())) - 0.2, max(np.ceil(float(fall.max())), 3) + 0.2)
        self._images["ml_bench"].set_visible("ml_bench" in signals)
        sounds = dict.fromkeys(_LABELS.values(), b"")
        for name, signal in signals.items():
            sounds[_LABELS[name]] = media.mp3(signal[-PLAYED_S * RATE :], RATE)
            power = np.abs(stft(signal[-DRAWN_S * RATE :], Stft(RATE, 512, 128, 512))) ** 2
            self._images[name].set_data(10 * np.log10(np.maximum(power / power.mean(), 1e-12)) + 10)

        scores = {}
        for key, label, digits in (("sd_db", "SD (dB) ↓", 1), ("stoi", "STOI ↑", 2)):
            before, *after = results[key].values
            for name, value in zip(("DSB", "ML-BENCH"), after, strict=True):
                scores[f"{label} {name}"] = score_text(before, value, digits=digits)
        batch = command("reproduce", "06", settings | {"seed": self.seed})
        return View(results, batch, scores, sounds, "\n".join(notes), "Part 1 of that notebook is this scene.")


@lru_cache(maxsize=1)
def _speech() -> Real:
    return schmid.in_turn(corpus.embedded_speech()[1:3])


@lru_cache(maxsize=2)
def _scene(t60: float, n_mics: int, seed: int) -> schmid.Signals:
    """The scene of part 1 in notebook 06: two speakers in turn, from the same position."""
    return schmid.paper_scene(_speech(), t60, n_mics=n_mics, rng=seeded_rng(seed, "example"))


@lru_cache(maxsize=256)
def _baselines(t60: float, n_mics: int, seed: int) -> list[xr.Dataset]:
    scene = _scene(t60, n_mics, seed)
    return [_scores(scene.clean, signal) for signal in (scene.signal[0], scene.beamformed)]


def _scores(clean: Real, signal: Real) -> xr.Dataset:
    """Scores of the whole (sample,) signal, and its spectral distance in the segments that end at `time_s`."""
    ends = np.arange(SEGMENT_S, len(clean) // RATE + 1)
    segments = [slice((end - SEGMENT_S) * RATE, end * RATE) for end in ends]
    scores = {
        "sd_db": spectral_distance(clean, signal, RATE),
        "stoi": measures.stoi(clean, signal, RATE),
        "running_sd_db": ("time_s", [spectral_distance(clean[part], signal[part], RATE) for part in segments]),
    }
    return xr.Dataset(scores, {"time_s": ends})
