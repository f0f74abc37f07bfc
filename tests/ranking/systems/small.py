"""A test set of four short scenes in made-up rooms."""

import json
import shutil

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


def as_version_1(folder):
    """Turn an export into the files that revcomp 0.1 wrote."""
    recipe = json.loads((folder / "set.json").read_text())["recipe"]
    del recipe["language"]
    (folder / "set.json").write_text(json.dumps({"version": 1, "recipe": recipe}))
    shutil.rmtree(folder / "direct")
