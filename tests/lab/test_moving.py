import numpy as np
import pytest

from revcomp import circular_array
from revcomp.lab import corpus, moving, rooms, scenes

SPEECH = corpus.embedded_speech()[0].signal[:32000]


@pytest.fixture(scope="module")
def path():
    return [rooms.simulated_room(0.2, 1.0, circular_array(2), azimuth_deg=azimuth) for azimuth in (0, 180)]


def test_away_from_the_step_a_walk_is_the_scene_of_each_position(path):
    rng = np.random.default_rng(0)
    walk = moving.walk(path, SPEECH, rsnr_db=300, rng=rng)
    for index, samples in enumerate([slice(0, 15000), slice(20000, None)]):
        scene = scenes.speech_scene(path[index], SPEECH, rng=rng)
        assert (walk.position[samples] == index).all()
        np.testing.assert_allclose(walk.signal[:, samples], scene.reverberant[:, samples], atol=1e-9)
        np.testing.assert_allclose(walk.desired[samples], scene.direct[0, samples], atol=1e-9)


def test_the_cross_fade_loses_nothing_and_the_noise_has_its_level(path):
    rng = np.random.default_rng(0)
    clean = scenes.speech_scene(path[0], SPEECH, rng=rng).reverberant
    noise = moving.walk(path[:1] * 3, SPEECH, rsnr_db=40, rng=rng).signal - clean
    assert np.sum(clean**2) / np.sum(noise**2) == pytest.approx(1e4)
