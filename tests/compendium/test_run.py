import json
import re
from types import SimpleNamespace

import matplotlib
import numpy as np
import pandas as pd
import pytest
import soundfile
import xarray as xr
from matplotlib.figure import Figure

from revcomp.compendium import results
from revcomp.compendium.batch import records
from revcomp.compendium.display.report import write_report
from revcomp.compendium.run import Run, seeded_rng
from revcomp.compendium.setup import OrProfile, Setup
from revcomp.lab import resources

LINK = r'(?:href="(?!https://doi.org/)|src=")([^"#]+)'
HOSTILE = "=<script>$a_b$ 5% & \\x</script>"


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")

    def start(name="01_toy", **values):
        return Run(name, Setup(**{"profile": "quick", "seed": 0} | values))

    with matplotlib.rc_context():
        yield start


def dataset():
    return xr.Dataset({"gain": ("bin", np.arange(2000) * 1j, {"units": "1"})}, attrs={"aligned": True})


def claim(name, verdict="reproduced"):
    fields = {"id": name, "paper": "braun2018", "statement": HOSTILE, "verdict": verdict, "rule": "above 0"}
    return SimpleNamespace(as_dict=lambda: {**fields, "value": np.nan, "interval": [0.0, np.inf], "unit": "dB"})


def test_a_dataset_records_its_provenance_and_no_path(start, tmp_path):
    (tmp_path / "ring.csv").write_text("0,0\n0,0.1")
    saved = []
    for folder in "ab":
        run = start(array="ring.csv", out_dir=folder, seed=2**50, jobs=ord(folder), t60=OrProfile(None, [0.2], [0.6]))
        assert run.save(dataset()).gain.equals(dataset().gain)
        saved.append(run.dir / "data" / "01_toy.nc")
    assert saved[0].read_bytes() == saved[1].read_bytes()
    attrs = xr.load_dataset(saved[0]).attrs
    assert json.loads(attrs["parameters"]) == {"profile": "quick", "seed": 2**50, "t60": [0.2], "array": "ring.csv"}
    assert list(json.loads(attrs["inputs"])) == ["array: ring.csv"]
    assert (attrs["format_version"], attrs["seed"]) == (1, 2**50)
    assert str(tmp_path) not in str(attrs)


def test_a_table_passes_its_label_and_bold_cells_on(start):
    run = start()
    run.table(pd.DataFrame({"x": [1.0, 2.0]}), "leaderboard", "Two.", label="tab:mine", bold=[(1, "x")])
    run.finish()
    latex = (run.dir / "tables" / "leaderboard.tex").read_text("utf-8")
    assert r"\label{tab:mine}" in latex and r"\bfseries 2.00" in latex and r"\bfseries 1.00" not in latex
    assert re.search(r"row1_col0 {\s+font-weight: bold", write_report(run.dir).read_text("utf-8"))


def test_a_run_is_unfinished_until_its_last_line(start):
    run = start()
    run.save(dataset())
    run.claims([claim("a")])
    assert records.read_record(run.dir, run.name).error == records.UNFINISHED
    assert json.loads((run.dir / "claims.json").read_text("utf-8")) == []
    run.finish()
    assert records.read_record(run.dir, run.name).error is None
    assert len(json.loads((run.dir / "claims.json").read_text("utf-8"))) == 1


def test_an_edited_value_is_flagged_in_banner_figure_and_record(start, capsys):
    committed = {"profile": "paper", "jobs": 1, "rsnr_db": 15, "vary_choices": OrProfile(None, False, True)}
    run = start("04_wiener_filter", **committed)
    assert run.changed == {} and run.has_papers_conditions and "Changed" not in capsys.readouterr().out
    assert start("04_wiener_filter", **committed, seed=1).has_papers_conditions
    assert not start("04_wiener_filter", **committed | {"profile": "quick"}).has_papers_conditions

    run = start("04_wiener_filter", **committed | {"rsnr_db": 5})
    run.figure(Figure((2, 1)), "plot")
    assert "Changed parameters: rsnr_db = 5" in capsys.readouterr().out
    assert b"changed parameters" in (run.dir / "figures" / "plot.pdf").read_bytes()
    assert records.read_record(run.dir, run.name).changed == {"rsnr_db": 5}
    assert not run.has_papers_conditions


def test_run_takes_only_a_setup():
    with pytest.raises(ValueError, match="Run takes a Setup.*got dict"):
        Run("11_explore", globals())


def test_numbers_need_units_and_other_formats_are_refused(start, tmp_path):
    with pytest.raises(ValueError, match="units.*bin"):
        start().save(dataset().assign_coords(bin=range(2000)))
    assert not list(tmp_path.rglob("*.nc"))
    results.save(dataset().assign_attrs(format_version=2), tmp_path / "later.nc")
    with pytest.raises(ValueError, match="later.nc: has format version 2"):
        results.load(tmp_path / "later.nc")


def test_random_numbers_follow_from_the_seed_and_the_keys(start):
    run = start()
    first = run.rng("noise", 1).random()
    assert run.rng("noise", np.float64(1)).random() == start("02_other").rng("noise", 1).random() == first
    assert first not in (run.rng("noise", 2).random(), start(seed=1).rng("noise", 1).random())


def test_the_random_numbers_of_published_datasets_stay_the_same():
    assert seeded_rng(0, "noise", 1).integers(10**9) == 406902223


def test_the_default_folder_lies_beside_a_checkouts_notebooks(tmp_path, monkeypatch):
    (tmp_path / "notebooks").mkdir()
    monkeypatch.setattr(resources, "folder", lambda _: tmp_path / "notebooks")
    monkeypatch.chdir(tmp_path / "notebooks")
    assert records.output_folder(None, "paper") == tmp_path / "runs" / "paper"
    with pytest.raises(ValueError, match="source notebooks"):
        records.output_folder("..", "paper")


