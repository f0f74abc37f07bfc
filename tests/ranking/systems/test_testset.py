import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose
from scipy.signal import correlate

from revcomp.algorithms.field import measured_coherence
from revcomp.algorithms.transform import BRAUN_STFT, stft
from revcomp.compendium.batch.cache import Cached
from revcomp.lab import corpus, measures, rooms, splits
from revcomp.lab.measures.alignment import find_delay
from revcomp.ranking.systems import material, mixing
from revcomp.ranking.systems.benchmark import Benchmark
from revcomp.ranking.systems.recipe import Recipe
from revcomp.ranking.systems.testset import export, read_testset
from tests.ranking.systems.small import as_version_1, small_recipe

HISS = np.random.default_rng(1).standard_normal((1, 80000))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_set_repeats_and_its_items_share_their_scene(tmp_path):
    recipe = small_recipe(tmp_path, mics=3)
    first = export(tmp_path / "a", recipe)
    assert contents(export(tmp_path / "b", recipe).folder) == contents(first.folder)
    assert contents(export(tmp_path / "a", recipe).folder) == contents(tmp_path / "b")
    other = export(tmp_path / "c", recipe.model_copy(update={"seed": 1}))
    assert not np.array_equal(other.signal("001_1mic"), first.signal("001_1mic"))
    assert list(first.manifest.mics[:3]) == [1, 2, 3]
    assert list(first.manifest.noise[::3]) == ["steady", "diffuse", "point", "ambience"]
    assert np.array_equal(first.signal("002_3mic")[:2], first.signal("002_2mic"))
    assert find_delay(first.reference("003_1mic"), first.signal("003_1mic")[0], 16000) == 0
    with pytest.raises(ValueError, match="is not this test set"):
        export(tmp_path / "c", recipe)
    (first.folder / "ref" / "001_1mic.wav").unlink()
    with pytest.raises(ValueError, match="001_1mic.wav: missing or damaged"):
        first.reference("001_1mic")


def rewrite(path, change):
    path.write_bytes(change(path.read_bytes()))


def halve(path):
    soundfile.write(path, soundfile.read(path)[0] / 2, 16000)


EDITS = {
    "manifest.csv": lambda path: rewrite(path, lambda text: b"".join(text.splitlines(True)[:-2])),
    "mix/002_1mic.wav": halve,
    "ref/002_1mic.wav": halve,
    "direct/003_2mic.wav": lambda path: path.unlink(),
    "set.json": lambda path: rewrite(path, lambda text: text.replace(b'"seed": 0', b'"seed": 1')),
}


def test_an_edited_set_is_refused_and_a_copied_one_is_not(tmp_path):
    recipe = small_recipe(tmp_path)
    export(tmp_path / "2", recipe)
    as_version_1(shutil.copytree(tmp_path / "2", tmp_path / "1"))
    for version, names in ((1, list(EDITS)[:3]), (2, EDITS)):
        for number, name in enumerate(names):
            folder = shutil.copytree(tmp_path / str(version), tmp_path / f"{version}-{number}")
            rewrite(folder / "manifest.csv", lambda text: text.replace(b"\n", b"\r\n"))
            shutil.copy(folder / "mix/001_1mic.wav", folder / "mix/001_1mic_enhanced.wav")
            assert read_testset(folder).version == version
            EDITS[name](folder / name)
            with pytest.raises(ValueError, match=f"{name.split('/')[-1]}: (was edited|is missing)"):
                read_testset(folder)
    assert len(export(tmp_path / "2-0", recipe).manifest) == 8


def test_the_direct_sound_is_that_in_the_mixture(tmp_path):
    testset = export(tmp_path / "set", small_recipe(tmp_path))
    direct, microphone = testset.direct("001_2mic"), testset.signal("001_2mic")[0]
    assert_allclose(direct, testset.reference("001_2mic"), atol=1e-4)  # in these rooms it is a plain delay
    room = rooms.simulated_room(0.3, 1.0).select([0])
    anechoic = replace(room, response=-np.diff(room.direct, prepend=0))
    anechoic = replace(anechoic, response=anechoic.direct, direct_window_s=1.0)
    signal, reference = mixing.mix(anechoic, microphone, HISS[:, : mixing.scene_length(microphone)], 200)
    assert_allclose(mixing.direct_sound(anechoic, microphone, reference), signal[0], atol=1e-8)
    assert np.std(reference - signal[0]) > signal[0].std()


