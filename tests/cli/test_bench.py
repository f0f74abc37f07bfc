import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from bs4 import BeautifulSoup
from scipy.signal import lfilter, resample_poly

from revcomp.cli import main
from revcomp.compendium import results
from revcomp.compendium.batch import records
from revcomp.ranking.systems.metrics import BUILT_IN
from revcomp.ranking.systems.systems import built_in
from tests.ranking.systems.small import as_version_1, response, small_recipe

ODD_NAME = "<b>50% & $x_1$ #é"
OWN_CODE = """
import numpy as np

def mean(signal, rate):
    return signal.mean(axis=0)

def crash(signal, rate):
    raise RuntimeError("out of memory")

def error(reference, output, rate):
    return np.std(output - reference)

error.higher_is_better = False
"""
KEPT = ("unprocessed", "delay-and-sum", "stoi", "cd", "si_sdr")
QUICKLY = ["--jobs=1", *(f"--without={one.name}" for one in (*built_in(), *BUILT_IN) if one.name not in KEPT)]


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REVCOMP_CACHE", str(tmp_path / "cache"))
    responses = str(small_recipe(tmp_path).responses)
    assert main(["bench", "export", "set", "-p", "responses", responses, "-p", "duration_s", "2"]) == 0
    (tmp_path / "own.py").write_text(OWN_CODE, encoding="utf-8")
    return tmp_path


def rank(*options):
    return main(["bench", "rank", "set", "--out", "out", *QUICKLY, *options])


def test_from_files_and_functions_to_a_compiled_table(here, capsys):
    (here / "late").mkdir()
    for path in (here / "set" / "mix").iterdir():
        late = np.pad(soundfile.read(path, always_2d=True)[0], ((800, 0), (0, 0)))
        soundfile.write(
            here / "late" / f"{path.stem}_DeepFilterNet3.flac", 0.25 * resample_poly(late, 3, 1), 48000, "PCM_24"
        )
    own = ["--system", f"{ODD_NAME}=late", "--system", "mean=own.py:mean", "--measure", "own.py:error"]
    assert rank(*own, "--save-audio") == 0
    assert len(list((here / "out/listening").glob("*/*.wav"))) == 8 * (2 + 4)
    said = capsys.readouterr().out
    assert all(part in said for part in ("from 48000 Hz", "delay of 50.0 ms in 8 of 8", "gain of -12.", "channel 0"))
    table = pd.read_csv("out/tables/systems.csv", index_col="system")
    assert table.group.to_dict() == {"unprocessed": "one", ODD_NAME: "one", "delay-and-sum": "all", "mean": "all"}
    assert table.stoi[ODD_NAME] == pytest.approx(table.stoi["unprocessed"], abs=1e-3) and table.error.notna().all()
    latex = (here / "out/tables/systems.tex").read_text("utf-8")
    assert all(part in latex for part in ("\\caption{", "\\label{tab:systems}", "\\bfseries", r"$\triangleright$ mean"))
    assert (here / "out/tables/systems.pdf").exists() == bool(shutil.which("pdflatex"))
    assert ODD_NAME not in (here / "out/index.html").read_text("utf-8")
    assert results.load("out/data/systems.nc").stoi.shape == (4, 8)
    assert set(pd.read_csv("out/tables/differences.csv").system) == {ODD_NAME, "mean"}
    page = BeautifulSoup((here / "out/index.html").read_text("utf-8"), "html.parser")
    assert page.p.text.startswith(f"Compared with unprocessed, {ODD_NAME} ")
    second = page.select(".players")[1]("div")
    players = {each.text: soundfile.read(here / "out" / each.audio["src"])[0] for each in second}
    assert list(players) == ["input", "reference", f"{ODD_NAME} (yours)", "mean (yours)", "delay-and-sum"]
    late = players[f"{ODD_NAME} (yours)"]
    assert np.std(late - players["input"]) < 0.1 * np.std(late)


def test_bad_outputs_are_named_and_leave_no_mean(here, capsys):
    shutil.copytree("set/mix", "bad")
    (here / "bad/001_1mic.wav").unlink()
    soundfile.write("bad/002_1mic.wav", soundfile.read("bad/002_1mic.wav")[0][:16000], 16000)
    soundfile.write("bad/003_1mic.wav", np.zeros(36000), 16000)
    (here / "bad/003_2mic.wav").write_text("no audio")
    assert rank("--system", "bad=bad", "--system", "crash=own.py:crash", "--against", "delay-and-sum") == 1
    for text in (capsys.readouterr().err, (here / "out/index.html").read_text("utf-8")):
        named = ("001_1mic.wav: missing", "002_1mic: short", "003_1mic: silent", "003_2mic.wav", "out of memory")
        assert all(part in text for part in named)
    table = pd.read_csv("out/tables/systems.csv", index_col="system")
    assert set(table.index[table.stoi.isna()]) == {"bad", "crash"} and table.faults["bad"] == 4


