"""Panel (a): the estimators in the stationary field of Braun et al. (2018), Sec. VIII-D."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ...algorithms.arrays import Real
from ...algorithms.estimators import INFO
from ...algorithms.field import circular_array
from ...algorithms.transform import BRAUN_STFT
from ...lab.evaluation import RULES, error_summary, log_errors
from ...lab.methods import PAPER_BETA, paper_method
from ...lab.scenes import StationaryScene, stationary_scene
from ..display import plots
from ..labelled import collect
from ..run import seeded_rng
from ..study import STATIONARY
from .command import command
from .controls import Checklist, menu, slider
from .panel import Panel, View, no_error_note, noting_failure

DURATION_S = 1.0
BANDS = 32
_BAND_HZ = (np.arange(BANDS) + 0.5) * BRAUN_STFT.rate / 2 / BANDS
_MISSING = error_summary(np.full(1, np.nan)) | {"band_mean_db": np.full(BANDS, np.nan)}


class _Field(NamedTuple):
    ddr_db: float
    rsnr_db: float
    doa_offset_deg: float
    n_mics: int
    radius_m: float
    seed: int


class StationaryPanel(Panel):
    """Log errors of the chosen estimators, overall and by frequency. Keywords set the controls."""

    title = "Stationary field"
    height_in = 4.2

    def __init__(self, *, seed: int = 0, **settings: Any) -> None:
        self.seed = seed
        controls = {
            "ddr_db": slider("DDR (dB)", 10, -20, 40, 1, "Direct over diffuse power", live=True),
            "rsnr_db": slider("RSNR (dB)", 15, -20, 40, 1, "Direct and diffuse power over noise", live=True),
            "doa_offset_deg": slider("DOA offset (°)", 0, -90, 90, 1, "Error of the assumed direction", live=True),
            "n_mics": slider("Microphones", 8, 2, 12, 1, "Evenly spaced on a circle", live=True),
            "radius_m": slider("Radius (m)", 0.1, 0.01, 0.3, 0.01, "Of the circle", live=True),
            "beta": slider("Smoothing β", PAPER_BETA, 0, 0.95, 0.01, "Weight of the past in each frame", live=True),
            "rule": menu("Scoring rule", RULES, "positive leaves out estimates of zero; common raises them to a floor"),
            "estimators": Checklist({name: plots.label(name) for name in INFO}, STATIONARY),
        }
        super().__init__(controls, settings)

    def build(self) -> None:
        edges = {"left": 0.205, "right": 0.98, "bottom": 0.11, "top": 0.93, "wspace": 0.22}
        self._rows, self._bands = self.figure.subplots(1, 2, width_ratios=(1, 1.25), gridspec_kw=edges)
        self._rows.set(title="Mean and semi-deviations", xlabel="log error (dB)")
        self._rows.grid(False, axis="y")
        self._bands.set(title="Mean log error (dB)", xlabel="frequency (kHz)", xlim=(0, 8), xticks=range(0, 9, 2))

    def compute(self, settings: dict[str, Any]) -> View:
        names, beta = settings["estimators"], settings["beta"]
        if not names:
            raise ValueError("Tick at least one estimator.")
        field = _Field(**{name: settings[name] for name in _Field._fields[:-1]}, seed=self.seed)
        rows = []
        notes: list[str] = []
        for name in names:
            errors = _MISSING
            with noting_failure(plots.label(name), notes):
                errors = _errors(field, name, beta)[settings["rule"]]
                if np.isnan(errors["mean_db"]):
                    notes.append(no_error_note(plots.label(name)))
            rows.append({"estimator": name, **errors})
        results = collect([rows], ["estimator"], inner={"frequency_hz": _BAND_HZ})
        self._draw(results)
        batch = {name: value for name, value in settings.items() if name != "rule"}  # the notebook draws every rule
        batch |= {"fixed_rsnr_db": field.rsnr_db, "fixed_ddr_db": field.ddr_db}
        batch |= {"duration_s": DURATION_S, "trials": 1, "seed": self.seed}
        return View(results, command("reproduce", "01", batch), notice="\n".join(notes))

    def _draw(self, results: xr.Dataset) -> None:
        for ax in (self._rows, self._bands):
            for artist in (*ax.lines, *ax.collections):
                artist.remove()
            ax.containers.clear()
        self._rows.axvline(0, color="0.35", lw=0.8)
        plots.rows(self._rows, results.mean_db, xr.concat([results.lower_db, results.upper_db], "side"))
        self._rows.set_xlim(_limits(np.append(results.mean_db - results.lower_db, results.mean_db + results.upper_db)))
        self._bands.axhline(0, color="0.35", lw=0.8)
        bands = results.band_mean_db.assign_coords(khz=results.frequency_hz / 1000)
        # Markers go by their index: matplotlib cannot space them by distance along a curve that has no values.
        plots.curves(self._bands, bands, "khz", markevery=(2, 7)).set_ylim(_limits(bands.values))


def _limits(errors_db: Real) -> tuple[float, float]:
    """At least −5 to 10 dB, and wider in steps, so that the data move with a slider and the axes seldom do."""
    finite = errors_db[np.isfinite(errors_db)]
    return 5 * np.floor(finite.min(initial=-5) / 5), 5 * np.ceil(finite.max(initial=10) / 5)


@lru_cache(maxsize=2)
def _scene(field: _Field) -> StationaryScene:
    """The scene of trial 0 in notebook 01."""
    return stationary_scene(
        circular_array(field.n_mics, field.radius_m),
        ddr_db=field.ddr_db,
        rsnr_db=field.rsnr_db,
        doa_offset_deg=field.doa_offset_deg,
        duration_s=DURATION_S,
        rng=seeded_rng(field.seed, "stationary", 0),
    )


@lru_cache(maxsize=4096)
def _errors(field: _Field, name: str, beta: float) -> dict[str, dict[str, Any]]:
    """For each scoring rule, the summary of the log error and its (band,) means."""
    scene = _scene(field)
    psd = paper_method(name).using(beta=beta)(scene.spectrum, scene.model)
    summaries: dict[str, dict[str, Any]] = {}
    for rule in RULES:
        errors = log_errors(scene, psd, rule)
        bands = np.ma.masked_invalid(errors[1:].reshape(BANDS, -1)).mean(axis=1).filled(np.nan)
        summaries[rule] = {**error_summary(errors), "band_mean_db": bands}
    return summaries