def test_a_failed_export_leaves_nothing(tmp_path):
    with pytest.raises(ValueError, match="no file or folder"):
        export(tmp_path / "set", Recipe(responses=tmp_path / "nowhere"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("values", "cause"),
    [({"sed": "1"}, "no parameter 'sed'"), ({"rsnr_db": "nan"}, "rsnr_db"), ({"language": "xx"}, "no language 'xx'")],
)
def test_wrong_parameters(values, cause):
    with pytest.raises(ValueError, match=cause):
        Recipe.of(values)


def test_the_snr_the_reference_and_the_coherence_of_diffuse_noise():
    room, rng = rooms.simulated_room(0.3, 1.0).select([0, 1]), np.random.default_rng(0)
    speech = corpus.embedded_speech()[0].signal
    noise = mixing.diffuse_noise(room, [HISS], mixing.scene_length(speech), rng)
    (noisy, reference), (clean, its_reference) = (mixing.mix(room, speech, noise, snr_db) for snr_db in (10, 200))
    clean *= reference.std() / its_reference.std()
    assert_allclose(20 * np.log10(clean[0].std() / (noisy - clean)[0].std()), 10, atol=0.01)
    assert measures.colouration(np.pad(speech, (round(room.arrivals[0]), 0)), reference, 16000) < 1e-6
    coherence = measured_coherence(stft(noise, BRAUN_STFT))[:, 0, 1].real
    assert np.mean(np.abs(coherence - room.coherence(BRAUN_STFT)[:, 0, 1])[3:]) < 0.1


def test_diffuse_noise_has_full_rank_without_a_geometry():
    room = replace(rooms.simulated_room(0.3, 1.0), positions=None)
    noise = mixing.diffuse_noise(room, [HISS], 64000, np.random.default_rng(0))
    values = np.linalg.eigvalsh(measured_coherence(stft(noise, BRAUN_STFT)))
    assert np.median(values[96:, 0]) > 0.1 and np.median(values[3:8, -1]) > 6


@pytest.mark.parametrize("geometry", [True, False])
def test_ambience_is_the_recording_at_microphone_0_and_diffuse_at_the_array(geometry):
    room = rooms.simulated_room(0.3, 1.0).select([0, 1, 4])
    room = room if geometry else replace(room, positions=None)
    faded_in = HISS * np.where(np.arange(HISS.shape[1]) < 8000, 1e-3, 1)
    noise = mixing.ambient_noise(room, [faded_in], 64000, np.random.default_rng(0))
    start = correlate(HISS[0], noise[0], "valid").argmax()
    excerpt = HISS[0, start : start + 64000]
    assert start >= 8000
    assert_allclose(noise[0] / noise[0].std(), excerpt / excerpt.std(), atol=1e-5)
    levels = noise.std(axis=1) / room.late(mixing.MIXING_TIME_S).std(axis=1)
    assert_allclose(levels, levels[0], rtol=0.03)
    coherence = measured_coherence(stft(noise / noise.std(axis=1, keepdims=True), BRAUN_STFT))
    assert np.mean(np.abs(coherence - mixing._coherence(room))[3:]) < 0.06


def test_a_users_noise_is_the_ambience_too_however_short(tmp_path):
    tone = np.sin(2 * np.pi * 6000 * np.arange(4000) / 16000)
    soundfile.write(tmp_path / "tone.wav", 0.5 * tone, 16000)
    *_, scene = small_recipe(tmp_path).model_copy(update={"noise": tmp_path / "tone.wav"}).scenes()
    power = np.abs(np.fft.rfft(scene.signal[0])) ** 2
    near_the_tone = np.abs(np.fft.rfftfreq(scene.signal.shape[1], 1 / 16000) - 6000) < 50
    assert scene.labels["noise"] == "ambience"
    assert power[near_the_tone].sum() / power.sum() == pytest.approx(0.5, abs=0.01)


def test_the_paper_set_is_crossed_and_uses_nothing_meant_for_training(data_dir, tmp_path, monkeypatch):
    fetched, fetch = [], corpus.fetch
    monkeypatch.setattr(corpus, "fetch", lambda *names: fetched.extend(found := fetch(*names)) or found)
    testset = export(tmp_path / "set", Recipe(profile="paper"))
    mixed = testset.manifest.query("reference")
    assert (mixed.room.nunique(), mixed.speaker.nunique(), len(mixed), len(testset.manifest)) == (5, 7, 248, 251)
    assert mixed.groupby(["mics", "noise"]).size().to_list() == [22] * 8 + [18] * 4 and mixed.transcript.all()
    transcribed = Benchmark(testset, [], [], Cached).transcripts
    assert (mixed.transcript.nunique(), transcribed[transcribed != ""].nunique()) == (51, 50)
    assert set(mixed[(transcribed != "")[mixed.index] & (mixed.mics == 1)].noise.value_counts()) == {12, 13}
    places = {splits.source_of(path) for path in fetched if path.parent.name == "ambience"}
    assert places == set(splits.HELD_OUT["ambience"]["test"]) and len(material.ambience()) == 8
    assert not any(path.parent.name == "training" for path in fetched)
    assert {path.name.split("-")[0][-1] for path in fetched if path.parent.name == "noise"} == {"5"}
    levels = [testset.signal(item)[0].std() for item in ("001_1mic", "020_1mic", "030_1mic", "070_1mic")]
    assert_allclose(
        levels,
        [0.0700031, 0.0301245, 0.0352151, 0.0535865],
        rtol=1e-4,
        err_msg="the samples have changed, so raise recipe.VERSION",
    )
