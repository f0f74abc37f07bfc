from itertools import combinations

import pytest

from revcomp.lab import corpus, splits

PARTS = ("training", "validation", "test")


@pytest.fixture(autouse=True)
def names_only(monkeypatch, tmp_path):
    """The registry's names are enough, so no file is needed."""
    monkeypatch.setenv(corpus.DATA_VARIABLE, str(tmp_path))
    monkeypatch.setattr(corpus, "_local_copy", lambda store, name, folder: folder / name)


@pytest.mark.parametrize("collection", ["voices", "ambience"])
def test_no_person_or_place_is_in_two_parts(collection):
    files = [splits.files(collection, part) for part in PARTS]
    sources = [set(map(splits.source_of, paths)) for paths in files]
    assert all(sources) and not any(one & other for one, other in combinations(sources, 2))
    left_out = set(corpus.fetch(collection)).difference(*files)
    assert {path.stem for path in left_out} == set(splits.WITH_TALKERS if collection == "ambience" else ())


def test_the_test_shares_no_speaker_and_no_everyday_sound():
    def speakers(paths):
        return {path.stem.split("-")[0] for path in paths}

    training, validation = (speakers(splits.files("training", part)) for part in PARTS[:2])
    tested = speakers(corpus.fetch("transcribed", "*.flac"))
    assert not any(one & other for one, other in combinations((training, validation, tested), 2))
    sounds = [set(splits.files("noise", part)) for part in ("training", "test")]
    assert list(map(len, sounds)) == [80, 20] and not sounds[0] & sounds[1]
