"""Fixtures for the data that is not part of the repository, and repeatable property tests."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


def outside_folder(variable, name):
    folder = Path(os.environ.get(variable) or Path(__file__).parents[2] / "shared" / name).resolve()
    if not folder.is_dir():
        pytest.skip(f"needs the {name} folder, which is not part of the repository: set {variable}")
    return folder


@pytest.fixture
def data_dir(monkeypatch):
    """The measured responses, the speech and the recording."""
    folder = outside_folder("REVCOMP_DATA", "data")
    monkeypatch.setenv("REVCOMP_DATA", str(folder))
    return folder


@pytest.fixture(scope="session")
def golden_dir():
    """Scores computed by the measures' original programs."""
    return outside_folder("REVCOMP_GOLDEN", "golden")
