import csv
import json

import numpy as np
import pytest
import soundfile

from revcomp.cli import main
from revcomp.lab import measures
from revcomp.lab.audio import resample
from revcomp.lab.corpus import embedded_speech
from revcomp.lab.measures import scoring

RATE = 16000
SPEECH = embedded_speech()[0].signal[:32000]
INTRUSIVE = [name for name in measures.QUALITY if not name.startswith("srmr")]
UNAVAILABLE = set() if measures.pesq_available() else {"pesq"}


def noisy(signal):
    return signal + 0.002 * np.random.default_rng(0).standard_normal(len(signal))


def nulls(scores):
    return {name for name, value in scores.items() if value is None} - UNAVAILABLE - {"pesq_wb", "pesq_nb"}


@pytest.fixture
def score(tmp_path, capsys):
    """Save a pair, run the command on it, and return its JSON and its standard error."""

    def run(degraded, reference=None, *options, rates=(RATE, RATE)):
        soundfile.write(tmp_path / "degraded.wav", degraded.T, rates[0], "DOUBLE")
        if reference is not None:
            soundfile.write(tmp_path / "clean.wav", reference.T, rates[1], "DOUBLE")
            options += ("--reference", str(tmp_path / "clean.wav"))
        assert main(["score", str(tmp_path / "degraded.wav"), "--json", *options]) == 0
        out, err = capsys.readouterr()
        scores = json.loads(out)
        assert list(scores)[:8] == ["cd", "cd_lpc", "llr", "fwsegsnr", "pesq", "stoi", "srmr", "srmr_norm"]
        return scores, err

    return run


