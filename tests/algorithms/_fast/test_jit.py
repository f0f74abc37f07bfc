import subprocess
import sys

FILES = {
    "loop.py": "from revcomp.algorithms._fast.jit import kernel\n"
    "from .parts import part\n@kernel()\ndef f(): return part()",
    "parts.py": "import numba\nfrom . import values\n@numba.njit\ndef part(): return values.VALUE",
    "values.py": "VALUE = 218",
}


def test_machine_code_is_kept_until_something_that_it_inlines_changes(tmp_path):
    def value_and_hits():
        script = "from toy.loop import f; print(f(), len(f.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-B", "-c", script], cwd=tmp_path, text=True).split()

    (tmp_path / "toy").mkdir()
    for name, text in FILES.items():
        (tmp_path / "toy" / name).write_text(text)
    assert [value_and_hits(), value_and_hits()] == [["218", "0"], ["218", "1"]]
    (tmp_path / "toy" / "values.py").write_text("VALUE = 883")
    assert value_and_hits() == ["883", "0"]
