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
from revcomp.lab.extras import Extra
from revcomp.lab.measures import METRICS, Metric
from revcomp.ranking.comparison import compare
from revcomp.ranking.systems import analysis, baselines, systems
from revcomp.ranking.systems.benchmark import Benchmark
from revcomp.ranking.systems.interfaces import System
from revcomp.ranking.systems.metrics import BUILT_IN
from revcomp.ranking.systems.outputs import fitted
from revcomp.ranking.systems.recipe import Recipe
from revcomp.ranking.systems.testset import export
from tests.ranking.systems.small import small_recipe

SPEECH = corpus.embedded_speech()[1].signal[:32000]
NOISY = SPEECH + 0.3 * SPEECH.std() * np.random.default_rng(0).standard_normal(len(SPEECH))


@pytest.fixture(scope="module")
def testset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    return export(folder / "set", small_recipe(folder))


def run(benchmark):
    return benchmark.run(lambda function, arguments: list(starmap(function, arguments)))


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
    assert np.std(baselines.blind_delay_and_sum(signal, 16000) - signal[0]) < 0.02 * signal[0].std()


def test_every_baseline_runs_and_colouration_detects_the_control(testset, tmp_path):
    baselines = [baseline for baseline in systems.built_in() if not baseline.extra]
    absent = System("network", systems.unprocessed, extra=Extra("big", ("no_such_module",)))
    broken = System("other", systems.unprocessed, extra=Extra("old", ("json",), self_test=lambda: {}["key"]))
    metrics = [metric for metric in BUILT_IN if metric.name in ("cd", "colouration", "wer")]
    results = run(Benchmark(testset, [*baselines, absent, broken], metrics, partial(Cached, folder=tmp_path)))
    means = analysis.means(results)
    assert means.notna().all(axis=None) and not analysis.faults(results)
    assert means.colouration["enhance + high-pass"] > means.colouration["enhance"] + 2
    assert analysis.compared(results).controls == ["enhance + high-pass"]
    lone = results.cd.isel(item=results.mics.values == 1)
    assert_allclose(lone.sel(system="ML-BENCH"), lone.sel(system="unprocessed"))
    assert analysis.omissions(results) == [
        'network is left out: needs the extra "big"',
        "other is left out: the extra \"old\" is installed but cannot be loaded (KeyError: 'key')",
        "wer is left out: this set has no transcripts",
    ]


def at_the_level_of(output, signal):
    return output * signal[0].std() / output.std()


def fails_with_an_array(signal, rate):
    (only,) = signal
    return only


def test_only_the_samples_make_a_one_microphone_system(testset):
    functions = {
        "same level": (lambda signal, rate: at_the_level_of(signal.mean(axis=0), signal), "all"),
        "a little of the last": (lambda signal, rate: at_the_level_of(signal[0] + 0.01 * signal[-1], signal), "all"),
        "no evidence": (fails_with_an_array, "all"),
        "level of the array": (lambda signal, rate: signal[0] / np.abs(signal).sum(), "one"),
    }
    compared = [System(name, function, own=True) for name, (function, _) in functions.items()]
    assert list(run(Benchmark(testset, compared, [], Cached)).group) == [group for _, group in functions.values()]


def test_a_cascade_reuses_its_first_stage_and_counts_its_time(testset, tmp_path):
    wpe, cascade = (next(one for one in systems.built_in() if one.name == name) for name in ("nara_wpe", "cascade"))
    summed = System("summed", replace(cascade.source, second=baselines.blind_delay_and_sum))
    benchmark = Benchmark(testset, [wpe, summed], [], partial(Cached, folder=tmp_path))
    (_, _, wpe_rtf), (output, _, rtf) = (benchmark.output(system, "001_2mic") for system in (wpe, summed))
    assert len(list(tmp_path.rglob("*.pkl"))) == 3 and rtf > wpe_rtf / 2 > 0
    assert_allclose(output, summed.source(testset.signal("001_2mic"), 16000))


def test_the_word_error_rate_gets_the_language_of_the_set(testset):
    french = Recipe.of({"language": "French"})
    testset = replace(testset, manifest=testset.manifest.assign(transcript="l'été"), recipe=french)
    metric = replace(METRICS["wer"], function=lambda words, output, rate, language: language == "fr", extra=None)
    results = run(Benchmark(testset, systems.built_in()[:1], [metric], lambda function: function))
    assert results.wer.all() and (results.words == 2).all() and results.wer.language == "fr"


def test_a_second_benchmark_is_read_from_the_cache(testset, tmp_path):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.pkl")}

    benchmark = Benchmark(testset, systems.built_in()[:1], [METRICS["cd"]], partial(Cached, folder=tmp_path))
    first, stored = run(benchmark), stamps()
    assert len(stored) == 2 * 4  # an output and a score for each scene, whatever its microphones
    assert run(benchmark).identical(first) and stamps() == stored


@pytest.mark.parametrize(
    "module",
    ["ranking/systems/interfaces", "ranking/systems/baselines", "ranking/systems/networks", "lab/measures/listeners"],
)
def test_an_edit_to_enhance_does_not_reach_the_keys_of_the_slow_parts(module):
    reached = []
    source_digest(PACKAGE / f"{module}.py", lambda path: reached.append(path) or path.read_bytes())
    assert reached and not [path for path in reached if "enhancement" in path.parts]


def test_whisper_gets_a_fair_share_of_the_scenes_and_errors_count_by_the_word(testset):
    def chosen(count, sentences, version):
        number = np.arange(count)
        labels = {"speaker": number % 2, "noise": number * 4 // count, "room": "a", "distance": "far"}
        scenes = pd.DataFrame({"scene": number, "transcript": (number % sentences).astype(str), **labels})
        return scenes[Benchmark(replace(testset, manifest=scenes, version=version), [], [], Cached).transcripts != ""]

    for version in (1, 2):
        assert chosen(24, 1, version).speaker.value_counts().to_list() == [6, 6]
    assert len(chosen(80, 80, 1)) == 40 and chosen(80, 50, 2).transcript.nunique() == 50
    assert chosen(80, 80, 2).noise.value_counts().to_list() == [13, 13, 12, 12]
    scenes = pd.DataFrame({"scene": range(24), "transcript": "some words"})
    benchmark = Benchmark(replace(testset, manifest=scenes), [], [], Cached)
    assert replace(benchmark, all_words=True).transcripts.all()
    labels = {"words": ("item", [1, 9, 0]), "room": ("item", list("aaa")), "speaker": ("item", list("abc"))}
    wer = xr.DataArray([[100, 0, np.nan]], {"system": ["x"], **labels}, ("system", "item"))
    metric = next(metric for metric in BUILT_IN if metric.name == "wer")
    assert_allclose(compare(xr.Dataset({"wer": wer.rename(system="method")}), "x", metrics=[metric]).means, 10)


def test_metrics_that_contradict_each_other_are_listed(testset, tmp_path):
    compared = [System("plain", systems.unprocessed), System("thin", lambda signal, rate: np.diff(signal[0]), own=True)]
    metrics = [Metric(name, name, measures.colouration, better) for name, better in (("flat", -1), ("bent", 1))]
    results = run(Benchmark(testset, compared, metrics, partial(Cached, folder=tmp_path)))
    summary = analysis.compared(results, "plain").summary()
    assert "thin is significantly better in bent; it is significantly worse in flat" in summary