def test_golden_pairs_give_the_golden_values(golden_dir, capsys):
    with open(golden_dir / "metrics.csv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    pairs = sorted({(row["degraded"], row["reference"]) for row in rows if row["reference"]})
    assert pairs
    for degraded, reference in pairs:
        assert main(["score", str(golden_dir / degraded), "--reference", str(golden_dir / reference), "--json"]) == 0
        out, err = capsys.readouterr()
        expected = {row["measure"]: float(row["value"]) for row in rows if row["degraded"] == degraded}
        assert {name: json.loads(out)[name] for name in expected} == pytest.approx(expected, abs=1e-6), degraded
        assert "aligned" not in err and "resampled" not in err


def test_ten_minutes_are_scored_in_segments(score):
    short, _ = score(noisy(SPEECH), SPEECH)
    # Long pauses, which PESQ, STOI and SRMR skip, keep this test quick.
    clean, degraded = (np.tile(np.pad(signal, (0, 198 * RATE)), 3) for signal in (SPEECH, noisy(SPEECH)))
    scores, err = score(np.pad(degraded, (140, 0)), clean)
    assert not nulls(scores)
    assert scores["stoi"] == pytest.approx(short["stoi"], abs=0.01)
    assert "stoi is the mean over segments" in err and "late by 140" in err


def test_sixty_five_short_words(score):
    clean = np.tile(np.pad(SPEECH[4000:8800], (0, 4800)), 65)
    scores, err = score(noisy(clean), clean)
    assert not nulls(scores) and "aligned" not in err
    if not measures.pesq_available():
        pytest.skip("the rest needs the pesq extra")
    few, _ = score(noisy(clean[: 5 * 9600]), clean[: 5 * 9600])
    assert scores["pesq"] - few["pesq"] == pytest.approx(0, abs=0.15)


@pytest.mark.parametrize(
    ("degraded", "reference", "missing", "reason"),
    [
        (SPEECH, None, INTRUSIVE, "there is no reference"),
        (SPEECH, 0 * SPEECH, INTRUSIVE, "the reference signal is silent"),
        (0 * SPEECH, SPEECH, measures.QUALITY, "the degraded signal is silent"),
        (noisy(SPEECH[4000:8800]), SPEECH[4000:8800], ["stoi", "estoi"], "estoi: too short: 0.3 s"),
        (SPEECH[4000:4100], SPEECH[4000:4100], measures.QUALITY, "too short"),
        (np.array([0.1, 0.2]), np.array([0.1, 0.2]), measures.QUALITY, "too short"),
    ],
)
def test_what_cannot_be_measured_is_null_with_the_reason(score, degraded, reference, missing, reason):
    scores, err = score(degraded, reference)
    assert nulls(scores) == set(missing) - UNAVAILABLE
    assert reason in err


@pytest.mark.parametrize("rates", [(48000, 48000), (44100, 16000), (16000, 96000)])
def test_other_rates_are_resampled(score, rates):
    expected, _ = score(noisy(SPEECH), SPEECH)
    scores, err = score(resample(noisy(SPEECH), RATE, rates[0]), resample(SPEECH, RATE, rates[1]), rates=rates)
    assert f"resampled from {max(rates)} to 16000 Hz" in err and "aligned" not in err
    for name in {"pesq", "stoi", "srmr"} - UNAVAILABLE:
        assert scores[name] == pytest.approx(expected[name], rel=0.03)


def test_narrow_band_speech_keeps_its_rate(score):
    clean = resample(SPEECH, RATE, 8000)
    scores, err = score(noisy(clean), clean, rates=(8000, 8000))
    assert scores["llr"] == measures.llr(clean, noisy(clean), 8000)
    assert not nulls(scores) and "scored at 8000 Hz" in err


@pytest.mark.skipif(not measures.pesq_available(), reason="needs the pesq extra")
@pytest.mark.parametrize(("rate", "mode", "band"), [(8000, "nb", "narrow"), (16000, "wb", "wide")])
def test_pesq_has_the_band_of_the_rate_and_names_it(score, tmp_path, capsys, rate, mode, band):
    import pesq

    clean = resample(SPEECH, RATE, rate)
    scores, err = score(noisy(clean), clean, rates=(rate, rate))
    assert scores["pesq"] == pytest.approx(pesq.pesq(rate, clean, noisy(clean), mode), abs=1e-4)
    assert dict(list(scores.items())[10:]) == {f"pesq_{mode}": scores["pesq"]} and f"{band}-band PESQ" in err
    assert scoring.score(noisy(clean), rate, reference=clean, names="pesq").pesq_band == band
    assert main(["score", str(tmp_path / "degraded.wav"), "--reference", str(tmp_path / "clean.wav")]) == 0
    assert f"{scores['pesq']:.3f}  {band}-band PESQ" in capsys.readouterr().out


def test_the_length_read_from_each_file_is_printed(score):
    _, err = score(SPEECH[:24000], SPEECH)
    assert "degraded.wav: read 1.50 s" in err and "clean.wav: read 2.00 s" in err


def test_a_late_and_longer_copy_is_aligned_and_cut(score):
    scores, err = score(np.pad(SPEECH, (140, 800)), SPEECH)
    assert (scores["cd"], scores["stoi"]) == pytest.approx((0, 1))
    assert "late by 140 samples" in err and "cut 800 samples" in err
    assert score(np.pad(SPEECH, (140, 800)), SPEECH, "--no-align")[0]["stoi"] < 0.95


def test_the_first_channel_with_sound_is_scored_and_named(score):
    channels = np.stack([0 * SPEECH, SPEECH, noisy(SPEECH)])
    scores, err = score(channels, SPEECH)
    assert scores["cd"] == 0 and "channel 1 of its 3, the first that is not silent" in err
    assert score(channels, SPEECH, "--channel", "2")[0]["cd"] > 1


def test_the_table_has_a_line_for_each_measure(tmp_path, capsys):
    soundfile.write(tmp_path / "a.wav", SPEECH, RATE)
    assert main(["score", str(tmp_path / "a.wav")]) == 0
    table = dict(line.split()[:2] for line in capsys.readouterr().out.splitlines())
    assert table["cd"] == "-" and float(table["srmr"]) == pytest.approx(measures.srmr(SPEECH, RATE), abs=1e-3)


def test_gaps_that_were_filled_are_named(tmp_path, capsys):
    soundfile.write(tmp_path / "a.flac", noisy(SPEECH), RATE)
    content = bytearray((tmp_path / "a.flac").read_bytes())
    content[len(content) // 2 : len(content) // 2 + 3000] = bytes(3000)
    (tmp_path / "a.flac").write_bytes(content)
    assert main(["score", str(tmp_path / "a.flac")]) == 0
    assert "s of audio is missing or damaged, and was filled with silence" in capsys.readouterr().err


def test_a_suffix_that_all_recordings_share_is_matched(tmp_path, capsys):
    for folder, ending in (("clean", ".wav"), ("got", "_DeepFilterNet3.flac")):
        (tmp_path / folder).mkdir()
        for name, start in (("1", 0), ("10", 16000)):
            soundfile.write(tmp_path / folder / f"{name}{ending}", SPEECH[start : start + 16000], RATE)
    assert main(["score", str(tmp_path / "got"), "--reference", str(tmp_path / "clean"), "--json", "--jobs=1"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert len(scores) == 2 and all(each["si_sdr"] > 50 for each in scores.values())


def test_bad_files_end_in_one_message(tmp_path, capsys, monkeypatch):
    soundfile.write(tmp_path / "a.wav", SPEECH, RATE)
    (tmp_path / "text.wav").write_text("not a recording")
    assert main(["score", str(tmp_path / "a.wav"), "--reference", str(tmp_path / "text.wav"), "--json"]) == 1
    out, err = capsys.readouterr()
    assert not out and err.count("\n") == 1 and "text.wav: not readable as audio" in err
    monkeypatch.setattr(scoring, "MAX_DURATION_S", 1)
    assert main(["score", str(tmp_path / "a.wav")]) == 1
    assert "the limit is" in capsys.readouterr().err
