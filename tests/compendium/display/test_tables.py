import json
import random
from pathlib import Path

from bs4 import BeautifulSoup

from revcomp.compendium.display import tables
from tests.latex import assert_fit, needs_latex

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


@needs_latex
def test_any_text_compiles_and_fits(tmp_path):
    letters = [["".join(map(chr, range(start, start + 32)))] for start in range(0, 0x180, 32)]
    texts = [
        tables.to_latex(COLUMNS, ROWS, TEXT, label=TEXT, bold=[(0, TEXT), (0, "PESQ")], marked=[0]),
        tables.to_latex(["letters"], letters),
        tables.to_latex(["no rows"], []),
        tables.to_latex(["W" * 80, "x"], [["m" * 200, "1"]], "M" * 150),
    ]
    assert_fit(texts, tmp_path)


@needs_latex
def test_wide_and_long_tables_are_split_and_lose_no_cell(tmp_path):
    rng, texts = random.Random(0), []

    def words(most):
        alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_.,%()=Δ↑"
        return " ".join("".join(rng.choices(alphabet, k=rng.randint(1, 11))) for _ in range(rng.randint(1, most)))

    for width, length in [(3, 4), (5, 130), (9, 30), (14, 12), (30, 60)]:
        columns = [f"{words(3)}{i}" for i in range(width + 2)]
        numbers = [[f"{row}.{column:02}" for column in range(width)] for row in range(length)]
        rows = [[words(5), *cells, words(12)] for cells in numbers]
        texts.append(tables.to_latex(columns, rows, words(60), bold=[(0, each) for each in columns], rules=[2]))
        assert all(texts[-1].split().count(cell) == 1 for cells in numbers for cell in cells)
    assert_fit(texts, tmp_path)


@needs_latex
def test_the_tables_of_the_committed_notebooks_fit(tmp_path):
    texts = []
    for path in sorted(Path(__file__).parents[3].glob("notebooks/*.ipynb")):
        cells = json.loads(path.read_text("utf-8"))["cells"]
        for data in (output.get("data", {}) for cell in cells for output in cell.get("outputs", [])):
            if "".join(data.get("text/plain", "")).startswith("Table "):
                page = BeautifulSoup("".join(data["text/html"]), "html.parser")
                columns, *rows = ([cell.text for cell in row.select("th, td")] for row in page.select("tr"))
                texts.append(tables.to_latex(columns, rows, page.em.text if page.em else ""))
    assert len(texts) > 10
    assert_fit(texts, tmp_path)
