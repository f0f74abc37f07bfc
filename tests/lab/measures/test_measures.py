import csv

import numpy as np
import pystoi
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from revcomp.lab import measures
from revcomp.lab.audio import resample
from revcomp.lab.corpus import embedded_speech
from revcomp.lab.extras import Extra
from revcomp.lab.measures import gammatone, perceptual
from tests.literal import measures as literal

RATE = 16000
SPEECH = embedded_speech()[0].signal
INTRUSIVE = [name for name in measures.QUALITY if not name.startswith("srmr")]
OURS = ["cd", "cd_lpc", "llr", "fwsegsnr", "srmr", "srmr_norm"]
needs_pesq = pytest.mark.skipif(not measures.pesq_available(), reason="needs the pesq extra")


def noisy(signal, level=0.005, seed=0):
    return signal + level * np.random.default_rng(seed).standard_normal(len(signal))


def test_golden_values(golden_dir):
    with open(golden_dir / "metrics.csv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert {row["measure"] for row in rows} == set(OURS)
    for row in rows:
        signals = [soundfile.read(golden_dir / row[role])[0] for role in ("reference", "degraded") if row[role]]
        assert getattr(measures, row["measure"])(*signals, RATE) == pytest.approx(float(row["value"]), abs=1e-6), row


@pytest.mark.parametrize("rate", [8000, 16000, 22050, 44100])
def test_fast_forms_equal_the_literal_ones(rate):
    clean = noisy(resample(SPEECH[8000:17001], RATE, rate), 1e-4, seed=1)
    test = noisy(clean)
    for name, value in measures.quality(clean, test, rate, OURS).items():
        signals = [test] if name.startswith("srmr") else [clean, test]
        assert value == pytest.approx(getattr(literal, name)(*signals, rate), abs=1e-7), name


def test_a_reference_that_changes_in_place_or_in_rate_is_analysed_anew():
    clean, test = SPEECH[:32000].copy(), noisy(SPEECH[:32000])
    for rate, gain in [(RATE, 1), (RATE, 0.1), (8000, 1)]:
        clean[16000:] *= gain
        assert measures.cd(clean, test, rate) == pytest.approx(literal.cd(clean, test, rate), abs=1e-7)
        assert measures.stoi(clean, test, rate) == pytest.approx(pystoi.stoi(clean, test, rate), abs=1e-12)


@given(length=st.integers(50, 6000), seed=st.integers(0, 99))
def test_envelopes_equal_a_hilbert_transform_of_each_channel(length, seed):
    signal = np.random.default_rng(seed).uniform(-0.5, 1, length)
    fast = np.concatenate(list(gammatone.envelopes(signal, RATE, 1024)))[:, : gammatone.CHANNELS]
    np.testing.assert_allclose(
        fast.T, [envelope for _, envelope in literal.gammatone_envelopes(signal, RATE)], atol=1e-10
    )


def test_srmr_of_a_long_signal_hardly_feels_the_cut_transform(monkeypatch):
    signal = noisy(SPEECH)
    whole = measures.srmr(signal, RATE)
    monkeypatch.setattr(gammatone, "_REACH", 2**13)
    assert 0 < abs(measures.srmr(signal, RATE) - whole) < 1e-6 * whole


@pytest.mark.parametrize("pauses", [[(3000, 799)], [(3000, 800)], [(3000, 900), (6000, 800)], [(0, 900), (8100, 900)]])
def test_srmr_removes_pauses_as_the_toolbox_does(pauses):
    signal = np.random.default_rng(0).uniform(0.1, 1, 9000) * np.sign(np.sin(np.arange(9000) + 0.5))
    for start, length in pauses:
        signal[start : start + length] = 0
    assert measures.srmr(signal, RATE) == pytest.approx(literal.srmr(signal, RATE), abs=1e-8)


@given(st.floats(-4, 4.5), st.floats(-4, 4.5))
def test_levels_do_not_matter(clean_exponent, test_exponent):
    clean = SPEECH[8000:16000]
    scaled = measures.quality(10**clean_exponent * clean, 10**test_exponent * noisy(clean), RATE, OURS)
    assert scaled == pytest.approx(measures.quality(clean, noisy(clean), RATE, OURS), abs=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("signal", [np.insert(SPEECH[:24000], 9000, np.zeros(8000)), np.sin(np.arange(16000) / 5)])
def test_a_copy_gets_the_best_values_despite_digital_silence_or_a_pure_tone(signal):
    best = {"cd": 0, "cd_lpc": 0, "llr": 0, "fwsegsnr": 35, "stoi": 1}
    assert measures.quality(signal, signal, RATE, best) == pytest.approx(best, abs=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("clean", "test", "missing", "reason"),
    [
        (None, SPEECH[:16000], INTRUSIVE, "no reference"),
        (np.zeros(16000), SPEECH[:16000], INTRUSIVE, "reference signal is silent"),
        (SPEECH[:16000], np.full(16000, 0.1), measures.QUALITY, "degraded signal is silent"),
        (SPEECH[8000:8100], SPEECH[8000:8100], measures.QUALITY, "too short"),
    ],
)
def test_impossible_measures_are_nan_with_a_reason(clean, test, missing, reason):
    names = [name for name in measures.QUALITY if name != "pesq" or measures.pesq_available()]
    values, reasons = measures.quality_with_reasons(clean, test, RATE, names)
    assert {name for name in names if np.isnan(values[name])} == set(reasons) == set(missing) & set(names)
    assert {name for name, text in reasons.items() if reason in text} == set(missing) & set(names)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        pytest.param("pesq", "finds no utterance", marks=needs_pesq),
        ("stoi", "less than the 0.4 s of speech"),
        ("srmr", "too short: 0.0625 s"),
        ("srmr_norm", "too short: 0.0625 s"),
    ],
)
def test_a_blip_in_silence_is_too_little_speech(name, reason):
    blip = np.pad(SPEECH[8000:9000], 8000)
    values, reasons = measures.quality_with_reasons(blip, blip, RATE, ["cd", name])
    assert values["cd"] == 0 and np.isnan(values[name])
    assert list(reasons) == [name] and reason in reasons[name]


