import pickle
import subprocess
import sys

import numpy as np
import pytest

import revcomp
from revcomp.compendium.batch.named_files import portable
from revcomp.lab.methods import own_method, paper_method
from revcomp.lab.own_code import parse_spec
from revcomp.lab.scenes import stationary_scene

SCENE = stationary_scene(revcomp.circular_array(2), ddr_db=0, rsnr_db=20, duration_s=0.1, rng=np.random.default_rng(0))


def value_of(method):
    return pickle.loads(pickle.dumps(method))(SCENE.spectrum, SCENE.model)[0, 0]


def test_the_papers_settings_keep_their_durations_at_another_hop():
    assert paper_method("ml_newton").options == {"beta": 0.73, "iterations": 10}
    assert paper_method("lrsv", revcomp.Stft.from_seconds(16000, 0.008)).options == {
        "beta": 0.73**0.25,
        "late_onset_s": 0.016,
    }


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("", {}),
        (",a=1e-3, b=false", {"a": 0.001, "b": False}),
        (",mode=fast,taps=[1,2]", {"mode": "fast", "taps": [1, 2]}),
    ],
)
def test_keyword_values_get_their_types(text, options):
    path, function, parsed = parse_spec(f"C:/my work/mine.py:f{text}")
    assert (path.name, function, parsed) == ("mine.py", "f", options)


def test_an_edit_to_the_file_or_its_neighbour_takes_effect(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("from my_level import LEVEL\ndef f(y, model, gain=1):\n    return 0 * y[0].real + gain * LEVEL\n")
    (tmp_path / "my_level.py").write_text("LEVEL = 2")
    method = own_method(f"{file}:f,gain=3")
    assert (method.name, value_of(method)) == ("f(gain=3)", 6)
    (tmp_path / "my_level.py").write_text("LEVEL = 50")
    assert value_of(own_method(f"{file}:f")) == 50


def test_an_edit_to_a_module_on_the_path_takes_effect(tmp_path, monkeypatch):
    (tmp_path / "lib" / "far_away").mkdir(parents=True)
    monkeypatch.syspath_prepend(tmp_path / "lib")
    (tmp_path / "mine.py").write_text("from far_away import level\ndef f(y, model): return 0 * y[0].real + level.LEVEL")
    for level in (2, 50):
        (tmp_path / "lib" / "far_away" / "level.py").write_text(f"LEVEL = {level}")
        assert value_of(own_method(f"{tmp_path / 'mine.py'}:f")) == level


def test_two_folders_keep_their_own_modules_of_one_name(tmp_path):
    for level in "12":
        (tmp_path / level).mkdir()
        (tmp_path / level / "mine.py").write_text("from my_level import L\ndef f(y, model): return 0 * y[0].real + L")
        (tmp_path / level / "my_level.py").write_text(f"L = {level}")
    methods = [own_method(f"{tmp_path / level / 'mine.py'}:f") for level in "12"]
    assert [value_of(method) for method in methods] == [1, 2]


def test_an_estimator_can_use_numbas_cache_and_share_it_with_a_plain_import(tmp_path):
    (tmp_path / "fast.py").write_text(
        "import numba\n@numba.njit(cache=True)\ndef same(x): return x.copy()\n"
        "def f(y, model): return same(y[0].real * 0 + 3)"
    )
    methods = [own_method(f"{tmp_path / 'fast.py'}:f") for _ in range(2)]
    assert [value_of(method) for method in methods] == [3, 3]
    again = "import fast, numpy; fast.f(numpy.ones((2, 3, 4)), None); assert fast.same.stats.cache_hits"
    subprocess.run([sys.executable, "-c", again], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("source", "spec", "cause"),
    [
        ("", "", "FILE.py:FUNCTION"),
        ("def g(y, model): pass", ":f", "mine.py has no function f"),
        ("def f(y, model) pass", ":f", "mine.py cannot be loaded: SyntaxError"),
        ("def f(y): pass", ":f", "f in mine.py cannot be called"),
        ("def f(y, model): pass", ":f,beta=1", "unexpected keyword argument 'beta'"),
        ("def f(y, model, beta): pass", ":f,beta=0,5", "ambiguous"),
        ("def f(y, model): return 1 / 0", ":f", "f raised ZeroDivisionError"),
        ("def f(y, model): return abs(y)", ":f", "estimator f"),
        ("def f(y, model): return abs(y[0]) * float('nan')", ":f", "estimator f"),
    ],
)
def test_a_faulty_estimator_is_named(tmp_path, source, spec, cause):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(ValueError, match=cause):
        value_of(own_method(f"{tmp_path / 'mine.py'}{spec}"))


def test_an_estimator_takes_a_name_and_a_path_may_hold_an_equals_sign(tmp_path):
    file = tmp_path / "lr=0.1" / "mine.py"
    file.parent.mkdir()
    file.write_text("def f(spectrum, model, gain=1): ...\ndef LRSV(spectrum, model): ...")
    named = own_method(f"w/o DOA = {file}:f,gain=3")
    assert (named.name, named.options) == ("w/o DOA", {"gain": 3})
    assert [own_method(f"{file}:{name}").name for name in ("f", "LRSV")] == ["f", "mine.LRSV"]
    assert portable({"own_estimators": [f"Mine={file}:f"]}) == {"own_estimators": ["Mine=mine.py:f"]}
    for name in ("lrsv", "tuned LRSV", "oracle", "no estimator", "x+tuned"):
        with pytest.raises(ValueError, match="is taken"):
            own_method(f"{name}={file}:f")
    with pytest.raises(ValueError, match="a name must stand"):
        own_method(f"={file}:f")
