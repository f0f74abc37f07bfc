import secrets
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from revcomp import Stft, stft
from revcomp.compendium.batch import named_files, versions
from revcomp.compendium.batch.cache import Cached, fingerprint
from revcomp.lab import resources


def test_a_call_that_involves_a_users_code_is_never_stored(tmp_path):
    cell = {"__name__": "__main__"}
    exec("OFFSET = 1\ndef score(x): return x + OFFSET", cell)
    for offset in (1, 2):
        cell["OFFSET"] = offset
        assert Cached(cell["score"], tmp_path)(3) == 3 + offset
        assert Cached(np.apply_along_axis, tmp_path)(cell["score"], 0, np.zeros(1)) == [offset]
    assert not list(tmp_path.iterdir())


def test_arguments_count_by_value():
    array = np.arange(6.0).reshape(2, 3)
    used, fresh = Stft(16000, 512, 256, 1024), Stft(16000, 512, 256, 1024)
    stft(np.ones((1, 2000)), config=used)
    assert fingerprint([array, array, used]) == fingerprint([array.copy(), np.asfortranarray(array), fresh])
    different = [array, array.T, array.astype("f4"), 1, 1.0, True, "1", [1], (1,), None, used, replace(used, hop=128)]
    different += [np.random.default_rng(0), np.random.default_rng(1), np.sin, np.cos, [[1], 2], [[1, 2]]]
    assert len(set(map(fingerprint, different))) == len(different)


def test_results_are_kept_until_the_code_or_a_library_changes(tmp_path, monkeypatch):
    first = Cached(secrets.token_hex, tmp_path)(8)
    assert Cached(secrets.token_hex, tmp_path)(8) == first
    for name, value in [("versions", {**versions.versions(), "pesq": "other"}), ("digest_of", "edited")]:
        with monkeypatch.context() as patch:
            patch.setattr(f"revcomp.compendium.batch.cache.{name}", lambda *_, value=value: value)
            assert Cached(secrets.token_hex, tmp_path)(8) != first


def test_closures_and_lambdas_on_one_line_differ():
    module = {"__name__": "revcomp.algorithms.transform"}
    exec("def scaled(gain): return lambda x: gain * x, lambda x: gain + x", module)
    assert len({fingerprint(function) for gain in (1, 2, 2) for function in module["scaled"](gain)}) == 4


def test_each_key_follows_the_sources_that_matter_to_it_and_no_droppings(tmp_path):
    package = tmp_path / "revcomp"
    shutil.copytree(versions.PACKAGE, package, ignore=shutil.ignore_patterns("__pycache__", "_bundled"))
    data = shutil.copytree(resources.folder("data"), package / "_bundled" / "data", ignore=lambda *_: ["results"])
    script = """if True:
        import sys
        from revcomp.compendium.batch import cache, versions
        from revcomp.lab import noise
        for line in sys.stdin:
            for function in (versions._files, versions.digest_of, versions.module_digest):
                function.cache_clear()
            keys = noise.pink_noise, versions.installation()
            print(*map(cache.fingerprint, keys), flush=True)
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, **pipes) as process:

        def keys():
            print(file=process.stdin, flush=True)
            return process.stdout.readline().split()

        def changed_by(*names):
            before = keys()
            for name in names:
                with open(package / name, "a") as file:
                    file.write("# edited\n")
            kinds = zip(("noise", "sweep"), before, keys(), strict=True)
            return [kind for kind, old, new in kinds if old != new]

        assert changed_by("cli/sweep.py", "compendium/display/report.py", "compendium/widgets/room.py") == []
        assert changed_by("lab/._noise.py", "lab/noise.py~", data / ".DS_Store", data / "speech" / "Thumbs.db") == []
        assert changed_by("lab/experiments/schmid.py") == ["sweep"]
        assert changed_by("algorithms/arrays.py") == ["noise", "sweep"]
        before = keys()
        for file in [*package.rglob("*.py"), data / "registry.txt"]:
            file.write_bytes(file.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
        assert keys() == before


def test_a_script_is_hashed_with_the_modules_and_data_beside_it(tmp_path):
    files = {"mine.py": "import numpy, helper", "helper.py": "WEIGHTS = 'w.txt'", "w.txt": "1", "unrelated.py": ""}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert [file.name for file in named_files.files_of(tmp_path / "mine.py")] == ["mine.py", "helper.py", "w.txt"]
    before = named_files.digest(tmp_path / "mine.py")
    (tmp_path / "w.txt").write_text("2")
    assert named_files.digest(tmp_path / "mine.py") != before


def test_concurrent_writers_and_a_cut_entry_do_no_harm(tmp_path):
    cached = Cached(np.arange, tmp_path)
    with ThreadPoolExecutor(8) as pool:
        assert all(each[-1] == 99_999 for each in pool.map(cached, [100_000] * 32))
    (entry,) = (path for path in tmp_path.rglob("*") if path.is_file())
    entry.write_bytes(entry.read_bytes()[:1000])
    assert cached(100_000)[-1] == 99_999