@pytest.mark.parametrize(
    ("test", "rate", "names", "message"),
    [
        (np.r_[SPEECH, np.nan], RATE, ["cd"], "degraded signal holds nan"),
        (np.stack([SPEECH, SPEECH]), RATE, ["stoi"], "one channel"),
        (SPEECH, 16, ["srmr"], "rate must be"),
        (SPEECH, RATE, ["PESQ"], "unknown measure 'PESQ'"),
    ],
)
def test_bad_input_is_an_error_and_not_a_nan(test, rate, names, message):
    with pytest.raises(ValueError, match=message):
        measures.quality(SPEECH, test, rate, names)


def test_stoi_is_nearly_the_same_in_pieces(monkeypatch):
    whole = measures.stoi(SPEECH, noisy(SPEECH, 0.03), RATE)
    monkeypatch.setattr(perceptual, "STOI_PIECE_S", 3.0)
    assert 0 < abs(measures.stoi(SPEECH, noisy(SPEECH, 0.03), RATE) - whole) < 0.02


@given(st.integers(1, 3000), st.integers(30, 900), st.integers(0, 99))
def test_pieces_cover_the_signal_and_keep_their_limits(extra, longest, seed):
    lengths = np.diff(perceptual._cuts(np.random.default_rng(seed).random(longest + extra), longest))
    assert lengths.sum() == longest + extra
    assert longest // 3 <= lengths.min() <= lengths.max() <= longest


@needs_pesq
def test_pesq_is_the_librarys_wide_band_value_at_any_rate():
    import pesq

    clean, test = SPEECH[:32000], noisy(SPEECH[:32000])
    expected = pesq.pesq(RATE, clean, test, "wb")
    assert measures.pesq(clean, test, RATE) == expected
    assert measures.pesq(1e3 * clean, 1e-4 * test, RATE) == pytest.approx(expected, abs=0.01)
    upsampled = [resample(signal, RATE, 48000) for signal in (clean, test)]
    assert measures.pesq(*upsampled, 48000) == pytest.approx(expected, abs=0.05)


