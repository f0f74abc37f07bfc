import json
import os
import shutil
import signal
import subprocess
import sys
import time
from itertools import count

import matplotlib
import nbformat
import papermill
import psutil
import pytest
import xarray as xr

from revcomp.cli import main
from revcomp.compendium.batch import records
from revcomp.compendium.reproduce import execution, runner
from revcomp.compendium.run import Run
from revcomp.compendium.setup import Setup
from revcomp.lab import resources
from tests.toys import write_notebook

PARAMETERS = """
    t60: list[float] | None = None
    room_size_m: list[float] = [7.0, 5.0, 4.0]
    noisy: bool = True
    estimators: list[str] | None = None
    array: str | None = None
    speech: str | None = None
    noise_file: str | None = None
    compare: list[str] | None = None
    reference: int = 0
    window_ms: float = 32
    hop_ms: float | None = None
    own_estimators: list[str] = []
"""
EXPERIMENT = """
    from types import SimpleNamespace

    import pandas as pd
    import xarray as xr

    from revcomp.compendium.run import Run
    from revcomp.compendium.setup import Setup
    from revcomp.lab.noise import pink_noise

    setup = Setup(
        profile=profile, seed=seed, out_dir=out_dir, t60=t60, room_size_m=room_size_m, noisy=noisy, compare=compare,
        estimators=estimators, array=array, speech=speech, noise_file=noise_file, window_ms=window_ms, hop_ms=hop_ms,
        own_estimators=own_estimators, reference=reference,
    )
    run = Run("10_your_own", setup)
    noise = run.cached(pink_noise)

    def draw(trial):
        return noise((1, 64), 16000, run.rng(trial))[0, 0]

    drawn = run.map(draw, [(0,), (1,), (2,)])
    assert drawn == run.map(draw, [(0,)]) + [draw(1), draw(2)]
    run.save(xr.Dataset({"drawn": ("trial", drawn, {"units": "1"})}))
    run.table(pd.DataFrame({"estimator": ["[red]mine"], "error": [1.5]}), "leaderboard")
    run.note("computed <b>text</b>")
    claim = dict(id="a", paper="braun2018", statement="It works.", verdict="reproduced", rule="above 0")
    run.claims([SimpleNamespace(as_dict=lambda: claim)])
"""


@pytest.fixture
def shelf(tmp_path, monkeypatch):
    """Toy notebooks in place of the real ones, and a working folder that holds an estimator."""
    folder, real = tmp_path / "source" / "notebooks", resources.folder
    monkeypatch.setattr(resources, "folder", lambda name: folder if name == "notebooks" else real(name))
    monkeypatch.chdir(tmp_path)
    shutil.copytree(real("notebooks") / "claims", folder / "claims")
    write_notebook(folder / "01_broken.ipynb", "", "pass", "raise KeyError('lost')")
    write_notebook(folder / "10_your_own.ipynb", PARAMETERS, EXPERIMENT, has_leaderboard=True)
    (tmp_path / "mine.py").write_text("def psd(spectrum, model, gain=1):\n    return abs(spectrum[0]) ** 2")
    return folder


