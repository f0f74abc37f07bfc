"""Distributions, the lock, and the script that publishes a run."""

import json
import re
import shutil
import tarfile
import tomllib
import zipfile
from pathlib import Path

import nbformat
import pytest
import xarray as xr
import yaml
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import revcomp
from revcomp.compendium import results
from revcomp.compendium.batch import records, versions
from scripts import publish
from tests.toys import write_notebook

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def test_a_wheel_built_from_the_sdist_carries_all_that_the_notebooks_need(tmp_path):
    (sdist,) = SdistBuilder(str(ROOT)).build(directory=str(tmp_path))
    shutil.unpack_archive(
        sdist, tmp_path / "unpacked", **({"filter": "data"} if hasattr(tarfile, "data_filter") else {})
    )
    (source,) = (tmp_path / "unpacked").iterdir()
    (wheel,) = WheelBuilder(str(source)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        names = {name.removeprefix("revcomp/") for name in archive.namelist()}
        cells = [c for n in archive.namelist() if n.endswith(".ipynb") for c in json.loads(archive.read(n))["cells"]]
    shipped = [*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("data/speech/*"), ROOT / "data" / "registry.txt"]
    shipped += [*ROOT.glob("notebooks/claims/*.*"), ROOT / "data" / "results" / "claims.json"]
    assert {f"_bundled/{path.relative_to(ROOT).as_posix()}" for path in shipped} <= names
    assert {"compendium/display/revcomp.mplstyle", "compendium/display/templates/style.css"} <= names
    assert {"enhancement/offline/learnt.npz", "enhancement/live/learnt.npz"} <= names
    assert not any(name.endswith((".nc", ".png", ".pyc")) for name in names)
    assert Path(wheel).name.startswith(f"revcomp-{revcomp.__version__}-")
    assert cells and not any(cell.get("outputs") for cell in cells)


def required(lines, platform):
    return [one for one in map(Requirement, lines) if not one.marker or one.marker.evaluate(platform)]


def test_the_lock_pins_every_dependency_and_names_no_place():
    lines = [
        line
        for line in (ROOT / "requirements.lock").read_text(encoding="utf-8").splitlines()
        if not line.startswith("#")
    ]
    assert all(re.fullmatch(r"[\w.-]+==[\w.]+( ;.*)?", line) for line in lines)
    for system, machine in [("linux", "x86_64"), ("darwin", "arm64"), ("darwin", "x86_64"), ("win32", "AMD64")]:
        platform = {"sys_platform": system, "platform_machine": machine}
        locked = {canonicalize_name(pin.name): str(pin.specifier)[2:] for pin in required(lines, platform)}
        for wanted in required(PROJECT["dependencies"] + PROJECT["optional-dependencies"]["test"], platform):
            assert locked[canonicalize_name(wanted.name)] in wanted.specifier
        assert locked["numba"].startswith("0.62.") == ((system, machine) == ("darwin", "x86_64"))


def test_every_dependency_has_a_lower_bound():
    extras = [line for lines in PROJECT["optional-dependencies"].values() for line in lines]
    general = [wanted for wanted in map(Requirement, PROJECT["dependencies"] + extras) if not wanted.marker]
    assert not [wanted for wanted in general if not {">=", "=="} & {bound.operator for bound in wanted.specifier}]


def test_the_conda_environment_has_the_same_bounds():
    renamed = {"dask-core": "dask", "matplotlib-base": "matplotlib", "pysoundfile": "soundfile"}
    *lines, _ = yaml.safe_load((ROOT / "environment.yml").read_bytes())["dependencies"]
    listed = [Requirement(line) for line in lines if not line.startswith(("python=", "pip"))]
    conda = {canonicalize_name(renamed.get(one.name, one.name)): one.specifier for one in listed}
    wanted = {one.name: one.specifier for one in map(Requirement, PROJECT["dependencies"]) if not one.marker}
    from_pip = {"math-core", "nara-wpe", "pystoi"}
    assert conda == {name: bounds for name, bounds in wanted.items() if name not in from_pip}


def test_the_citation_names_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_bytes())["version"] == revcomp.__version__


