import numpy as np
import pandas as pd
import pytest
import soundfile
from numpy.testing import assert_allclose

from revcomp.compendium.batch.cache import Cached
from revcomp.lab.audio.meter import integrated_loudness
from revcomp.lab.measures.alignment import find_delay
from revcomp.ranking.systems import listening
from revcomp.ranking.systems.benchmark import Benchmark
from revcomp.ranking.systems.interfaces import System
from revcomp.ranking.systems.testset import export
from tests.ranking.systems.small import small_recipe


def with_a_click(signal, rate):
    return signal[0] + 40 * signal[0].std() * (np.arange(signal.shape[1]) == 5000)


SYSTEMS = {
    "late": lambda signal, rate: 1e-4 * np.pad(signal[0], (800, 0)),
    "../Late": lambda signal, rate: np.diff(signal[0], prepend=0),
    "click": with_a_click,
    "random": lambda signal, rate: signal[0] + 0.01 * np.random.default_rng().standard_normal(signal.shape[1]),
    "silent": lambda signal, rate: 0 * signal[0],
}


@pytest.fixture(scope="module")
def benchmark(tmp_path_factory):
    folder = tmp_path_factory.mktemp("listening")
    systems = [System(name, function, own=True) for name, function in SYSTEMS.items()]
    return Benchmark(export(folder / "set", small_recipe(folder)), systems, [], Cached, scratch=folder)


def test_the_saved_outputs_are_aligned_equally_loud_and_unclipped(benchmark, tmp_path):
    folder = listening.save_all(benchmark, list(SYSTEMS), tmp_path)
    index = pd.read_csv(folder / "files.csv")
    assert len(index) == 8 * 6 and index.file.str.lower().is_unique
    files = index.query("item == '002_2mic'").set_index("system").file
    sounds = {name: soundfile.read(folder / file)[0] for name, file in files.items()}
    assert list(sounds) == ["input", "reference", "late", "../Late", "click", "random"]
    loudness = [integrated_loudness([sound[None]], 16000, "mono") for sound in sounds.values()]
    assert np.ptp(loudness) < 0.1 and max(loudness) < -24
    assert 0.85 < np.abs(list(sounds.values())).max() < 0.9
    assert find_delay(sounds["reference"], sounds["late"], 16000) == 0
    assert_allclose(sounds["late"], sounds["input"], atol=1e-4)


def test_a_function_is_heard_as_it_was_scored(benchmark):
    scored = benchmark.aligned(benchmark.systems[3], "001_1mic").speech
    heard = listening.clips(benchmark, "001_1mic", ["random"])["random"]
    assert np.corrcoef(scored, heard)[0, 1] > 0.99999
    assert integrated_loudness([heard[None]], 16000, "mono") == pytest.approx(-23, abs=0.1)


def test_earlier_clips_are_replaced_but_no_other_file(benchmark, tmp_path):
    listening.save_all(benchmark, ["late"], tmp_path)
    folder = listening.save_all(benchmark, [], tmp_path)
    assert not list(folder.rglob("late.wav"))
    (folder / "ratings.csv").write_text("mine")
    with pytest.raises(ValueError, match="ratings.csv: was not saved by a ranking"):
        listening.save_all(benchmark, [], tmp_path)
    assert (folder / "ratings.csv").exists()