def test_mistakes_are_refused_before_any_work(here, capsys):
    (here / "site").mkdir()
    (here / "site/index.html").write_text("mine")
    for options, cause in [
        (["--system", "set/mix"], "NAME=FOLDER"),
        (["--system", "a=nowhere"], "no such folder"),
        (["--system", "unprocessed=set/mix"], "is taken"),
        (["--against", "unprocesed"], "did you mean 'unprocessed'"),
        (["--compare", "delay-and-sun"], "did you mean 'delay-and-sum'"),
        (["--without", "whisper"], "no baseline or metric"),
        (["--measure", "own.py:mean"], "cannot be called"),
    ]:
        assert rank(*options) == 1 and cause in capsys.readouterr().err
    assert main(["bench", "rank", "site"]) == 1 and "not a test set" in capsys.readouterr().err
    assert (
        main(["bench", "rank", "set", "--out", "site"]) == 1 and (here / "site/index.html").read_text("utf-8") == "mine"
    )
    assert not (here / "cache").exists()


def documented_example(folder):
    page = (Path(__file__).parents[2] / "docs" / "benchmark.md").read_text("utf-8")
    (folder / "mine.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], encoding="utf-8")
    return "mine.py:error_db"


def test_the_direct_sound_is_best_by_the_waveform_metrics(here):
    for path in (here / "responses").iterdir():  # a loudspeaker that inverts the signal and changes its phase
        soundfile.write(path, lfilter([-1, 0.8], [1, -0.3], response(int(path.stem[-1]))).T, 16000, "FLOAT")
    assert main(["bench", "export", "set", "-p", "responses", str(here / "responses"), "-p", "duration_s", "2"]) == 0
    (here / "late").mkdir()
    for path in (here / "set/direct").iterdir():
        soundfile.write(here / "late" / path.name, -np.pad(soundfile.read(path)[0], (2, 0)), 16000, "FLOAT")
    systems = ["--system=direct=set/direct", "--system=late=late", "--system=dry=set/ref"]
    assert rank(*systems, "--measure", documented_example(here)) == 0
    scores = results.load("out/data/systems.nc")
    exact, others = scores.sel(system=["direct", "late"]), scores.drop_sel(system=["direct", "late"])
    assert exact.si_sdr.min() == 100 and others.si_sdr.max() < 20
    assert exact.error_db.max() < -90 and others.error_db.min() > -20


def test_a_set_of_version_1_ranks_and_what_it_lacks_is_said(here, capsys):
    as_version_1(here / "set")
    assert rank("--system=mine=set/mix", "--measure", documented_example(here)) == 0
    said = " ".join(capsys.readouterr().out.split())
    assert all(f"{name} is left out: a test set of version 1" in said for name in ("si_sdr", "error_db", "edits"))
    scores = results.load("out/data/systems.nc")
    assert scores.stoi.shape == (3, 8) and scores.stoi.notnull().all() and "si_sdr" not in scores
    assert "version 1" in (here / "out/tables/systems.tex").read_text("utf-8")


def test_outputs_for_another_export_and_an_edited_set_are_refused(here, capsys):
    options = ["-p", "responses", "responses", "-p", "duration_s", "2", "-p", "seed", "1"]
    assert main(["bench", "export", "other", *options]) == 0
    assert rank("--system=stale=other/mix") == 1 and "made for another test set" in capsys.readouterr().err
    shutil.copy("other/mix/001_1mic.wav", "set/mix")
    assert rank() == 1 and "001_1mic.wav: was edited" in capsys.readouterr().err
    assert not (here / "out").exists()


def test_one_ranking_at_a_time_writes_to_a_folder(here, capsys, monkeypatch):
    monkeypatch.setattr(records, "LOCK_TIMEOUT_S", 0)
    with records.locked(here / "out"):
        assert rank() == 1 and "another run is writing to out" in capsys.readouterr().err
    assert not (here / "cache").exists()


def test_score_pairs_a_folder_by_name_and_goes_on_after_a_bad_file(here, capsys):
    shutil.copytree("set/mix", "got", ignore=lambda _, names: [name for name in names if "2mic" in name])
    shutil.copytree("set/ref", "got/clean", ignore=lambda _, names: [name for name in names if "2mic" in name])
    soundfile.write("got/002_1mic.flac", soundfile.read("got/002_1mic.wav")[0], 16000)
    (here / "got/002_1mic.wav").rename("got/=stray.wav")
    (here / "got/001_1mic.wav").write_text("no audio")
    (here / "got/003_1mic.wav").unlink()
    assert main(["score", "got", "--reference", "got/clean", "--csv", "scores.csv", "--jobs", "2"]) == 1
    assert capsys.readouterr().err.count("not scored") == 3
    table = pd.read_csv("scores.csv", index_col="file")
    assert list(table.index[table.error.notna()]) == ["001_1mic.wav", "'=stray.wav", "003_1mic.wav"]
    assert main(["score", "set/mix/002_1mic.wav", "--reference", "set/ref/002_1mic.wav", "--csv", "one.csv"]) == 0
    assert pd.read_csv("one.csv").stoi[0] == pytest.approx(table.stoi["002_1mic.flac"])
    assert main(["score", "got", "--csv", "got/002_1mic.flac"]) == 1 and "must end in .csv" in capsys.readouterr().err
