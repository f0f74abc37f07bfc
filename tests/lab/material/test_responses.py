"""A user's responses: the forms in which they come, and their faults."""

from functools import cache

import h5py
import numpy as np
import pyroomacoustics as pra
import pytest
import scipy.signal
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from revcomp.algorithms.field import circular_array
from revcomp.lab import rooms
from revcomp.lab.responses import analyse_response
from tests.lab.test_rooms import RATE, made_response

ARRAY = circular_array(4)


@cache
def simulated():
    return rooms.simulated_room(0.35, 2.0, ARRAY).as_recorded()


def delays(room):
    return room.arrivals - room.arrivals[0]


def written(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.transpose(samples), RATE, "DOUBLE")
    return path


def sofa_file(path, samples, **variables):
    """A variable is its values, or these with their Type and Units."""
    with h5py.File(path, "w") as file:
        file["Data.IR"], file["Data.SamplingRate"] = samples, [float(RATE)]
        for name, value in variables.items():
            values, *attributes = value if isinstance(value, tuple) else (value,)
            file[name.replace("_", ".")] = np.array(values, float)
            file[name.replace("_", ".")].attrs.update(zip(["Type", "Units"], map(np.bytes_, attributes), strict=False))
    return path


@pytest.mark.parametrize("name", ["ir_2_C_{}.wav", "hall-ch{}.wav", "Mic {}.wav"])
def test_a_sofa_file_mono_files_and_one_wav_file_give_the_same_room(tmp_path, name):
    taps = made_response(arrivals=900 + np.arange(10))
    for mic, channel in enumerate(taps, 1):
        written(tmp_path / "mono" / name.format(mic), channel)
    sofa = sofa_file(tmp_path / "room.SOFA", [taps], SourcePosition=([[90, 0, 2]], "spherical"))
    found = [rooms.folder_rooms(path) for path in (tmp_path / "mono", sofa, written(tmp_path / "one.wav", taps))]
    for (room,) in found:
        assert_array_equal(room.response, found[0][0].response)
        assert_allclose(delays(room), np.arange(10), atol=0.05)
    assert found[1][0].distance == "far" and found[0][0].distance == ("far" if name.startswith("ir") else "")


def test_a_missing_or_repeated_microphone_is_named(tmp_path):
    for name in ("a_1", "a_2", "b_1"):
        written(tmp_path / f"{name}.wav", made_response()[0])
    with pytest.raises(ValueError, match="b has no file for microphone 2"):
        rooms.folder_rooms(tmp_path)
    written(tmp_path / "b_01.wav", made_response()[0])
    with pytest.raises(ValueError, match="both microphone 1"):
        rooms.folder_rooms(tmp_path)


def test_a_folder_of_folders_of_mono_files_has_a_room_for_each(tmp_path):
    for room in ("hall", "office"):
        for mic, channel in enumerate(made_response()):
            written(tmp_path / room / f"left_{mic}.wav", channel)
    found = rooms.folder_rooms(tmp_path)
    assert [(room.group, room.name) for room in found] == [("hall", "hall/left"), ("office", "office/left")]


@pytest.mark.parametrize("axes", [(1, 0, 2), (1, 2, 0)], ids=["FIRE", "FIR-E"])
@pytest.mark.parametrize("kind", ["spherical", "Spherical", "SPHERICAL"])
def test_each_emitter_is_a_position_with_its_own_delay(tmp_path, axes, kind):
    taps = np.stack([made_response(t60, (900, 900)) for t60 in (0.3, 0.6)])
    path = sofa_file(
        tmp_path / "hall.sofa",
        taps.transpose(axes)[None],
        Data_Delay=[[[0, 7], [2.5, 3]]],
        EmitterPosition=([[[90], [0], [0.5]], [[10], [0], [2]]], kind, "degree, degree, metre"),
    )
    near, far = rooms.folder_rooms(path)
    assert (near.distance, far.distance, near.group, far.group) == ("near", "far", "hall", "hall")
    assert_allclose([near.t60, far.t60], [0.3, 0.6], rtol=0.1)
    assert_allclose([delays(near)[1], delays(far)[1]], [2.5, -4], atol=0.05)