def test_a_dataset_records_a_hash_that_follows_the_source(monkeypatch):
    def recorded():
        versions.digest_of.cache_clear()
        return scores().attrs["source_sha256"]

    with monkeypatch.context() as patch:
        edited_files = versions._files() | {"algorithms/wiener.py": b"edited"}
        patch.setattr(versions, "_files", lambda: edited_files)
        edited = recorded()
    assert edited != recorded() and re.fullmatch("[0-9a-f]{64}", edited)


def scores(error=1.0, seconds=1.0):
    variables = {"error": ((), error, {"units": "dB"}), "seconds": ((), seconds, {"units": "s", "timing": 1})}
    return xr.Dataset(variables, attrs=results.provenance("01_toy", {"profile": "paper", "seed": 0}, {}))


@pytest.fixture
def finished(tmp_path):
    """A checkout with one notebook, and a folder in which that notebook has run."""
    root, folder = tmp_path / "checkout", tmp_path / "run"
    notebook = nbformat.read(write_notebook(root / "notebooks" / "01_toy.ipynb", "", "print(run.dir)"), 4)
    notebook.cells[1].metadata["jupyter"] = {"source_hidden": True}
    nbformat.write(notebook, root / "notebooks" / "01_toy.ipynb")
    notebook.cells[2].metadata["papermill"] = {"duration": 1.5}
    notebook.cells[2].outputs = [
        nbformat.v4.new_output("stream", name="stdout", text=f"{folder}/data"),
        nbformat.v4.new_output("stream", name="stderr", text="/usr/lib/module.py: a warning"),
    ]
    notebook.cells.insert(2, nbformat.v4.new_code_cell("out_dir = '/tmp'", metadata={"tags": ["injected-parameters"]}))
    claim = {"id": "a", "paper": "braun2018", "statement": "It works.", "verdict": "reproduced"}
    record = records.Record("01_toy", "paper", provenance=scores().attrs, claims=[claim])
    records.write_text(record.new_file(folder, "notebooks/01_toy.ipynb"), nbformat.writes(notebook))
    results.save(scores(), record.new_file(folder, "data/01_toy.nc"))
    record.write(folder)
    return root, folder, record


def test_publishing_strips_the_machine_and_checking_ignores_timings(finished):
    root, folder, record = finished
    publish.publish(folder, publish.publishable(folder, []), root)
    text = (root / "notebooks" / "01_toy.ipynb").read_text(encoding="utf-8")
    assert "runs/paper/data" in text and not re.search("/tmp|/usr|duration|injected", text)
    assert '"source_hidden": true' in text
    for dataset, agrees in [
        (scores(seconds=2.0), True),
        (scores().assign_attrs(source_sha256="0" * 64), True),
        (scores(error=1.0001), True),  # as on another processor
        (scores(error=1.001), False),
        (scores(error=float("nan")), False),
    ]:
        results.save(dataset, folder / "data" / "01_toy.nc")
        assert publish.check(folder, [record], root) == agrees


def test_publishing_replaces_a_notebooks_own_claims_only(finished):
    root, folder, record = finished
    stored = [record.claims[0] | {"id": name, "statement": name, "notebook": name} for name in ("02_other", "01_toy")]
    records.write_text(root / "data/results/claims.json", json.dumps(stored))
    publish.publish(folder, [record], root)
    assert [claim["id"] for claim in json.loads((root / "data/results/claims.json").read_bytes())] == ["a", "02_other"]
    assert re.search(r"It works.*\n.*02_other", (root / "docs/claims.md").read_text("utf-8"))


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("profile", "quick", "quick profile"),
        ("changed", {"seed": 1}, "changed parameters: seed"),
        ("error", "x", "finish"),
    ],
)
def test_only_a_plain_paper_run_is_published(finished, field, value, cause):
    _, folder, record = finished
    setattr(record, field, value)
    record.write(folder)
    with pytest.raises(ValueError, match=cause):
        publish.publishable(folder, [])


def test_publishing_never_undoes_an_edit(finished):
    root, folder, record = finished
    edited = write_notebook(root / "notebooks" / "01_toy.ipynb", "", "print('edited')")
    with pytest.raises(ValueError, match="has changed since the run"):
        publish.publish(folder, [record], root)
    assert "edited" in edited.read_text(encoding="utf-8") and not (root / "data").exists()
