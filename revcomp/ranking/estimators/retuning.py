"""The same tuning for every estimator: a smoothing and a scale, chosen on rooms and speakers that are not reported."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import xarray as xr

from ...algorithms.arrays import Real
from ...algorithms.checks import at_hop
from ...algorithms.field import circular_array
from ...compendium.study import Study
from ...lab.corpus import Utterance
from ...lab.experiments.tuning import BETAS, SCALES_DB, TARGETS, TUNING_ROOMS, tuned, tuning_errors, tuning_room
from ...lab.methods import Method
from ...lab.responses import Room
from ...lab.scenes import speech_scene

LARGEST_RADIUS_M = 1.25  # of an array that fits into the tuning rooms


def best_settings(study: Study, methods: Sequence[Method], like: Room, rsnr_db: float) -> xr.Dataset:
    """`tuned_beta` and `tuned_scale_db` (target, estimator): the pair with the least RMS log error in the tuning rooms.

    They are simulated for the array of the room `like` or, if that is unknown or too large, for the paper's circle.
    """
    run, positions, errors_of = study.run, like.positions, study.cached(tuning_errors)
    if positions is None or np.abs(positions - positions.mean(axis=0)).max() > LARGEST_RADIUS_M:
        positions = circular_array(len(like.response))
    indices, seconds = (range(len(TUNING_ROOMS)), 5) if run.profile == "paper" else ([1, 2], 2)  # a far, a near talker
    rooms = run.map(run.cached(tuning_room), [(index, positions) for index in indices])

    def try_settings(room: Room, speaker: Utterance) -> list[Real]:
        speech, rng = speaker.signal[: seconds * speaker.rate], run.rng("tuning", room.name)
        scene = speech_scene(room, speech, rsnr_db=rsnr_db, rng=rng, config=study.stft)
        return [errors_of(scene, method) for method in methods]

    names, betas = [method.name for method in methods], [at_hop(beta, study.stft.hop_s) for beta in BETAS]
    axes = {"estimator": names, "target": list(TARGETS), "beta": betas, "scale_db": SCALES_DB}
    errors = xr.DataArray(np.mean(run.map(try_settings, zip(rooms, cycle(study.tuning_speech()))), axis=0), axes)
    best = errors.isel(errors.argmin(["beta", "scale_db"]))
    settings = xr.Dataset({"tuned_beta": best.beta.variable, "tuned_scale_db": best.scale_db.variable})
    return settings.assign_coords(estimator=errors.estimator, target=errors.target).transpose("target", ...)


def with_settings(methods: Sequence[Method], settings: xr.Dataset) -> list[Method]:
    """The methods as tuned, given the `best_settings` for one target."""
    chosen = [settings.sel(estimator=method.name) for method in methods]
    return [
        tuned(method, own.tuned_beta.item(), own.tuned_scale_db.item())
        for method, own in zip(methods, chosen, strict=True)
    ]