@pytest.mark.parametrize("profile", ["quick", "paper"])
def test_tables_keep_text_as_text_and_mark_previews(start, profile):
    run = start(profile=profile)
    run.table(pd.DataFrame({"error β": [-1.5]}, pd.Index([HOSTILE], name="estimator")), "scores")
    row = pd.read_csv(run.dir / "tables" / "scores.csv").iloc[0]
    latex = (run.dir / "tables" / "scores.tex").read_text("utf-8")
    assert (row["estimator"], row["error β"]) == (f"'{HOSTILE}", -1.5)
    assert r"=$<$script$>$\$a\_b\$ 5\% \& \textbackslash{}x$<$/script$>$ & $-$1.50 \\" in latex
    assert r"error $\beta$" in latex
    assert ("preview" in row["profile"]) == ("Preview" in latex) == (profile == "quick")


def test_a_column_figure_keeps_its_width(start):
    run, figure = start(), Figure((3.5, 2))
    figure.subplots().plot([0, 1])
    run.figure(figure, "column", exact_width=True)
    pdf = (run.dir / "figures" / "column.pdf").read_bytes()
    assert re.search(rb"MediaBox \[ 0 0 252 ", pdf)
    assert b"preview" in pdf


@pytest.mark.parametrize(("profile", "column"), [("paper", False), ("quick", True)])
def test_a_figure_for_a_paper_has_the_fonts_that_publishers_ask_for(start, profile, column):
    run, figure = start(profile=profile), Figure((3.5, 2))
    figure.suptitle("A title")
    run.figure(figure, "fonts", exact_width=column)
    pdf = (run.dir / "figures" / "fonts.pdf").read_bytes()
    assert b"/CIDFontType2" in pdf and b"/Type3" not in pdf


def test_players_have_one_loudness_at_any_level_and_rate(start):
    run = start()
    for level, rate in [(1e-4, 16000), (3e4, 44100)]:
        run.audio(level * np.sin(2 * np.pi * 440 * np.arange(rate) / rate), rate, f"../{level}")
    levels = [soundfile.read(file)[0].std() for file in (run.dir / "audio").iterdir()]
    assert levels == pytest.approx([0.05, 0.05], rel=0.1)


def test_a_rerun_replaces_its_own_claims_only(start):
    for name, claims in [("01_toy", "ab"), ("02_toy", "c"), ("01_toy", "a")]:
        run = start(name)
        run.claims([claim(each, "inconclusive" if claims == "a" else "reproduced") for each in claims])
        run.finish()
    claims = json.loads((run.dir / "claims.json").read_text("utf-8"), parse_constant=pytest.fail)
    assert [(each["id"], each["verdict"]) for each in claims] == [("a", "inconclusive"), ("c", "reproduced")]


def test_a_run_cannot_write_once_a_later_one_has_begun_or_while_the_folder_is_locked(start, monkeypatch):
    monkeypatch.setattr(records, "LOCK_TIMEOUT_S", 0)
    earlier, later, other = start(), start(seed=1), start("02_other")
    with pytest.raises(ValueError, match="taken over"):
        earlier.save(dataset())
    with records.locked(later.dir):
        for write in (start, lambda: later.save(dataset())):
            with pytest.raises(ValueError, match="another run is writing"):
                write()
    assert not list(later.dir.rglob("*.nc"))
    assert (later.save(dataset()).seed, other.save(dataset()).seed) == (1, 0)


def reported(run):
    """The folder as `reproduce` leaves it."""
    run.save(dataset())
    run.figure(Figure((2, 1)), "plot")
    run.finish()
    record = records.read_record(run.dir, run.name)
    for suffix in ("ipynb", "html"):
        records.write_text(record.new_file(run.dir, f"notebooks/{run.name}.{suffix}"), "page")
    record.write(run.dir)
    write_report(run.dir)
    return run.dir


def test_run_all_in_the_panels_notebook_leaves_a_report_whole(start):
    folder = reported(start("11_explore"))
    before = {file: file.read_bytes() for file in folder.rglob("*.*")}
    start("11_explore", seed=1).save(dataset())
    assert {file: file.read_bytes() for file in folder.rglob("*.*")} == before


def test_run_all_leaves_no_dead_link_and_never_displaces_what_reproduce_made(start):
    folder = reported(start())
    whole = start(seed=1)
    whole.save(dataset())
    whole.finish()
    for _ in range(2):
        start(seed=2).figure(Figure((2, 1)), "piece")
        assert records.read_record(folder, "01_toy").error
    assert sorted(results.load(file).seed for file in folder.rglob("*.nc")) == [0, 1]
    links = re.findall(LINK, (folder / "index.html").read_text("utf-8"))
    assert all((folder / link).is_file() for link in links)


def test_the_report_is_offline_ordered_and_escaped(start):
    run = start()
    run.save(dataset())
    run.claims([claim("a")])
    run.figure(Figure((2, 1)), HOSTILE, HOSTILE)
    run.table(pd.DataFrame({HOSTILE: [HOSTILE]}), "leaderboard", HOSTILE)
    run.audio(np.zeros(4000), 16000, HOSTILE)
    run.finish()
    page = write_report(run.dir).read_text("utf-8")
    assert re.findall(r'<h2 id="(\w+)"', page) == ["figures", "leaderboard", "listening", "verdicts", "provenance"]
    assert "<script" not in page
    links = set(re.findall(LINK, page))
    assert len(links) == 7
    assert all((run.dir / link).is_file() for link in links)
