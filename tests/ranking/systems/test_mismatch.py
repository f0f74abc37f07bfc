import numpy as np
import pytest
import soundfile
from scipy.signal import butter, fftconvolve, resample_poly, sosfilt

import revcomp
from revcomp.lab import corpus
from revcomp.ranking.systems.mismatch import check_outputs, differing_part
from revcomp.ranking.systems.testset import export
from tests.ranking.systems.small import response, small_recipe

RATE = 16000
VOICES = [voice.signal[:40000] for voice in corpus.embedded_speech()[:2]]


def hiss(seed, level):
    return level * np.random.default_rng(seed).standard_normal(44000)


def scene(speech=0, room=0, noise=0):
    dry = np.pad(VOICES[speech], (0, 4000))
    wet = fftconvolve(dry, response(room)[0])[: len(dry)]
    return wet + hiss(noise, 0.1 * wet.std()), np.pad(dry, (100, 0))[: len(dry)]


MICROPHONE, REFERENCE = scene()


def enhanced(signal):
    return revcomp.enhance(signal, RATE)


@pytest.mark.parametrize("part", ["speech", "room", "noise"])
def test_the_part_that_differs_is_named(part):
    assert differing_part(enhanced(scene(**{part: 1})[0]), MICROPHONE, REFERENCE) == part


HONEST = {
    "enhanced": enhanced,
    "perfect": lambda signal: REFERENCE,
    "perfect but noisy": lambda signal: REFERENCE + hiss(5, 0.1 * REFERENCE.std()),
    "perfect but clipped": lambda signal: np.clip(REFERENCE, -REFERENCE.std(), REFERENCE.std()),
    "noisier": lambda signal: signal + hiss(5, signal.std()),
    "only noise": lambda signal: hiss(5, 1),
    "one bit": np.sign,
    "muffled": lambda signal: sosfilt(butter(8, 400, fs=RATE, output="sos"), enhanced(signal)),
    "more reverberant": lambda signal: fftconvolve(signal, response(2)[0, 200:])[: len(signal)],
    "without its phase": lambda signal: np.abs(signal) * hiss(5, 1),
}


@pytest.mark.parametrize("system", HONEST.values(), ids=HONEST)
def test_no_output_is_refused_for_its_quality(system):
    assert differing_part(system(MICROPHONE), MICROPHONE, REFERENCE) == ""


def test_a_folder_is_refused_by_another_export_only(tmp_path):
    recipe = small_recipe(tmp_path)
    made_for, other = (export(tmp_path / str(seed), recipe.model_copy(update={"seed": seed})) for seed in (0, 1))
    (tmp_path / "out").mkdir()
    for item in made_for.manifest.query("mics == 1").index:
        late = resample_poly(np.pad(made_for.signal(item)[0], (3000, 0)), 3, 1)
        soundfile.write(tmp_path / "out" / f"{item}_late.flac", -0.3 * late, 3 * RATE)
    check_outputs(tmp_path / "out", made_for)
    with pytest.raises(ValueError, match="made for another test set.*the noise is not that of the input"):
        check_outputs(tmp_path / "out", other)