def test_emitters_turn_with_the_source_and_units_count(tmp_path):
    path = sofa_file(
        tmp_path / "hall.sofa",
        np.stack([made_response()] * 2, axis=-1)[None],
        SourcePosition=([[0, 200, 0]], "Cartesian", "cm"),
        SourceView=([[-90, 0, 1]], "spherical", "degree, degree, metre"),
        EmitterPosition=([[[1.5], [0], [0]], [[0], [1.5], [0]]], "cartesian", "metre"),
    )
    assert [room.distance for room in rooms.folder_rooms(path)] == ["near", "far"]


def test_a_large_sofa_file_is_sampled_and_another_file_is_refused(tmp_path):
    with pytest.warns(UserWarning, match="6 of its 11 responses"):
        found = rooms.folder_rooms(sofa_file(tmp_path / "a.sofa", [made_response()[:, :9000]] * 11))
    assert [room.name for room in found] == [f"a, measurement {row}" for row in range(0, 11, 2)]
    (tmp_path / "b.sofa").write_text("text")
    with pytest.raises(ValueError, match="b.sofa: not a SOFA file"):
        rooms.folder_rooms(tmp_path / "b.sofa")


@given(st.integers(0, 3), st.floats(0.06, 0.18), st.integers(40, 400), st.booleans(), st.sampled_from([2, 4]))
def test_a_reflection_is_not_the_direct_sound_of_a_shadowed_microphone(mic, gain, lag, geometry, mics):
    room = simulated().select(range(mics))
    response = room.response.copy()
    response[mic % mics] = gain * response[mic % mics] + np.roll(response[mic % mics], lag)
    found = analyse_response("shadowed", response, RATE, room.positions if geometry else None)
    assert_allclose(delays(found), delays(room), atol=0.5)


def test_a_far_ear_keeps_its_delay():
    response = made_response(arrivals=(900, 911))
    echo = np.roll(response[1], 200)
    response[1] = 0.3 * scipy.signal.lfilter([0.25], [1, -0.75], response[1]) + echo
    assert delays(analyse_response("head", response, RATE))[1] == pytest.approx(11.5, abs=1)


@pytest.mark.parametrize("azimuth_deg", [0, 2, 180, 225])
def test_ambisonic_channels_arrive_together(azimuth_deg):
    centre, angle = np.array([3.1, 2.3, 1.2]), np.radians(azimuth_deg)
    room = pra.ShoeBox([7, 5.5, 3.2], fs=RATE, max_order=12, materials=pra.Material(0.4))
    room.add_source(centre + [2 * np.cos(angle), 2 * np.sin(angle), 0]).add_microphone(centre).image_source_model()
    paths = room.sources[0].images - centre[:, None]
    metres = np.linalg.norm(paths, axis=0)
    pulses = np.sinc(np.arange(3000) - metres[:, None] / 343 * RATE) * (room.sources[0].damping[0] / metres)[:, None]
    found = analyse_response("B-format", np.vstack([np.ones_like(metres), paths / metres]) @ pulses, RATE)
    assert np.ptp(found.arrivals) < 0.5


@pytest.mark.parametrize("geometry", [False, True])
def test_distant_microphones_keep_their_long_delays(geometry):
    positions = np.array([[0, 0, 0], [-0.8, -0.3, 0], [-2.5, -1.6, 0]])
    room = rooms.simulated_room(0.25, 1.5, positions)
    talker = positions.mean(axis=0) + [1.5 / 2**0.5, 1.5 / 2**0.5, 0.1]
    expected = np.linalg.norm(positions - talker, axis=1) / 343 * RATE
    found = analyse_response("wide", room.response, RATE, positions if geometry else None)
    assert_allclose(delays(found), expected - expected[0], atol=0.3)


