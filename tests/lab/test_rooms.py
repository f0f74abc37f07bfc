import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from revcomp.algorithms.field import arrival_delays, circular_array
from revcomp.algorithms.transform import Stft
from revcomp.lab import rooms
from revcomp.lab.responses import analyse_response, calibrated

RATE = 16000


def made_response(t60=0.5, arrivals=(900.0, 903.4), drr_db=5.0, noise=0.0, seed=0):
    """Band-limited impulses, then from 20 ms on an exponential decay."""
    rng, time = np.random.default_rng(seed), np.arange(2 * RATE) - np.array(arrivals)[:, None]
    direct = np.sinc(0.9 * time) * np.exp(-((time / 12) ** 2))
    tail = rng.standard_normal(time.shape) * 10 ** (-3 * np.abs(time) / RATE / t60) * (time > 320)
    tail *= np.sqrt(np.sum(direct**2) / np.sum(tail**2) / 10 ** (drr_db / 10))
    return direct + tail + noise * rng.standard_normal(time.shape)


@given(st.floats(0.2, 1.2), st.floats(-20, 20), st.floats(-5, 15), st.sampled_from([0, 3e-5]))
def test_delay_decay_and_drr_are_found(t60, delay, drr_db, noise):
    room = analyse_response("made", made_response(t60, (900, 900 + delay), drr_db, noise), RATE)
    assert room.arrivals[1] - room.arrivals[0] == pytest.approx(delay, abs=0.05)
    assert room.t60 == pytest.approx(t60, rel=0.1)
    assert room.drr_db == pytest.approx(drr_db, abs=0.2)
    assert room.arrivals.min() < 0.006 * RATE


def test_a_stronger_reflection_is_not_taken_for_the_direct_sound():
    response = made_response()
    room = analyse_response("made", response + 2 * np.roll(response, 100, axis=1), RATE)
    assert np.abs(room.response[0]).argmax() == room.arrivals[0] + 100


def test_without_a_geometry_the_steering_is_the_transfer_function():
    response = made_response(arrivals=(900, 900))
    response[1] = np.convolve(response[1], [0.3, 0.2])[:-1]
    steering = analyse_response("made", response, RATE).steering(Stft())
    expected = 0.3 + 0.2 * np.exp(-2j * np.pi * Stft().freqs / RATE)
    np.testing.assert_allclose(steering[:400, 1], expected[:400], atol=0.01)


def test_equalising_can_be_undone():
    room = analyse_response("made", made_response() * [[1], [3]], RATE)
    assert np.ptp(np.linalg.norm(room.equalised().direct, axis=1)) < 1e-12
    np.testing.assert_allclose(room.equalised().as_recorded().response, room.response)


def test_calibration_undoes_the_gains_and_leaves_the_talkers_nearness_alone():
    room = rooms.simulated_room(0.3, 0.5).as_recorded()
    gains = np.linspace(1, 2, 8)[:, None]
    (found,) = calibrated([analyse_response("uneven", room.response * gains, room.rate)])
    np.testing.assert_allclose(found.gains * gains, 1, rtol=0.12)
    assert np.ptp(20 * np.log10(np.linalg.norm(found.direct, axis=1))) > 2


def test_the_measured_rooms_have_their_known_decays_and_directions(data_dir):
    found = rooms.reverb_rooms()
    assert len(found) == 12
    for room in found:
        assert room.measured_t60 == pytest.approx(
            {"room 1": 0.22, "room 2": 0.59, "room 3": 0.73}[room.group], abs=0.03
        )
        expected = arrival_delays(room.positions, 45 if room.name.endswith("A") else 134) * RATE
        assert np.std(room.arrivals - expected) < 0.5


def test_a_simulated_room_has_its_source_where_it_was_put():
    room = rooms.simulated_room(0.25, 2.0, circular_array(4), azimuth_deg=100)
    np.testing.assert_allclose(room.arrivals - room.arrivals[0], arrival_delays(room.positions, 100) * RATE, atol=0.2)


@pytest.mark.parametrize(
    ("t60", "distance", "cause"), [(0.05, 1, "too short"), (9, 1, "too long"), (0.3, 20, "source .* outside the room")]
)
def test_an_impossible_room_is_refused(t60, distance, cause):
    with pytest.raises(ValueError, match=cause):
        rooms.simulated_room(t60, distance)


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (made_response()[:1], "b.wav has one channel"),
        (made_response(arrivals=(900, 901, 902)), "b.wav has 3 channels, but a.wav has 2"),
        (made_response() * 0, "b.wav: the response is silent"),
        (np.random.default_rng(0).uniform(-1, 1, (2, RATE)), "b.wav does not look like a room response"),
    ],
)
def test_a_bad_file_of_responses_is_named(tmp_path, second, cause):
    soundfile.write(tmp_path / "a.wav", made_response().T, RATE, "FLOAT")
    soundfile.write(tmp_path / "b.wav", second.T, RATE, "FLOAT")
    with pytest.raises(ValueError, match=cause):
        rooms.folder_rooms(tmp_path)
