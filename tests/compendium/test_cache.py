from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cloudpickle
import numpy as np
import pytest

from revcomp import Stft, stft
from revcomp.compendium import inputs, versions
from revcomp.compendium.cache import Cached, fingerprint

CELL = """
import numpy as np
OFFSET = 1
class Scale:
    def apply(self, x):
        return 2 * x
def helper(x, power=1):
    return [Scale().apply(each) ** power + OFFSET for each in np.atleast_1d(x)]
def score(x):
    return helper(x) if x else score(1)
"""


def from_cell(source, file="<cell>"):
    namespace = {"__name__": "__main__"}
    exec(compile(source, file, "exec"), namespace)
    return namespace["score"]


def stamp(*_, **__):
    """Differs at each call, and so shows whether it was called."""
    return np.random.default_rng().random()


def test_the_key_of_a_cell_function_is_the_same_in_another_kernel_and_in_a_worker():
    elsewhere = from_cell("\n\n# moved down\n" + CELL, "<another kernel>")
    assert fingerprint(from_cell(CELL)) == fingerprint(elsewhere)
    assert fingerprint(elsewhere) == fingerprint(cloudpickle.loads(cloudpickle.dumps(elsewhere)))


@pytest.mark.parametrize(
    "edit", [("OFFSET = 1", "OFFSET = 2"), ("2 * x", "3 * x"), ("power=1", "power=2"), ("+ O", "- O")]
)
def test_a_change_in_anything_that_a_cell_function_uses_is_seen(tmp_path, edit):
    edited = from_cell(CELL.replace(*edit))
    assert Cached(from_cell(CELL), tmp_path)(3) == [7]
    assert Cached(edited, tmp_path)(3) == edited(3) != [7]


def test_arguments_count_by_value():
    array = np.arange(6.0).reshape(2, 3)
    used, fresh = Stft(16000, 512, 256, 1024), Stft(16000, 512, 256, 1024)
    stft(np.ones((1, 2000)), config=used)
    assert fingerprint([array, array, used]) == fingerprint([array.copy(), np.asfortranarray(array), fresh])
    different = [array, array.T, array.astype("f4"), 1, 1.0, True, "1", [1], (1,), None, used, replace(used, hop=128)]
    different += [np.random.default_rng(0), np.random.default_rng(1), np.sin, np.cos, [[1], 2], [[1, 2]]]
    assert len(set(map(fingerprint, different))) == len(different)


def test_results_are_kept_until_the_code_or_a_library_changes(tmp_path, monkeypatch):
    first = Cached(stamp, tmp_path)(1, a=1, b=2)
    assert Cached(stamp, tmp_path)(1, b=2, a=1) == first
    for name, value in [("versions", {**versions.versions(), "pesq": "other"}), ("science_digest", "edited")]:
        with monkeypatch.context() as patch:
            patch.setattr(f"revcomp.compendium.cache.{name}", lambda value=value: value)
            assert Cached(stamp, tmp_path)(1, a=1, b=2) != first


def test_an_input_file_invalidates_only_the_calls_that_mention_it(tmp_path):
    before, after = (Cached(stamp, tmp_path, {"/in/mine.py": digest}) for digest in "ab")
    assert before("/in/mine.py:psd") != after("/in/mine.py:psd")
    assert before("psd_ls") == after("psd_ls")


def test_a_script_is_hashed_with_the_modules_and_data_beside_it(tmp_path):
    files = {"mine.py": "import numpy, helper", "helper.py": "WEIGHTS = 'w.txt'", "w.txt": "1", "unrelated.py": ""}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert [file.name for file in inputs.files_of(tmp_path / "mine.py")] == ["mine.py", "helper.py", "w.txt"]
    before = inputs.digest(tmp_path / "mine.py")
    (tmp_path / "w.txt").write_text("2")
    assert inputs.digest(tmp_path / "mine.py") != before


def test_concurrent_writers_and_a_cut_entry_do_no_harm(tmp_path):
    cached = Cached(np.arange, tmp_path)
    with ThreadPoolExecutor(8) as pool:
        assert all(each[-1] == 99_999 for each in pool.map(cached, [100_000] * 32))
    (entry,) = (path for path in tmp_path.rglob("*") if path.is_file())
    entry.write_bytes(entry.read_bytes()[:1000])
    assert cached(100_000)[-1] == 99_999
