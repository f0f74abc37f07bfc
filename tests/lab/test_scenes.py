import pickle
from dataclasses import replace

import numpy as np
import pytest

import revcomp
from revcomp.algorithms.field import measured_coherence
from revcomp.lab import corpus, evaluation, rooms
from revcomp.lab.experiments import probes
from revcomp.lab.experiments.readings import CHOICES, FILTER_CHOICES, printed_methods, varied
from revcomp.lab.methods import Method, paper_method
from revcomp.lab.scenes import speech_scene, stationary_scene

ARRAY = revcomp.circular_array(4)


def ratio_db(above, below):
    return 10 * np.log10(np.sum(above**2) / np.sum(below**2))


@pytest.fixture(scope="module")
def field():
    return stationary_scene(ARRAY, ddr_db=10, rsnr_db=30, duration_s=6, rng=np.random.default_rng(0))


@pytest.fixture(scope="module")
def scene():
    speech = corpus.embedded_speech()[0].signal[:48000]
    return speech_scene(rooms.simulated_room(0.4, 1.5, ARRAY), speech, rsnr_db=20, rng=np.random.default_rng(0))


def test_the_stationary_field_obeys_its_model(field):
    assert ratio_db(field.direct, field.late) == pytest.approx(10)
    assert ratio_db(field.direct + field.late, field.noise) == pytest.approx(30)
    assert np.abs(field.oracle_coherence - field.model.coherence).mean() < 0.05
    direct, steering = field.components[0], field.model.steering.T[..., None]
    assert ratio_db(np.abs(direct - steering * direct[0]), np.abs(direct)) < -23


def test_the_parts_of_a_speech_scene_are_the_convolutions_they_claim(scene):
    room, onset = scene.room, int(np.ceil(scene.room.arrivals[1])) + 256
    np.testing.assert_allclose(
        scene.late[1, onset:], np.convolve(scene.speech, room.response[1, onset:])[: 48000 - onset], atol=1e-10
    )
    assert ratio_db(scene.signal - scene.noise, scene.noise) == pytest.approx(20)
    np.testing.assert_allclose(scene.oracle, np.mean(np.abs(revcomp.stft(scene.late)) ** 2, axis=0))


def test_noise_is_pink_and_independent_or_diffuse(scene):
    power = scene.model.noise[:, 0, 0].real
    assert power[32:64].sum() == pytest.approx(power[256:512].sum(), rel=0.15)
    assert np.abs(measured_coherence(revcomp.stft(scene.noise))[:20, 0, 1]).mean() < 0.15
    diffuse = speech_scene(scene.room, scene.speech, noise="diffuse", rng=np.random.default_rng(0))
    assert np.abs(measured_coherence(revcomp.stft(diffuse.noise)) - scene.model.coherence).mean() < 0.07


def test_a_scene_travels_without_its_signals_and_stays_the_same(scene):
    signal, packed = scene.signal, pickle.dumps(scene)
    assert len(packed) < signal.nbytes
    np.testing.assert_array_equal(pickle.loads(packed).signal, signal)


@pytest.mark.parametrize("change", [{"rsnr_db": 0.0}, {"doa_offset_deg": 10.0}])
def test_a_changed_scene_equals_a_new_one_and_shares_its_signals(change):
    first = stationary_scene(ARRAY, ddr_db=10, rsnr_db=30, duration_s=0.5, rng=np.random.default_rng(0))
    before = evaluation.psd_errors(first, Method("psd_ls"))
    changed = first.at_rsnr(0) if "rsnr_db" in change else first.steered(10)
    assert changed.late is first.late
    assert evaluation.psd_errors(changed, Method("psd_ls")) != before
    assert evaluation.psd_errors(changed, Method("psd_ls")) == evaluation.psd_errors(
        replace(first, **change), Method("psd_ls")
    )


def test_a_known_offset_is_scored_as_such(scene):
    for row in evaluation.speech_errors(scene, Method("twice", function=lambda spectrum, model: 2 * scene.oracle)):
        for value in (row["mean_db"], row["rms_db"], row["start_db"], row["drr_sum_db"].sum() / row["drr_count"].sum()):
            assert value == pytest.approx(10 * np.log10(2))