def test_a_failure_is_named_while_the_rest_go_on_and_stale_outputs_step_aside(shelf, tmp_path, capfd):
    out = tmp_path / "runs" / "quick"
    assert main(["reproduce", "1", "--estimator", "mine.py:psd,gain=2", "-p", "noisy", "false", "--jobs", "2"]) == 1
    printed, errors = capfd.readouterr()
    assert errors.strip().splitlines() == [
        "01_broken failed in cell 5 (In [4]): KeyError: 'lost'",
        "  The traceback is in runs/quick/notebooks/01_broken.html",
    ]
    assert all(text in printed for text in ("1 reproduced", "Leaderboard", "[red]mine", "index.html"))
    given = json.loads(xr.load_dataset(out / "data" / "10_your_own.nc").attrs["parameters"])
    assert (given["noisy"], given["own_estimators"]) == (False, ["mine.py:psd,gain=2"])
    assert len(list(out.glob("cache/*/*"))) == 3  # so the kernel and its workers agree on the keys
    executed = (out / "notebooks" / "10_your_own.ipynb").read_text("utf-8")
    assert not any(residue in executed for residue in ("progress", "papermill", "stderr", "widget"))
    page = (out / "notebooks" / "10_your_own.html").read_text("utf-8")
    assert "<math" in page and "computed &lt;b&gt;" in page and "<script" not in page
    assert [claim["id"] for claim in json.loads((out / "claims.json").read_text("utf-8"))] == ["a"]

    write_notebook(shelf / "10_your_own.ipynb", "", "import os; os._exit(1)")
    assert main(["reproduce", "your_own"]) == 1
    assert "cell 4 (In [3]): the kernel died" in capfd.readouterr().err
    assert json.loads((out / "claims.json").read_text("utf-8")) == []
    assert [path.parent for path in out.rglob("*.nc")] == [out / "previous" / "10_your_own" / "data"]
    assert "did not finish" in (out / "index.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-p T60 0.5", "did you mean 't60'"),
        ("1 -p t60 0.5", "no parameter 't60' in 01_broken"),
        ("-p noisy perhaps", "noisy: input should be a valid boolean"),
        ("-p t60 -1", "t60: input should be greater than 0"),
        ("-p reference 8", "numbered 0 to 7"),
        ("-p t60 0.02", "parameter t60"),
        ("-p seed 1 -p seed 2", "twice"),
        ("-p array nowhere.csv", "no file or folder nowhere.csv"),
        ("-p array mine.py", "mine.py"),
        ("-p estimators psd_ls,lcvm", "did you mean 'lcmv'"),
        ("-p estimators oracle_coherance", "did you mean 'oracle_coherence'"),
        ("-p compare psdls", "did you mean 'psd_ls'"),
        ("-p speech source", "holds no audio files"),
        ("-p noise_file mine.py", "not readable as audio"),
        ("-p hop_ms 30", "at most half of window_ms"),
        ("-p out_dir x", "--out"),
        ("--estimator mine.py:other", "has no function other"),
        ("--estimator mine.py:psd --estimator mine.py:psd", "both called psd"),
        ("--out source", "source notebooks"),
        ("--out mine.py", "is a file"),
        ("--jobs 0", "at least 1"),
        ("your_onw", "did you mean '10_your_own'"),
    ],
)
def test_mistakes_are_found_before_anything_runs(shelf, tmp_path, capsys, arguments, message):
    assert main(["reproduce", *arguments.split()]) == 1
    printed, errors = capsys.readouterr()
    assert message in errors and len(errors.splitlines()) == 1
    assert not printed and not (tmp_path / "runs").exists()


@pytest.mark.parametrize("name", ["index.html", "claims.json", "notebooks/10_your_own.ipynb", "records/a.json"])
def test_a_users_own_file_in_the_output_folder_is_not_replaced(shelf, tmp_path, capsys, name):
    mine = tmp_path / "site" / name
    mine.parent.mkdir(parents=True)
    mine.write_text('{"mine": 1}')
    assert main(["reproduce", "10", "--out", "site"]) == 1
    assert str(mine) in capsys.readouterr().err
    assert [path for path in (tmp_path / "site").rglob("*") if path.is_file()] == [mine]
    assert mine.read_text("utf-8") == '{"mine": 1}'


def test_the_working_folder_is_on_the_kernels_path_if_pythonpath_names_it(shelf, tmp_path, monkeypatch):
    (tmp_path / "beside.py").write_text("")
    write_notebook(shelf / "01_broken.ipynb", "", "import beside")
    monkeypatch.setenv("PYTHONPATH", ".", prepend=os.pathsep)
    assert main(["reproduce", "1"]) == 0


def test_a_parameter_goes_to_the_notebooks_that_declare_it(shelf, tmp_path):
    (tmp_path / "pair.csv").write_text("0 0\n0 0.1\n")
    jobs = runner.plan(pairs=[("array", "pair.csv"), ("profile", "paper")])
    assert [job.values for job in jobs] == [
        {"profile": "paper"},
        {"profile": "paper", "array": str(tmp_path / "pair.csv")},
    ]
    assert jobs[0].folder == tmp_path / "runs" / "paper"


def test_the_last_whole_result_survives_a_kill_at_any_moment_and_another_after_it(shelf, tmp_path, monkeypatch):
    def execute(text, values, *, environment, **_):
        with monkeypatch.context() as kernel, matplotlib.rc_context():
            for name, value in environment.items():
                kernel.setenv(name, value)
            run = Run("10_your_own", Setup(**values))
            run.save(xr.Dataset())
            run._write("tables/seed.txt", str(run.seed).encode())
        return nbformat.v4.new_notebook(), None

    def reproduce(folder, seed):
        """Run, and return copies of the folder as a kill would have left it before each change."""
        copies = []

        def after_a_copy(change):
            def changed(path, *args, **kwargs):
                if ".partial" not in str(path) or change.__name__ == "replace":
                    copies.append(shutil.copytree(folder, tmp_path / f"killed{next(numbers)}"))
                return change(path, *args, **kwargs)

            return changed

        with monkeypatch.context() as patch:
            for name in ("replace", "unlink"):
                patch.setattr(os, name, after_a_copy(getattr(os, name)))
            assert main(["reproduce", "10", "--out", str(folder), "-p", "seed", str(seed)]) == 0
        return copies

    def whole_seed(folder):
        finished = records.read_record(folder, "10_your_own").error is None
        place = folder if finished else folder / "previous" / "10_your_own"
        assert (place / "notebooks" / "10_your_own.html").exists()
        seed = xr.load_dataset(place / "data" / "10_your_own.nc").seed
        assert int((place / "tables" / "seed.txt").read_text("utf-8")) == seed
        return seed

    numbers = count()
    monkeypatch.setattr(execution, "execute", execute)
    reproduce(tmp_path / "out", 1)
    killed = reproduce(tmp_path / "out", 2)
    seeds = [whole_seed(folder) for folder in killed]
    assert seeds == sorted(seeds) and set(seeds) == {1, 2}
    for folder, seed in zip(killed, seeds, strict=True):
        runner.plan(["10"], out=folder)  # none of the pieces is taken for a file of the user's
        for _ in range(2):
            records.begin(folder, "10_your_own", "quick")
            assert whole_seed(folder) == seed


