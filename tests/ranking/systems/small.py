"""A test set of three short scenes in made-up rooms."""

import numpy as np
import soundfile

from revcomp.ranking.systems.recipe import Recipe


def response(seed, mics=2):
    taps = 0.02 * np.random.default_rng(seed).standard_normal((mics, 4000)) * 10 ** (-np.arange(4000) / 1300)
    taps[:, :200] = 0
    taps[np.arange(mics), 100 + (seed + 1) * np.arange(mics)] = 0.5
    return taps


def small_recipe(folder, mics=2):
    (folder / "responses").mkdir()
    for seed in range(3):
        soundfile.write(folder / "responses" / f"room{seed}.wav", response(seed, mics).T, 16000, "FLOAT")
    return Recipe(responses=folder / "responses", duration_s=2)
