"""The same files give the same rooms and speakers in a notebook and in a test set."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from revcomp.cli import main
from revcomp.compendium.reproduce import runner
from revcomp.compendium.run import Run
from revcomp.compendium.setup import Setup
from revcomp.compendium.study import Study
from revcomp.ranking.systems import conditions
from tests.lab.material.test_responses import ARRAY, dead, simulated, sofa_file, written
from tests.lab.material.test_speech import folder
from tests.lab.test_rooms import made_response


def study_of(tmp_path, **values):
    values = {name: value if isinstance(value, int) else str(value) for name, value in values.items()}
    setup = Setup(out_dir=str(tmp_path / "out"), jobs=1, **values)
    with matplotlib.rc_context():
        return Study(setup, Run("toy", setup))


def array_file(tmp_path):
    np.savetxt(tmp_path / "array.csv", ARRAY, delimiter=",")
    return tmp_path / "array.csv"


@pytest.mark.parametrize("name", ["hall.sofa", "hall.wav", "mono"])
def test_a_notebook_takes_the_responses_that_bench_takes(tmp_path, name):
    taps = made_response()
    sofa_file(tmp_path / "hall.sofa", [taps])
    written(tmp_path / "hall.wav", taps)
    for mic, channel in enumerate(taps):
        written(tmp_path / "mono" / f"ir_1_C_{mic}.wav", channel)
    assert runner.plan(["03", "10", "13"], pairs=[("responses", str(tmp_path / name))], out=tmp_path / "planned")
    [ours], [[theirs]] = study_of(tmp_path, responses=tmp_path / name).rooms(), conditions.own(tmp_path / name)
    assert (ours.name, ours.group, ours.t60) == (theirs.name, theirs.group, theirs.t60)
    assert_array_equal(ours.response, theirs.response)


def test_a_dead_reference_leaves_the_array_the_noise_and_the_test_set_together(tmp_path, capsys):
    response = simulated().response.copy()
    response[0] = dead("hiss", response.shape[1])
    noise = np.random.default_rng(0).standard_normal((4, 20000)) * [[0.01], [0.02], [0.04], [0.08]]
    files = {
        "responses": written(tmp_path / "hall.wav", response),
        "array": array_file(tmp_path),
        "speech": folder(tmp_path / "speech", ["ann/1.wav", "ann/2.wav", "bo/1.wav"], "ann/1\ta\nann/2\tb\nbo/1\tc"),
    }
    study = study_of(tmp_path, **files, noise_file=written(tmp_path / "fan.wav", noise))
    [room], speakers = study.rooms(), study.speech()
    assert "channel 0, is dead, so channel 1 takes its place" in capsys.readouterr().out
    assert_allclose(room.positions, ARRAY[1:])
    assert_array_equal(study.scene(room, speakers[0], 10).noise_source, noise[1:])
    assert [(one.speaker, one.words) for one in speakers] == [("ann", "a b"), ("bo", "c")]
    assert_allclose(study_of(tmp_path, **files, reference=2).rooms()[0].positions, ARRAY[[2, 1, 3]])
    with pytest.raises(ValueError, match="two working microphones, got 1"):
        study_of(tmp_path, **files, n_mics=2).rooms()

    files["noise"] = tmp_path / "fan.wav"
    options = [word for name, path in files.items() for word in ("-p", name, str(path))]
    assert main(["bench", "export", str(tmp_path / "set"), *options]) == 0
    assert "note: channel 0 (counted from 0) is left out" in capsys.readouterr().err
    items = pd.read_csv(tmp_path / "set" / "manifest.csv").query("mics == 3")
    expected = [["steady", "ann", "a"], ["diffuse", "bo", "c"], ["ambience", "bo", "c"]]
    assert items[["noise", "speaker", "transcript"]].to_numpy().tolist() == expected


def test_a_microphone_without_direct_sound_is_not_equalised_and_is_no_reference(tmp_path):
    response = simulated().response.copy()
    response[1, :200] = 0
    files = {"responses": written(tmp_path / "hall.wav", response), "array": array_file(tmp_path)}
    (room,) = study_of(tmp_path, **files).rooms()
    assert not room.free_field and room.gains is None
    with pytest.raises(ValueError, match="does not reach channel 1; give another reference"):
        study_of(tmp_path, **files, reference=1).rooms()
