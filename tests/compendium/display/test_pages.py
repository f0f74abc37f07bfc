"""The notebooks' pages: their links, their formulas, and their width on a phone."""

import io
import shutil
from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from PIL import Image

from revcomp.compendium.batch import records
from revcomp.compendium.display import tables
from revcomp.compendium.display.pages import notebook_page
from revcomp.compendium.display.report import write_report
from revcomp.compendium.reproduce.execution import tidy
from revcomp.lab import resources

NOTEBOOKS = sorted(resources.folder("notebooks").glob("*.ipynb"))
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


def page_of(*cells):
    return notebook_page(new_notebook(cells=list(cells)), records.Record("01_toy"))


def parsed(markup):
    return BeautifulSoup(markup, "html.parser")


def add(folder, name, notebook):
    """Leave a notebook in the folder as `reproduce` does."""
    record = records.Record(name, "quick")
    records.write_text(record.new_file(folder, f"notebooks/{name}.ipynb"), nbformat.writes(notebook))
    records.write_text(record.new_file(folder, f"notebooks/{name}.html"), notebook_page(notebook, record))
    record.write(folder)
    write_report(folder)


def links(page):
    return [link["href"] for link in parsed(page.read_text("utf-8")).select("a[href]")]


@pytest.mark.parametrize("source", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_report_of_one_notebook_has_no_dead_link_and_no_raw_tex(source, tmp_path):
    add(tmp_path, source.stem, nbformat.read(source, 4))
    for page in tmp_path.rglob("*.html"):
        targets = [target.path for target in map(urlsplit, links(page)) if not target.scheme]
        assert [path for path in targets if not (page.parent / unquote(path)).exists()] == []
        assert parsed(page.read_text("utf-8")).select("code.tex") == []


def test_links_follow_the_notebooks_that_come_and_go(tmp_path):
    text = "[a](02_b.ipynb#The-end) [b](../docs/widgets.md) [c](../revcomp/cli.py) [d](https://example.org/x.ipynb)"
    add(tmp_path, "01_a", new_notebook(cells=[new_markdown_cell(text)]))
    page = tmp_path / "notebooks" / "01_a.html"
    alone = ["../index.html", "01_a.ipynb", "https://example.org/x.ipynb"]
    assert links(page) == alone
    add(tmp_path, "02_b", new_notebook(cells=[new_markdown_cell("## The end")]))
    assert set(links(page)) - set(alone) == {"02_b.html#The-end"}
    assert parsed(page.with_stem("02_b").read_text("utf-8")).h2["id"] == "The-end"
    records.begin(tmp_path, "02_b", "quick")
    write_report(tmp_path)
    assert links(page) == alone


@pytest.mark.parametrize(
    ("tex", "text", "rows"),
    [
        (r"\mathbf d \mathbf{\Phi} \mathbf\Gamma \boldsymbol\phi \boldsymbol{x}", "𝐝𝚽𝚪𝝓𝒙", 0),
        (r"\arg\max_x \operatorname{tr} A", "argmaxxtrA", 0),
        (r"\hat{\mathbf x}", "𝐱ˆ", 0),
        (r"a < b \tag{3a}", "a<b(3a)", 1),
        (r"\begin{aligned} a &= b \\ c &> d \end{aligned} \tag{4}", "a=bc>d(4)", 3),
        (r"\begin{split} a &= b \\ &= d \end{split}", "a=b=d", 2),
        (r"\begin{align} a &= b \tag{5} \\ c &= d \end{align}", "a=b(5)c=d", 2),
        (r"\begin{cases} 1 & \text{<b>} \\ 0 & x \end{cases}", "{1<b>0x", 2),
    ],
)
def test_formulas_read_as_in_jupyterlab(tex, text, rows):
    formula = parsed(page_of(new_markdown_cell(f"$${tex}$$"))).math
    assert ("".join(filter(str.isprintable, formula.text)), len(formula.select("mtr"))) == (text, rows)


def test_roman_letters_stand_upright_and_a_broken_formula_shows_its_source():
    page = parsed(page_of(new_markdown_cell(r"$x^\mathrm{H}$ and $\nonsense <b>$")))
    assert page.select_one("mi[mathvariant=normal]").text == "H"
    assert page.select_one("code.tex").text == r"\nonsense <b>"


def test_a_collapsed_cell_stays_collapsed_and_shows_its_output():
    output = new_output("stream", name="stdout", text="result")
    hidden = new_code_cell("import a", metadata={"jupyter": {"source_hidden": True}}, outputs=[output])
    page = parsed(page_of(*tidy(new_notebook(cells=[hidden, new_code_cell("b = 1")])).cells))
    [details] = page.select("details:not([open])")
    assert details.pre.text.strip() == "import a"
    assert [pre.text.strip() for pre in page.select("main > div pre")] == ["result", "b = 1"]


def test_a_long_page_has_a_table_of_contents_whose_links_arrive():
    titles = ["## 1 · One & two", "### The $x$ of [a](b.ipynb)", "## 100 %", '## "Last"']
    assert parsed(page_of(*map(new_markdown_cell, titles[:3]))).aside is None
    page = parsed(page_of(*map(new_markdown_cell, ["# Title", *titles])))
    entries = [(unquote(link["href"]), link.text) for link in page.select("aside a")]
    assert entries == [(f"#{heading['id']}", heading.text) for heading in page.select("h2, h3")]


@pytest.fixture
def phone():
    playwright = pytest.importorskip("playwright.sync_api")
    if CHROMIUM is None:
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"])
        yield browser.new_page(viewport={"width": 360, "height": 700})


def test_a_formula_that_is_cut_shows_that_it_scrolls(phone):
    def marked(formula):
        picture = Image.open(io.BytesIO(formula.screenshot())).convert("L")
        return picture.crop((picture.width - 12, 2, picture.width - 1, 10)).getextrema()[0] < 128

    phone.set_content(page_of(new_markdown_cell(f"$$a$$\n\n$${'a + ' * 40}b$$")))
    short, long = phone.locator("div.math").all()
    assert marked(long) and not marked(short)
    long.evaluate("element => element.scrollLeft = element.scrollWidth")
    assert not marked(long)


def test_a_phone_shows_the_verdict_and_only_tables_scroll_sideways(phone):
    claim = {"id": "blocking-ml-newton-overestimates", "statement": "The coherence-based estimators overestimate."}
    claim |= {"verdict": "not reproduced", "value": -10.5, "interval": [-12.25, -8.75], "unit": "dB"}
    wide = ["interference"] * 12
    shown = [tables.claims_to_html([claim]), tables.to_html(wide, [wide])]
    markup = page_of(
        new_code_cell(outputs=[new_output("display_data", {"text/html": table}) for table in shown]),
        new_markdown_cell("|".join(wide) + "\n" + "|".join("-" * 12)),
    )
    phone.set_content(markup)
    for part in (phone.get_by_text("not reproduced"), phone.locator("table").first):
        assert part.evaluate("element => element.getBoundingClientRect().right") <= 360
    assert phone.evaluate("document.documentElement.scrollWidth") == 360
