"""Set up .venv with the pinned packages, then run the notebooks or the tests in it.

    python run.py quick [OPTIONS]    revcomp reproduce
    python run.py paper [OPTIONS]    revcomp reproduce --profile paper
    python run.py test [OPTIONS]     pytest
    python run.py setup              only the set-up, with the tools for testing

Needs Python 3.11 to 3.14 (to 3.13 on an Intel Mac) and nothing else. The README lists the supported systems.
"""

import hashlib
import os
import platform
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = str(VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
TASKS = {  # the extras that each needs, and what it runs
    "quick": ("", ["revcomp", "reproduce"]),
    "paper": ("", ["revcomp", "reproduce", "--profile", "paper"]),
    "test": ("[test]", ["pytest"]),
    "setup": ("[test]", ["revcomp", "--version"]),
}


def compiler_flags() -> dict[str, str]:
    """With AVX, PESQ's C program gives the same values in three quarters of the time."""
    processor = Path("/proc/cpuinfo")
    return {"CFLAGS": "-O3 -mavx"} if processor.exists() and b"avx" in processor.read_bytes().split() else {}


def set_up(extras: str) -> None:
    """Install what is missing. A file in .venv records what is installed, so that the next start is immediate."""
    recipe = bytes(ROOT) + (ROOT / "requirements.lock").read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    wanted, note = hashlib.sha256(recipe).hexdigest() + extras, VENV / "installed.txt"
    if note.exists() and note.read_text(encoding="utf-8").startswith(wanted):
        return
    print("Installing into .venv; this takes a few minutes, once.", flush=True)
    install = [PYTHON, "-m", "pip", "install", "--quiet", "--constraint", "requirements.lock", "--editable"]
    for command in ([sys.executable, "-m", "venv", str(VENV)], [*install, f".{extras}"]):
        if subprocess.run(command, cwd=ROOT).returncode:
            sys.exit("run.py: the set-up failed; the reason is above")
    pesq = [*install, ".[pesq]", "--no-cache-dir"]  # pip's cache ignores the compiler flags
    if subprocess.run(pesq, cwd=ROOT, capture_output=True, env=compiler_flags() | os.environ).returncode:
        print("PESQ could not be built: it needs a C compiler. All else runs, and PESQ is labelled as missing.")
        print(f'To add it later: {PYTHON} -m pip install -e ".[pesq]"', flush=True)
    note.write_text(wanted, encoding="utf-8")


def main() -> int:
    sys.stdout.reconfigure(errors="backslashreplace")  # redirected on Windows, it may lack a letter of a path
    task, *options = sys.argv[1:] or [""]
    if task not in TASKS:
        print(__doc__)
        return 0 if task in ("-h", "--help") else 2
    # For other versions, some of the pinned packages have no wheels.
    newest = 13 if (sys.platform, platform.machine()) == ("darwin", "x86_64") else 14
    if not (3, 11) <= sys.version_info[:2] <= (3, newest):
        sys.exit(f"run.py: needs Python 3.11 to 3.{newest}, but this is {platform.python_version()}")
    extras, command = TASKS[task]
    set_up(extras)
    with subprocess.Popen([PYTHON, "-m", *command, *options], cwd=ROOT if task == "test" else None) as process:
        try:
            return process.wait()
        except KeyboardInterrupt:  # the child process has also received it, and is cleaning up
            return process.wait()


if __name__ == "__main__":
    sys.exit(main())
