"""A command imports what it needs and no more, since imports are most of a short wait."""

import inspect
import subprocess
import sys

import numpy as np
import pytest
import soundfile

import revcomp
from revcomp import cli

SCRIPT = "import sys, revcomp.cli; assert not revcomp.cli.main(sys.argv[1:]); print(*sys.modules)"


def imported_by(*arguments):
    output = subprocess.check_output([sys.executable, "-c", SCRIPT, *arguments], encoding="utf-8", errors="replace")
    return set(output.splitlines()[-1].split())


def test_help_needs_no_numerics():
    modules = imported_by("--help")
    assert "cyclopts" in modules and not modules & {"numpy", "revcomp.algorithms"}


def test_enhance_needs_neither_plots_nor_tables_nor_most_of_scipy(tmp_path):
    soundfile.write(tmp_path / "in.wav", np.random.default_rng(0).uniform(-0.1, 0.1, 8000), 16000)
    modules = imported_by("enhance", tmp_path / "in.wav", "-o", tmp_path / "out.wav")
    heavy = {"scipy.signal", "scipy.stats", "scipy.optimize", "pandas", "matplotlib", "pyroomacoustics", "pydantic"}
    assert "numba" in modules and not modules & heavy


def test_the_command_has_the_librarys_default_without_importing_it():
    of_command, of_library = (inspect.signature(function).parameters for function in (cli.enhance, revcomp.enhance))
    assert of_command["max_suppression"].default == of_library["max_suppression_db"].default


def test_every_public_name_can_be_had_and_no_other():
    assert {"enhance", "score", "stft"} <= set(revcomp.__all__) <= set(dir(revcomp))
    assert all(getattr(revcomp, name) for name in revcomp.__all__)
    with pytest.raises(AttributeError, match="enhanse"):
        _ = revcomp.enhanse
