"""Random scenes for training."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import revcomp
from revcomp.lab import evaluation, splits
from revcomp.lab.scenes import random_scene, sounds

pytestmark = pytest.mark.usefixtures("data_dir")


def drawn(seed, *arguments, **options):
    return random_scene(np.random.default_rng(seed), *arguments, **options)


@pytest.mark.parametrize("seed", range(12))
def test_a_scene_is_the_sum_of_its_parts_at_its_rsnr(seed):
    scene = drawn(seed, duration_s=1.5)
    assert scene.signal.shape == (len(scene.room.positions), 24000)
    assert_allclose(20 * np.log10(scene.reverberant.std() / scene.noise.std()), scene.rsnr_db, atol=0.1)
    assert scene.oracle.shape == scene.spectrum.shape[1:]
    assert ((scene.reverberant - scene.direct).std() < 0.15 * scene.direct.std()) == scene.dry
    assert_array_equal(scene.signal, drawn(seed, duration_s=1.5).signal)


def test_the_model_of_a_given_array_serves_the_estimators():
    positions = revcomp.circular_array(4)
    scenes = (drawn(seed, positions, duration_s=2) for seed in range(30))
    scene = next(each for each in scenes if each.rsnr_db > 20 and not each.dry and not each.voice_kind)
    assert_array_equal(scene.room.positions, positions)
    errors = evaluation.log_errors(scene, revcomp.estimate("psd_ls", scene.spectrum, scene.model), "common")
    assert abs(np.nanmedian(errors)) < 6  # a wrong steering vector or scale would give far more


@pytest.mark.parametrize("part", ["training", "validation"])
def test_only_the_recordings_of_its_part_are_read(part, monkeypatch):
    read, original = set(), sounds._read
    monkeypatch.setattr(sounds, "_read", lambda path: read.add(path) or original(path))
    source = sounds.Sounds(np.random.default_rng(0), part)
    for kind in sounds.VOICES:
        assert_allclose(source.voice(kind, 8000).std(), 1, rtol=1e-3)
    for _ in range(3):
        source.everyday(8000), source.ambience(2, 8000)
    collections = ("training", "voices", "noise", "ambience")
    assert {path.parent.name for path in read} == set(collections)
    assert read <= {path for collection in collections for path in splits.files(collection, part)}


@pytest.mark.parametrize(
    ("options", "message"),
    [({"part": "test"}, "part"), ({"duration_s": 1e6}, "duration_s"), ({"positions": [1, 2]}, "positions")],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        drawn(0, **options)


def test_the_example_of_the_docs_learns_an_estimator():
    page = (Path(__file__).parents[2] / "docs" / "your-own.md").read_text("utf-8")
    exec(re.search(r"## Training an estimator.*?```python\n(.*?)```", page, re.DOTALL)[1], names := {})
    scenes = (drawn(seed, part="validation", duration_s=2) for seed in range(30))
    scene = next(each for each in scenes if each.rsnr_db > 20 and each.room.t60 > 0.4)
    errors = evaluation.log_errors(scene, revcomp.estimate(names["my_psd"], scene.spectrum, scene.model), "common")
    assert np.nanmedian(np.abs(errors)) < 6
