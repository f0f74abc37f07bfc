import copy
import pickle

import numpy as np
import pytest

import revcomp

FREQS = revcomp.Stft().freqs
ARRAY = revcomp.circular_array(4)
PARTS = {
    "steering": revcomp.plane_wave(ARRAY, FREQS, 0),
    "coherence": revcomp.diffuse_coherence(ARRAY, FREQS),
    "noise": np.zeros((513, 4, 4)),
}


def test_coherence_is_the_average_over_plane_waves_from_all_sides():
    heights, azimuths = np.meshgrid((np.arange(40) + 0.5) / 20 - 1, np.arange(0, 360, 10))
    directions = zip(azimuths.flat, np.degrees(np.arcsin(heights)).flat, strict=True)
    waves = np.array([revcomp.plane_wave(ARRAY, FREQS[:100], *direction) for direction in directions])
    average = np.einsum("dki,dkj->kij", waves, waves.conj()) / len(waves)
    np.testing.assert_allclose(average, PARTS["coherence"][:100], atol=0.01)


def test_a_microphone_further_from_the_source_lags():
    np.testing.assert_allclose(PARTS["steering"][:, 2], np.exp(-2j * np.pi * FREQS * 0.2 / 343))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"steering": PARTS["steering"].T}, r"steering must have the layout \(freq, mic\)"),
        ({"noise": np.zeros((513, 3, 3))}, "noise must have the layout"),
        ({"noise": -PARTS["coherence"]}, "positive semidefinite"),
        ({"coherence": np.triu(PARTS["coherence"])}, "Hermitian"),
        ({"coherence": np.nan * PARTS["coherence"]}, "NaN"),
        ({"noise": None}, "noise must have the layout"),
        ({"stft": 16000}, "stft must be a revcomp.Stft"),
        ({"t60": "0.6"}, "t60 must be one finite number"),
        ({"t60": 0}, "t60 must be positive"),
        ({"drr_db": [1, 2]}, "drr_db must be one finite number"),
    ],
)
def test_a_bad_model_is_named(change, cause):
    with pytest.raises(ValueError, match=cause):
        revcomp.Model(**PARTS | change)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_no_copy_of_a_model_can_be_edited(duplicate):
    t60 = np.full(513, 0.5)
    model = duplicate(revcomp.Model(**PARTS, t60=t60, drr_db=list(t60)))
    t60[0] = 9
    assert model.t60[0] == 0.5
    for name in [*PARTS, "t60", "drr_db"]:
        with pytest.raises(ValueError, match="read-only"):
            getattr(model, name)[0] = 1
