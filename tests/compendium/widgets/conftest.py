import shlex

import pytest

from revcomp.cli import app
from revcomp.compendium.reproduce import runner
from revcomp.compendium.sweep import points


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def planned():
    """Take a printed command through the real argument parser and the checks that precede a run."""

    def plan(command):
        program, verb, *words = shlex.split(command)
        assert program == "revcomp"
        _, bound, _ = app.parse_args([verb, *words], exit_on_error=False)
        given = bound.kwargs
        options = {"profile": given.get("profile"), "out": given["out"], "estimators": given.get("estimator", ())}
        if verb == "sweep":
            return points.plan(bound.args[0], given["parameter"], **options)
        [job] = runner.plan(bound.args, pairs=given.get("parameter", ()), **options)
        return job

    return plan
