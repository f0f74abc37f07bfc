import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import get_window

from revcomp.lab.experiments import schmid
from revcomp.lab.measures.spectral_distance import spectral_distance


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def test_the_array_is_the_papers_listed_nearest_first():
    assert (schmid.PAPER.mics[0], schmid.PAPER.mics[-1]) == ((2.9, 4, 1.5), (2, 4, 1.5))
    assert (np.diff(schmid.PAPER.delays) > 0).all()


def test_the_source_turns_about_the_centre_of_the_array():
    assert schmid.PAPER.with_source_at(-44.43).source == pytest.approx(schmid.PAPER.source, abs=1e-3)
    assert schmid.PAPER.with_source_at(-90).source == pytest.approx((2.45, 4 - np.hypot(2.55, 2.5), 1.5))


def test_early_energy_counts_the_reflections_of_32_ms():
    responses = np.zeros((2, 1000))
    responses[0, [50, 150, 600]] = responses[1, [300, 800, 820]] = 1, 3, 7
    assert schmid.early_energy_db(responses, np.array([50.2, 300])) == pytest.approx(10)


def test_early_and_late_reflections_are_scaled_apart_and_the_direct_sound_stays():
    responses, delays = np.ones((2, 1000)), np.array([50.0, 300])
    scaled = schmid.scale_reflections(responses, delays, early_db=-20, late_db=20)
    for row, delay in zip(scaled, (50, 300), strict=True):
        assert_allclose(row[delay + np.array([-10, 16, 17, 511, 512])], [1, 1, 0.1, 0.1, 10])


def test_the_true_matched_filter_collects_the_reflections_within_its_taps():
    speech, delays = noise(16000), np.array([20.0, 26, 31, 35])
    responses = np.zeros((4, 900))
    responses[range(4), delays.astype(int)] = 1
    responses[range(4), [150, 333, 421, 600]] = 0.7  # the last lies beyond 512 taps
    scene = schmid.make_scene(speech, responses, delays, rng=np.random.default_rng(0), snr_db=np.inf)
    outputs = [schmid.true_matched_filter(scene.signal, responses, delays, taps) for taps in (64, 512, 1024)]
    assert_allclose(outputs[0][:-64], 2 * scene.beamformed[:-64], atol=1e-9)  # it has the direct sound alone
    similarity = [np.corrcoef(scene.clean, output)[0, 1] for output in outputs]
    assert similarity[0] < similarity[1] < similarity[2]


def test_the_delays_are_those_of_the_simulated_direct_sound():
    assert_allclose(abs(schmid.room_responses(0.2)).argmax(axis=1), schmid.PAPER.delays, atol=0.51)


def test_the_beamformer_aligns_fractional_delays():
    delays = np.array([7.0, 9.4, 3.75])
    pulses = np.exp(-(((np.arange(400) - 200 - delays[:, None]) / 5) ** 2))
    assert_allclose(schmid.delay_and_sum(pulses, delays), pulses[0], atol=1e-9)


def test_a_scene_has_the_snr_and_the_timing_asked_for():
    speech = noise(16000, seed=1)
    loud, quiet = (
        schmid.paper_scene(speech, 0.2, n_mics=3, rng=np.random.default_rng(0), snr_db=snr) for snr in (30, np.inf)
    )
    assert 20 * np.log10(quiet.signal.std() / (loud.signal - quiet.signal).std()) == pytest.approx(30, abs=0.1)
    assert np.corrcoef(loud.clean, loud.beamformed)[0, 1] > 0.6
    with pytest.raises(ValueError, match="n_mics"):
        schmid.paper_scene(speech, 0.2, n_mics=11, rng=np.random.default_rng(0))


def test_the_beamformer_follows_a_moving_talker():
    path = [(np.eye(20)[delays], np.array(delays)) for delays in ([2, 9], [11, 4])]
    scene = schmid.moving_scene(noise(2000), path, rng=np.random.default_rng(0), snr_db=np.inf)
    steady = np.r_[0:980, 1020:1980]
    assert_allclose(scene.beamformed[steady], scene.clean[steady], atol=1e-9)
    assert_allclose(scene.signal[0], scene.clean, atol=1e-9)


def test_a_common_delay_spoils_the_focus_but_not_the_fit():
    true = np.pad(noise(8, 100), ((0, 0), (0, 412)))
    assert schmid.compare_channels(3 * true, true) == pytest.approx((1, 1))
    assert schmid.compare_channels(np.roll(true, 50, axis=1), true) == pytest.approx((1, 0))
    assert schmid.compare_channels(noise(8, 512, seed=1), true)[0] < 0.4


@pytest.mark.parametrize("plain", [False, True])
def test_spectral_distance_equals_its_definition(plain):
    clean = noise(6000) * np.repeat([1, 1e-3, 0.3], 2000)
    test = 5 * clean + 0.1 * noise(6000, seed=1)

    def levels(signal):
        signal = signal / np.sqrt(np.mean(signal**2))
        frames = [signal[i : i + 512] * get_window("hann", 512) for i in range(0, 6000 - 511, 256)]
        return 20 * np.log10(abs(np.fft.rfft(frames)))

    a, b = levels(clean), levels(test)
    difference = b - a
    if not plain:
        energy = np.sum(10 ** (a / 10), axis=1)
        difference = (np.maximum(b, a.max() - 80) - np.maximum(a, a.max() - 80))[energy > energy.max() / 1000]
        difference -= difference.mean()
    expected = np.mean([np.sqrt(np.mean(row**2)) for row in difference])
    assert spectral_distance(clean, test, 16000, plain=plain) == pytest.approx(expected)
    assert spectral_distance(clean, 1e-4 * clean, 16000, plain=plain) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("reference", "degraded", "message"),
    [
        (noise(900), noise(800), "one shape"),
        (noise(100), noise(100), "too short"),
        (np.zeros(900), noise(900), "silent"),
    ],
)
def test_spectral_distance_names_bad_input(reference, degraded, message):
    with pytest.raises(ValueError, match=message):
        spectral_distance(reference, degraded, 16000)