def test_delays_that_the_array_cannot_have_are_refused(tmp_path):
    path = written(tmp_path / "hall.wav", made_response(arrivals=(900, 1000, 1100, 1200)))
    with pytest.raises(ValueError, match="hall.wav: the delays .* longer than the array's size allows"):
        rooms.folder_rooms(path, ARRAY)


def dead(kind, length):
    noise = np.random.default_rng(0).standard_normal(length)
    return {
        "silent": np.zeros(length),
        "offset": np.full(length, 0.01),
        "hiss": 0.01 * noise,
        "hum": 0.02 * np.sin(2 * np.pi * 50 * np.arange(length) / RATE) + 1e-4 * noise,
        "fading": 0.01 * noise * 10 ** (-3 * np.arange(length) / RATE / 12),
        "crosstalk": 0.5 * (np.arange(length) == 10) + 1e-4 * noise,
    }[kind]


@pytest.mark.parametrize("channels", [[0], [2], [0, 1]])
@pytest.mark.parametrize("kind", ["silent", "offset", "hiss", "hum", "fading", "crosstalk"])
def test_a_dead_channel_is_named_and_left_out_with_its_position(tmp_path, kind, channels):
    response, working = simulated().response.copy(), np.delete(range(4), channels)
    written(tmp_path / "a.wav", response)
    response[channels] = dead(kind, response.shape[1])
    written(tmp_path / "b.wav", response)
    with pytest.warns(UserWarning, match="is left out.* in b.wav") as warned:
        found = rooms.folder_rooms(tmp_path, ARRAY)
    assert [str(one.message).split()[1] for one in warned] == list(map(str, channels))
    for room in found:
        assert room.left_out == tuple(channels)
        assert_array_equal(room.positions, ARRAY[working])
        assert_allclose(delays(room), delays(simulated().select(working)), atol=0.2)
        assert room.t60 == pytest.approx(simulated().t60, rel=0.05)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("t60", [0.15, 1.0, 2.5])
def test_a_weak_or_distant_microphone_is_not_dead(tmp_path, t60):
    close, distant = made_response(t60, (900,), 25)[0], made_response(t60, (960,), -10, seed=1)[0]
    (room,) = rooms.folder_rooms(written(tmp_path / "a.wav", [close, 0.03 * distant]))
    assert room.left_out == ()


@pytest.mark.parametrize("floor_db", [-35, -45])
@pytest.mark.parametrize("rumble", [0, 0.95])
def test_the_decay_is_fitted_above_the_floor_and_the_floor_is_kept_out(tmp_path, floor_db, rumble):
    clean = np.pad(simulated().response, ((0, 0), (3000, RATE)))
    noise = scipy.signal.lfilter([1], [1, -rumble], np.random.default_rng(0).standard_normal(clean.shape))
    noisy = clean + noise / noise.std() * np.abs(clean).max() * 10 ** (floor_db / 20)
    with pytest.warns(UserWarning, match="noise floor.*a.wav"):
        (room,) = rooms.folder_rooms(written(tmp_path / "a.wav", noisy))
    assert room.t60 == pytest.approx(simulated().t60, rel=0.15)
    assert room.drr_db == pytest.approx(simulated().drr_db, abs=0.6)
    assert np.sum(room.late(0.3) ** 2) < 1e-3 * np.sum(room.late() ** 2)
    assert_allclose(delays(room), delays(simulated()), atol=0.2)


@pytest.mark.filterwarnings("error")
def test_published_responses_without_a_fault_are_left_as_they_are(data_dir):
    ours = sorted(rooms.reverb_rooms(), key=lambda room: (room.group, room.distance))
    for own, built_in in zip(rooms.folder_rooms(data_dir / "reverb"), ours, strict=True):
        assert_allclose(own.response, built_in.as_recorded().response)
        assert_array_equal(own.arrivals, built_in.arrivals)