def test_a_folder_is_refused_while_a_run_lives_and_free_once_that_is_killed(shelf, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(records, "LOCK_TIMEOUT_S", 0)
    write_notebook(tmp_path / "slow.ipynb", "", "import time; open('started', 'w').close(); time.sleep(120)")
    command = [sys.executable, "-c", "import revcomp.cli; revcomp.cli.main()", "reproduce", "slow.ipynb"]
    with subprocess.Popen(command) as process:
        try:
            while not (tmp_path / "started").exists() and process.poll() is None:
                time.sleep(0.1)
            for other in (["reproduce", "10"], ["sweep", "10", "-p", "seed", "1"]):
                assert main(other) == 1
                assert "another run is writing" in capsys.readouterr().err
        finally:
            for each in [process, *psutil.Process(process.pid).children(recursive=True)]:
                each.kill()
    with records.locked(out := tmp_path / "runs" / "quick"):
        assert [(record.name, bool(record.error)) for record in records.read_records(out)] == [("slow", True)]
    assert "did not finish" in (out / "index.html").read_text("utf-8")


def test_quick_notebooks_run_side_by_side_with_a_core_each(tmp_path, monkeypatch):
    """Each of the two ends only once it has seen that the other has begun."""
    meet = """
        import os, time
        print(os.environ["LOKY_MAX_CPU_COUNT"], file=open("{}", "w"), flush=True)
        assert any(time.sleep(0.1) or os.path.exists("{}") for _ in range(600))
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(runner, "cpu_count", lambda: 2)
    for own, other in ("ab", "ba"):
        write_notebook(tmp_path / f"{own}.ipynb", "", meet.format(own, other))
    assert main(["reproduce", "a.ipynb", "b.ipynb"]) == 0
    assert [int((tmp_path / name).read_bytes()) for name in "ab"] == [1, 1]


@pytest.mark.parametrize(
    ("options", "cores"), [("--profile paper", 4), ("--jobs 1", 1), ("--profile paper --jobs 3", 3)]
)
def test_other_runs_take_turns_with_all_their_cores(shelf, monkeypatch, options, cores):
    def execute(text, values, *, environment, **_):
        seen.append((json.loads(environment["REVCOMP_RUN"])[1][:2], int(environment["LOKY_MAX_CPU_COUNT"])))
        return nbformat.v4.new_notebook(), None

    seen = []
    monkeypatch.setattr(execution, "execute", execute)
    monkeypatch.setattr(runner, "cpu_count", lambda: 4)
    assert main(["reproduce", *options.split()]) == 0
    assert seen == [("01", cores), ("10", cores)]


def test_plain_papermill_stops_at_a_misspelt_parameter(tmp_path):
    cells = """
        from revcomp.compendium.run import Run
        from revcomp.compendium.setup import Setup

        constant = 3
        Run("toy", Setup(profile=profile, seed=seed, out_dir=out_dir, n_mics=n_mics))
    """
    write_notebook(tmp_path / "toy.ipynb", "n_mics: int = 8", cells)

    def run(**parameters):
        papermill.execute_notebook(
            tmp_path / "toy.ipynb", None, parameters, kernel_name="python3", language="python", cwd=tmp_path
        )

    with pytest.raises(papermill.PapermillExecutionError, match="no parameter 'n_mic' in toy.*did you mean 'n_mics'"):
        run(seed=1, n_mic=4)
    assert not (tmp_path / "runs").exists()
    run(seed=1, n_mics=4)


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_ends_the_kernel_with_one_line(tmp_path):
    cell = "import os, time; print(os.getpid(), file=open('p', 'w')); os.rename('p', 'pid'); time.sleep(120)"
    write_notebook(tmp_path / "slow.ipynb", "", cell)
    # A background job inherits an ignored SIGINT, unlike a command in a terminal.
    start = "import signal, revcomp.cli; signal.signal(2, signal.default_int_handler); exit(revcomp.cli.main())"
    command = [sys.executable, "-c", start, "reproduce", "slow.ipynb"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while not (tmp_path / "pid").exists() and process.poll() is None:
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=100)[1] == "revcomp: interrupted\n"
    assert process.returncode == 130
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text("utf-8")))
