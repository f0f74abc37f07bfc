import sys

import numpy as np
import pytest

from revcomp.compendium.costs import call_cost, command_cost

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="memory is measured on Linux only")


@on_linux
def test_a_call_is_charged_its_own_peak_and_no_earlier_one():
    for megabytes in (200, 20, 20):
        cost = call_cost(lambda size=megabytes: np.ones(size * 10**6, np.uint8).sum())
        assert cost["peak_mb"] == pytest.approx(megabytes, abs=5)


@on_linux
def test_a_command_is_not_charged_its_callers_memory(tmp_path):
    ballast = np.ones(300 * 10**6, np.uint8)
    assert 10 < command_cost("--help", tmp_path)["peak_mb"] < ballast.nbytes / 1e6


def test_a_command_that_fails_has_no_cost(tmp_path):
    with pytest.raises(ValueError, match="revcomp nonsense failed"):
        command_cost("nonsense", tmp_path)
