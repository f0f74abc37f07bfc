import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import psutil
import pytest
import xarray as xr

from revcomp.cli import main
from revcomp.compendium.sweep import cluster, points, runner
from tests.toys import write_notebook

PARAMETERS = """
    t60: list[float] = [0.5]
    room_size_m: list[float] = [7.0, 5.0, 4.0]
    speech: str | None = None
    own_estimators: list[str] = []
"""
# Without `Run`, whose imports would double the time that these tests take.
EXPERIMENT = """
    import json, os, time
    from pathlib import Path

    assert t60 != [0.9], "too long"
    if trap := os.environ.get("TRAP"):
        Path(trap).touch()
        time.sleep(300)
    import xarray as xr

    script = Path(own_estimators[0].rpartition(":")[0])
    assert script.with_name("helper.py").exists() and os.environ["LOKY_MAX_CPU_COUNT"] == "1"
    value = t60[0] + float(Path(speech, "a", "level.wav").read_text("utf-8")) + float(Path("w.txt").read_text("utf-8"))
    attrs = {"format_version": 1, "profile": profile, "parameters": json.dumps({"t60": t60}), "inputs": "{}"}
    data = xr.Dataset({"value": ("t60", [value], {"units": "1"})}, {"t60": ("t60", t60, {"units": "s"})}, attrs)
    Path(out_dir, "data").mkdir(parents=True)
    data.to_netcdf(Path(out_dir, "data", "toy.nc"), engine="h5netcdf")
    print(speech)
"""
INPUTS = ["-p", "speech", "talk", "--estimator", "mine.py:psd,weights=w.txt"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    write_notebook(folder / "toy.ipynb", PARAMETERS, EXPERIMENT)
    (folder / "talk" / "a").mkdir(parents=True)
    (folder / "talk" / "a" / "level.wav").write_text("10")
    (folder / "mine.py").write_text("import helper\ndef psd(spectrum, model, weights): ...")
    (folder / "helper.py").write_text("")
    (folder / "w.txt").write_text("100")
    monkeypatch.chdir(folder)
    return folder


def values(project):
    return xr.load_dataset(project / "runs" / "quick" / "sweep.nc").squeeze("speech")


def pending(t60="0.3", **options):
    pairs = [("t60", t60), ("speech", "talk")]
    return len(points.plan("toy.ipynb", pairs, estimators=[INPUTS[-1]], out="runs/quick", **options).pending())


def listening(processes):
    return {c.laddr.ip for process in processes for c in process.net_connections() if c.status == psutil.CONN_LISTEN}


def test_a_local_sweep_records_failures_resumes_and_never_returns_stale_points(project, capfd, monkeypatch):
    addresses, real = set(), cluster.as_completed

    def watched(*args, **kwargs):
        addresses.update(listening([psutil.Process(), *psutil.Process().children()]))
        return real(*args, **kwargs)

    monkeypatch.setattr(cluster, "as_completed", watched)
    assert main(["sweep", "toy.ipynb", "-p", "t60", "0.9,0.3", *INPUTS, "--jobs", "1"]) == 1
    errors = capfd.readouterr().err.splitlines()
    assert errors[0] == "t60=0.9, speech=talk failed: cell 4 (In [3]): AssertionError: too long" and len(errors) == 2
    np.testing.assert_array_equal(values(project).value, [np.nan, 110.3])
    assert "too long" in values(project).sweep_error.sel(t60=0.9).item()
    assert "too long" in (project / "runs" / "quick" / "index.html").read_text("utf-8")
    assert addresses == {"127.0.0.1"}

    monkeypatch.setattr(cluster, "compute", pytest.fail)
    assert main(["sweep", "toy.ipynb", "-p", "t60", "0.3", *INPUTS]) == 0
    assert (pending("0.9,0.3,0.4"), pending(profile="paper")) == (2, 1)
    for name in ("talk/a/level.wav", "mine.py", "helper.py", "w.txt", "toy.ipynb"):
        text = (project / name).read_text("utf-8")
        (project / name).write_text(text.replace("too long", "edited") if name == "toy.ipynb" else text + "\n")
        assert pending() == 1, name
        (project / name).write_text(text)
    assert pending() == 0
    monkeypatch.setattr(points, "installation", lambda: {"revcomp's source": "edited"})
    assert pending() == 1


@pytest.mark.parametrize("edited", ["far.py", "deep/inner.py", "deep/taps.txt", "late.py", "for_cells.py"])
def test_an_edit_to_any_module_on_the_path_makes_a_new_point(project, tmp_path, monkeypatch, edited):
    files = {"far.py": "def f():\n    import deep.inner", "deep/inner.py": "'taps.txt'", "deep/taps.txt": "1"}
    for name, text in (files | {"late.py": "", "for_cells.py": ""}).items():
        (tmp_path / "lib" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "lib" / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path / "lib")
    (project / "helper.py").write_text("import far, importlib\nimportlib.import_module('late')")
    write_notebook(project / "toy.ipynb", PARAMETERS, "import for_cells")

    def point():
        return points.plan("toy.ipynb", [("seed", "1")], estimators=[INPUTS[-1]]).points[0].dataset

    before = point()
    assert point() == before
    (tmp_path / "lib" / edited).write_text("# edited")
    assert point() != before


def test_an_estimator_finds_its_subfolders_and_its_modules_on_a_worker(project, monkeypatch):
    files = {"taps/a.txt": "1", "more/b2.txt": "20", "given/c.txt": "300", "lib/far.py": "LEVEL = 4000"}
    for name, text in files.items():
        (project / name).parent.mkdir()
        (project / name).write_text(text)
    (project / "a=1 %41.py").write_text(
        "from pathlib import Path\nimport far\n"
        "def psd(spectrum, model, folder):\n"
        "    files = Path(__file__).parent / 'taps' / 'a.txt', Path(f'more/b{2}.txt'), Path(folder, 'c.txt')\n"
        "    return far.LEVEL + sum(int(file.read_text()) for file in files)"
    )
    monkeypatch.syspath_prepend(project / "lib")
    monkeypatch.setenv("PYTHONPATH", "lib", prepend=os.pathsep)
    cell = "import runpy; raise ValueError(runpy.run_path(own_estimators[0].split(':psd')[0])['psd'](0, 0, 'given'))"
    write_notebook(project / "toy.ipynb", PARAMETERS, cell)
    (error,) = runner.run(
        points.plan("toy.ipynb", [("seed", "1")], estimators=["a=1 %41.py:psd,folder=given"])
    ).values()
    assert error.endswith("ValueError: 4321")


def test_a_cluster_without_a_shared_disk_survives_the_death_of_a_worker(project, tmp_path):
    def start(name, *arguments, **variables):
        (tmp_path / name).mkdir()
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", str(tmp_path / "scheduler.json")]
        variables |= {"DASK_TEMPORARY_DIRECTORY": str(tmp_path / name)}
        process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path / name, env=os.environ | variables))
        stack.callback(process.kill)
        return process

    def wait_for(path):
        deadline = time.monotonic() + 200
        while not (path.exists() and (path.suffix != ".json" or path.stat().st_size)):
            assert time.monotonic() < deadline, f"{path.name} never appeared"
            time.sleep(0.1)

    with ThreadPoolExecutor() as pool, ExitStack() as stack:
        scheduler = start("scheduler", "scheduler", "--port", "0")
        worker = ["worker", "--nthreads", "1", "--no-nanny"]
        doomed = start("doomed", *worker, TRAP=str(tmp_path / "trapped"))
        wait_for(tmp_path / "scheduler.json")
        address = json.loads((tmp_path / "scheduler.json").read_text("utf-8"))["address"]
        status = pool.submit(main, ["sweep", "toy.ipynb", "-p", "t60", "0.3,0.4", *INPUTS, "--scheduler", address])
        wait_for(tmp_path / "trapped")
        survivor = start("survivor", *worker)  # joins late, so the inputs must follow it
        assert listening([psutil.Process(scheduler.pid), psutil.Process(doomed.pid)]) == {"127.0.0.1"}
        doomed.kill()
        assert status.result(timeout=300) == 0
        assert survivor.poll() is None

    np.testing.assert_array_equal(values(project).value, [110.3, 110.4])
    printed = [path.read_text("utf-8") for path in project.glob("runs/quick/points/*.ipynb")]
    assert len(printed) == 2 and all("survivor" in text and "project" not in text for text in printed)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "at least one -p"),
        ("-p T60 0.3,0.5", "did you mean 't60'"),
        ("-p t60 0.3,0.02", "parameter t60"),
        ("-p room_size_m 7,5,4", "room_size_m: list should have at least 3 items"),
        ("-p speech talk,nowhere", "no file or folder nowhere"),
        ("-p profile quick,paper --profile quick", "twice"),
        ("-p seed 1 --jobs 2 --scheduler tcp://127.0.0.1:1", "cannot be combined"),
    ],
)
def test_mistakes_are_found_before_anything_runs(project, capsys, arguments, message):
    assert main(["sweep", "toy.ipynb", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert not (project / "runs").exists()


def test_a_users_own_page_is_not_replaced(project, capsys):
    (project / "sweep.html").write_text("mine")
    assert main(["sweep", "toy.ipynb", "-p", "seed", "1", "--out", "."]) == 1
    assert "would overwrite" in capsys.readouterr().err


def test_profiles_and_seeds_can_be_swept(project):
    planned = points.plan("toy.ipynb", [("profile", "quick,paper"), ("seed", "1,2")])
    assert [point.values for point in planned.points][1:3] == [
        {"profile": "quick", "seed": 2},
        {"profile": "paper", "seed": 1},
    ]
    assert len({point.dataset for point in planned.points}) == 4


def test_an_absent_scheduler_is_one_message(project, capsys, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert main(["sweep", "toy.ipynb", "-p", "seed", "1", "--scheduler", address]) == 1
    assert "no Dask scheduler answers" in capsys.readouterr().err