@needs_pesq
def test_pesq_survives_more_utterances_than_its_program_has_room_for():
    word = np.pad(SPEECH[4000:7400], (0, 3400))
    clean = np.tile(word, 70)
    few = measures.pesq(clean[: 10 * len(word)], noisy(clean[: 10 * len(word)], 0.001), RATE)
    assert measures.pesq(clean, noisy(clean, 0.001), RATE) == pytest.approx(few, abs=0.1)


@needs_pesq
def test_pesq_skips_a_long_pause_but_not_lost_speech(monkeypatch):
    monkeypatch.setattr(perceptual, "PESQ_PIECE_S", 2.0)
    paused = np.insert(SPEECH[:48000], 32000, np.zeros(80000))
    assert measures.pesq(paused, paused, RATE) > 4.6
    with pytest.raises(measures.Unmeasurable, match="degraded signal is silent from"):
        measures.pesq(SPEECH, SPEECH * (np.arange(len(SPEECH)) < 16000), RATE)


def test_without_the_extra_only_pesq_is_missing(monkeypatch):
    monkeypatch.setattr(perceptual, "PESQ", Extra("pesq", ("no_such_module",)))
    _, reasons = measures.quality_with_reasons(SPEECH[:16000], noisy(SPEECH[:16000]), RATE)
    assert list(reasons) == ["pesq"]
    assert 'needs the extra "pesq"' in reasons["pesq"]


@given(st.integers(0, 99))
def test_error_statistics_equal_the_literal_form(seed):
    estimate, oracle = np.random.default_rng(seed).exponential(size=(2, 9, 20))
    statistics = measures.error_statistics(measures.log_error_db(estimate, oracle))
    assert statistics == pytest.approx(literal.error_statistics(estimate, oracle))


@pytest.mark.filterwarnings("error")
def test_zero_estimates_are_left_out_or_floored():
    estimate, oracle = [10, 0, 1, 1], [1, 1, 0, 0.01]
    np.testing.assert_allclose(measures.log_error_db(estimate, oracle), [10, np.nan, np.nan, 20])
    np.testing.assert_allclose(measures.log_error_db(estimate, oracle, floor=0.1), [10, -10, np.nan, np.nan])
    assert measures.error_statistics([3, np.nan, 3]) == (3, 0, 0)
    assert np.isnan(measures.error_statistics([np.nan])).all()
    with pytest.raises(ValueError, match="estimate must be a real and finite"):
        measures.log_error_db([np.nan], [1])


def test_segmental_measures_equal_the_literal_forms():
    before, after = np.random.default_rng(0).standard_normal((2, len(SPEECH))) * [[1], [0.3]]
    assert measures.interference_reduction(before, after, SPEECH, RATE) == pytest.approx(
        literal.interference_reduction(before, after, SPEECH, RATE, measures.ACTIVE_RANGE_DB)
    )
    assert measures.speech_distortion(SPEECH, noisy(SPEECH), RATE, range_db=20) == pytest.approx(
        literal.speech_distortion(SPEECH, noisy(SPEECH), RATE, 20)
    )


def test_segmental_measures_see_only_active_speech():
    direct, noise = np.r_[np.ones(3200), np.zeros(3200)], np.ones(6400)
    gain = np.r_[np.full(3200, 0.1), np.full(3200, 0.001)]
    assert measures.interference_reduction(noise, gain * noise, direct, RATE) == pytest.approx(20)
    assert measures.speech_distortion(direct, gain, RATE) == pytest.approx(0.81)
    with pytest.raises(ValueError, match="equally long"):
        measures.speech_distortion(direct, direct[1:], RATE)
    with pytest.raises(measures.Unmeasurable, match="silent"):
        measures.speech_distortion(0 * direct, direct, RATE)
