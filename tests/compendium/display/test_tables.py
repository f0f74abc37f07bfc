import shutil
import subprocess

import pytest
from bs4 import BeautifulSoup

from revcomp.compendium.display import tables

TEXT = "[1] *<script>$a_b$ 5% & \\x #{~^|} é ß β Ω ± − ² µ Ж 声 🎤\n\x07</script>"
COLUMNS, ROWS = [TEXT, "PESQ", "PESQ", ""], [[TEXT, "2.10", "-1.00", ""], ["* other", "1.50", "–", "x"]]


def test_html_keeps_text_as_text_and_sets_cells_bold():
    markup = tables.to_html(COLUMNS, ROWS, TEXT, bold=[(1, "PESQ")])
    page = BeautifulSoup(markup, "html.parser")
    assert [cell.text for cell in page.select("th")] == COLUMNS
    assert [[cell.text for cell in row.select("td")] for row in page.select("tbody tr")] == ROWS
    assert (page.em.text, page.script) == (TEXT, None)
    [cell] = page.select("td[id]")
    assert cell.text == "1.50" and f"#{cell['id']} {{\n  font-weight: bold" in markup
    assert markup == tables.to_html(COLUMNS, ROWS, TEXT, bold=[(1, "PESQ")])


def test_latex_has_its_label_and_bold_cells():
    rows = [["a_b", "2.10"], ["c", "1.50"]]
    latex = tables.to_latex(["system", "PESQ"], rows, "50% done", label="tab:my scores", bold=[(0, "PESQ")])
    assert "\\caption{50\\% done}\n\\label{tab:my-scores}\n\\begin{tabular}{lr}" in latex
    assert "a\\_b & \\bfseries 2.10 \\\\\nc & 1.50 \\\\" in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex on PATH")
def test_latex_compiles(tmp_path):
    letters = [["".join(map(chr, range(start, start + 16)))] for start in range(0, 0x180, 16)]
    parts = [
        r"\documentclass{article}\usepackage{booktabs}\usepackage[T1]{fontenc}\begin{document}",
        tables.to_latex(COLUMNS, ROWS, TEXT, label=TEXT, bold=[(0, TEXT), (0, "PESQ")]),
        tables.to_latex(["letters"], letters),
        tables.to_latex(["no rows"], []),
        r"\end{document}",
    ]
    (tmp_path / "paper.tex").write_text("\n".join(parts), "utf-8")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper.tex"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout.decode(errors="replace")
