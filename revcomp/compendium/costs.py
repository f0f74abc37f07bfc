"""The time and the peak memory of one call or one command."""

import ctypes
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

# A child's peak starts at its parent's, so a command is started by this small program and not by the notebook.
_STARTER = """
import subprocess, sys, time
start = time.perf_counter()
status = subprocess.call([sys.executable, "-m", "revcomp", *sys.argv[1:]], stdout=subprocess.DEVNULL)
elapsed_s, peak_kib = time.perf_counter() - start, "nan"
if sys.platform == "linux":
    import resource
    peak_kib = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(elapsed_s, peak_kib)
sys.exit(status)
"""
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def call_cost(function: Callable[[], Any]) -> dict[str, float]:
    """`elapsed_s` of a call, and `peak_mb`, the most resident memory that it adds, with its result. NaN off Linux."""
    measurable = _reset_peak()
    before, start = _peak_mb() if measurable else 0, time.perf_counter()
    function()
    return {"elapsed_s": time.perf_counter() - start, "peak_mb": _peak_mb() - before if measurable else float("nan")}


def command_cost(command: str, folder: Path, **environment: str) -> dict[str, float]:
    """The same for a whole process, `revcomp COMMAND`, run in `folder` on one thread."""
    package = os.pathsep.join([str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")])
    done = subprocess.run(
        [sys.executable, "-c", _STARTER, *command.split()],
        cwd=folder,
        env=os.environ | _ONE_THREAD | {"PYTHONPATH": package} | environment,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise ValueError(f"revcomp {command} failed: {done.stderr.strip()}")
    elapsed_s, peak_kib = map(float, done.stdout.split())
    return {"elapsed_s": elapsed_s, "peak_mb": peak_kib * 1024 / 1e6}


def _reset_peak() -> bool:
    """Give freed memory back, lest the next call reuse it unseen, and have Linux forget the peak so far."""
    try:
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
    except (OSError, AttributeError, TypeError):  # another system, or another C library
        return False
    return True


def _peak_mb() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6
