import os
import subprocess
import sys
from pathlib import Path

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


def test_a_short_ctf_filter_stays_within_its_arrays(tmp_path):
    """Compiled code checks no index by default, and what it reads past an array differs from run to run."""
    script = (
        "import revcomp; from tests.algorithms.fields import field; spectrum, model, _ = field();"
        "[revcomp.estimate('ctf', spectrum, model, taps=taps) for taps in (1, 2, 3)]"
    )
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[3], env=environment, check=False)
    assert done.returncode == 0
