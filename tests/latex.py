"""Compiling tables in a plain article."""

import re
import shutil
import subprocess

import pytest

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on PATH")


def assert_fit(tables, folder):
    """Each of these LaTeX texts compiles with booktabs alone, and is neither too wide nor too long for the page."""
    start = r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{booktabs}\begin{document}"
    (folder / "paper.tex").write_text("\n".join([start, "\n\\clearpage\n".join(tables), r"\end{document}"]), "utf-8")
    command = ["pdflatex", "-draftmode", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True)
    log = (folder / "paper.log").read_text("latin-1")
    assert done.returncode == 0, log
    assert not re.findall(r"Overfull.*|Float too large.*", log)