def test_returning_zeros_gains_nothing_on_common_bins(scene):
    positive, common = evaluation.psd_errors(scene, Method("zero", function=lambda spectrum, model: 0 * scene.oracle))
    assert positive["kept"] == 0
    honest = evaluation.psd_errors(scene, Method("psd_ls"))[1]
    assert common["kept"] == honest["kept"]
    assert common["rms_db"] > 2 * honest["rms_db"]


def test_the_filter_improves_a_scene_and_compensation_trades_ir_for_sdi(scene):
    plain = evaluation.improvements(evaluation.filter_scores(scene, Method("psd_ls")), evaluation.input_scores(scene))
    assert min(plain["ir_db"], plain["delta_cd_lpc"], plain["delta_stoi"]) > 0
    compensated = evaluation.filter_scores(scene, Method("psd_ls"), bias=(2.735, 0.0928), perceptual=False)
    assert compensated["sdi"] < plain["sdi"]
    assert compensated["ir_db"] < plain["ir_db"]


def test_an_estimate_of_the_noise_counts_all_of_it(scene):
    noise = np.einsum("kmm->k", scene.noise_matrix).real[:, None] / len(scene.noise) + 0 * scene.oracle
    assert evaluation.unmodelled_noise_db(scene, Method("noise", function=lambda *_: noise)) == pytest.approx(
        0, abs=1e-9
    )
    assert evaluation.unmodelled_noise_db(scene, Method("late", function=lambda *_: scene.oracle)) < -10


def test_white_sound_has_the_same_rsnr_in_each_octave(field):
    assert evaluation.scene_ratios(field) == pytest.approx({"speech_drr_db": 10, "rsnr_span_db": 0}, abs=1)


def test_each_open_choice_reaches_the_filter(scene):
    methods = [paper_method(name) for name in ("ml_newton", "em_estimated", "cdr", "lrsv")]
    scene = replace(scene, room=replace(scene.room, t60=2 * scene.room.t60))
    choices = CHOICES + FILTER_CHOICES
    scene = replace(scene, room=scene.room.with_gains(np.linspace(1, 2, len(scene.room.response))[:, None]))
    rows = varied(lambda *a, **k: [evaluation.filter_scores(*a, perceptual=False, **k)], choices, scene, methods)
    assert {row["choice"] for row in rows} == {choice.name for choice in choices}
    assert len({row["ir_db"] for row in rows}) == len(rows)


def test_the_printed_methods_undo_every_deviation_at_once():
    cdr, lrsv = printed_methods([paper_method(name) for name in ("cdr", "psd_ls", "lrsv", "ctf")])
    assert cdr == paper_method("cdr").using(average="cdr")
    assert (lrsv.options["kappa"], lrsv.options["clip_excess"]) == ("inverse_drr", False)


def test_looking_ahead_is_noticed(scene):
    def ahead(spectrum, model):
        return np.roll(np.abs(spectrum[0]), -1, axis=1)

    assert probes.is_causal(scene, Method("psd_ls"))
    assert not probes.is_causal(scene, Method("ahead", function=ahead))
    assert not probes.is_causal(scene, Method("em_estimated"))


@pytest.mark.parametrize("duration_s", [1e6, np.inf, np.nan])
def test_a_scene_that_would_exhaust_memory_is_refused(duration_s):
    with pytest.raises(ValueError, match=r"duration_s = .* the limit is 4 GB"):
        stationary_scene(
            revcomp.circular_array(), ddr_db=0, rsnr_db=0, duration_s=duration_s, rng=np.random.default_rng(0)
        )


def test_so_are_arrays_and_their_matrices():
    with pytest.raises(ValueError, match="n_mics must be at most 256"):
        revcomp.circular_array(10**10)
    with pytest.raises(ValueError, match="the limit is 1 GB"):
        revcomp.diffuse_coherence(np.zeros((10**4, 3)), np.arange(513.0))
    with pytest.raises(ValueError, match="the limit is 1 GB"):
        revcomp.psd_matrix(np.zeros((10**4, 9, 1), complex))
