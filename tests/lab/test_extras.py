import pytest

from revcomp.compendium.batch import versions
from revcomp.lab.extras import Extra


@pytest.mark.parametrize("error", ["ImportError", "OSError", "ValueError", "AttributeError"])
def test_an_extra_that_fails_on_import_is_named(error, tmp_path, monkeypatch):
    (tmp_path / f"raises_{error}.py").write_text(f"raise {error}('built for\\nanother NumPy')")
    monkeypatch.syspath_prepend(tmp_path)
    reason = Extra("big", (f"raises_{error}",)).missing_reason(download=False)
    assert reason == f'the extra "big" is installed but cannot be loaded ({error}: built for another NumPy)'


@pytest.mark.parametrize("step", ["fetch", "self_test"])
def test_an_extra_that_fails_on_first_use_is_named(step):
    def fail(**_):
        raise ImportError("needs torch 2.6")

    reason = Extra("big", ("json",), **{step: fail}).missing_reason(download=False)
    assert 'extra "big"' in reason and "needs torch 2.6" in reason


def test_a_pesq_that_cannot_load_counts_as_absent_for_the_cache(monkeypatch):
    monkeypatch.setattr(versions, "PESQ", Extra("pesq", ("json",), self_test=lambda: 1 / 0))
    assert versions.versions.__wrapped__()["pesq"] is None
