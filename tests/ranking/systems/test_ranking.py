from dataclasses import replace
from functools import partial
from itertools import starmap

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from revcomp.algorithms._fast.jit import source_digest
from revcomp.compendium.batch.cache import Cached
from revcomp.compendium.batch.versions import PACKAGE
from revcomp.lab import corpus, measures
from revcomp.lab.experiments.schmid import delay_and_sum
from revcomp.ranking.systems import standings, systems
from revcomp.ranking.systems.entrants import Extra, Judge, System
from revcomp.ranking.systems.judges import JUDGES
from revcomp.ranking.systems.outputs import fitted
from revcomp.ranking.systems.ranking import Contest
from revcomp.ranking.systems.testset import export
from tests.ranking.systems.small import small_recipe

SPEECH = corpus.embedded_speech()[1].signal[:32000]
NOISY = SPEECH + 0.3 * SPEECH.std() * np.random.default_rng(0).standard_normal(len(SPEECH))


@pytest.fixture(scope="module")
def testset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    return export(folder / "set", small_recipe(folder))


def hold(contest):
    return contest.run(lambda function, arguments: list(starmap(function, arguments)))


@given(st.integers(-1500, 20000), st.floats(-80, 80))
def test_a_delay_and_a_gain_are_undone(delay, gain_db):
    late = np.pad(NOISY, (max(delay, 0), 0))[max(-delay, 0) :] * 10 ** (gain_db / 20)
    output = fitted(late, 16000, NOISY, SPEECH)
    assert output.delay_ms == delay / 16 and abs(output.gain_db - gain_db) < 0.3
    assert np.corrcoef(output.speech[1500:], NOISY[1500:])[0, 1] > 0.999999
    assert_allclose(output.speech.std(), SPEECH.std())


@pytest.mark.parametrize(("output", "cause"), [(NOISY[:20000], "short"), (0 * NOISY + 0.1, "silent")])
def test_what_cannot_be_scored(output, cause):
    with pytest.raises(ValueError, match=cause):
        fitted(output, 16000, NOISY, SPEECH)


def test_blind_delay_and_sum_finds_fractional_delays():
    signal = np.array([delay_and_sum(np.array([0 * SPEECH, SPEECH]), np.array([0, -lag])) for lag in (0, 3.25, -7.5)])
    assert np.std(systems.blind_delay_and_sum(signal, 16000) - signal[0]) < 0.02 * signal[0].std()


def test_every_rival_runs_and_colouration_gives_the_control_away(testset, tmp_path):
    rivals = [rival for rival in systems.built_in() if not rival.extra]
    absent = System("network", systems.unprocessed, extra=Extra("big", ("no_such_module",)))
    judges = [judge for judge in JUDGES if judge.name in ("cd", "colouration", "wer")]
    results = hold(Contest(testset, [*rivals, absent], judges, partial(Cached, folder=tmp_path)))
    means = standings.means(results)
    assert means.notna().all(axis=None) and not standings.faults(results)
    assert means.colouration["enhance + high-pass"] > means.colouration["enhance"] + 2
    assert "enhance + high-pass" not in standings.winners(results, "cd")
    lone = results.cd.isel(item=results.mics.values == 1)
    assert_allclose(lone.sel(system="ML-BENCH"), lone.sel(system="unprocessed"))
    assert standings.omissions(results) == [
        'network is left out: needs the extra "big"',
        "wer is left out: this set has no transcripts",
    ]


def test_a_second_contest_is_read_from_the_cache(testset, tmp_path):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.pkl")}

    contest = Contest(testset, systems.built_in()[:1], JUDGES[2:3], partial(Cached, folder=tmp_path))
    first, stored = hold(contest), stamps()
    assert len(stored) == 2 * 3  # an output and a score for each scene, whatever its microphones
    assert hold(contest).identical(first) and stamps() == stored


@pytest.mark.parametrize(
    "module", ["benchmark/entrants", "benchmark/rivals", "benchmark/networks", "measures/listeners"]
)
def test_an_edit_to_enhance_does_not_reach_the_keys_of_the_slow_parts(module):
    reached = []
    source_digest(PACKAGE / "lab" / f"{module}.py", lambda path: reached.append(path) or path.read_bytes())
    assert reached and not [path for path in reached if "enhancement" in path.parts]


def test_whisper_hears_half_of_each_speaker_and_errors_count_by_the_word(testset):
    scenes = pd.DataFrame({"scene": range(24), "speaker": list("ab") * 12, "transcript": "some words"})
    contest = Contest(replace(testset, manifest=scenes), [], [], Cached)
    assert scenes.speaker[contest.transcripts != ""].value_counts().to_list() == [6, 6]
    assert replace(contest, all_words=True).transcripts.all()
    labels = {"words": ("item", [1, 9, 0]), "room": ("item", list("aaa")), "speaker": ("item", list("abc"))}
    wer = xr.DataArray([[100, 0, np.nan]], {"system": ["x"], **labels}, ("system", "item"))
    wer.attrs = {"needs": "transcript", "better": -1, "headline": 1}
    assert_allclose(standings.means(xr.Dataset({"wer": wer})), 10)


def test_judges_that_contradict_each_other_are_listed(testset, tmp_path):
    entered = [System("plain", systems.unprocessed), System("thin", lambda signal, rate: np.diff(signal[0]), own=True)]
    judges = [Judge(name, name, measures.colouration, better) for name, better in (("flat", -1), ("bent", 1))]
    results = hold(Contest(testset, entered, judges, partial(Cached, folder=tmp_path)))
    assert standings.disagreements(results).values.tolist() == [["plain", "flat", "thin", "bent"]]
