"""Executed notebooks as web pages that need no network and no script: equations become MathML."""

import html
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote, urlsplit

import jinja2
from markdown_it import MarkdownIt
from math_core import LatexError, LatexToMathML
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from ..batch.records import Record, without_colours, write_text

if TYPE_CHECKING:
    from nbformat import NotebookNode

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_MATHML = LatexToMathML(allow_unreliable_rendering=True)  # such as \widetilde, which some browsers do not stretch
_HEADING = re.compile(r'<h([23]) id="([^"]*)">(.*?)</h\1>', re.DOTALL)
LEAST_HEADINGS = 4  # for a table of contents


def notebook_page(notebook: "NotebookNode", record: Record) -> str:
    code_style = HtmlFormatter(style="friendly", nobackground=True, cssclass="code")
    blocks, contents = [], []
    for cell in notebook.cells:
        view = cell.metadata.get("jupyter", {})
        if cell.cell_type == "markdown":
            prose = _prose(cell.source, with_html=True)
            blocks.append(_collapsed(prose, "Show the text", view.get("source_hidden")))
            contents += _headings(prose)
        elif cell.cell_type == "code":
            source = highlight(cell.source, PythonLexer(), code_style)
            outputs = "\n".join(f'<div class="output">{_output(output)}</div>' for output in cell.outputs)
            blocks.append(_collapsed(source, "Show the code", view.get("source_hidden")))
            blocks.append(_collapsed(outputs, "Show the output", view.get("outputs_hidden")))
    return TEMPLATES.get_template("notebook.html").render(
        record=record,
        blocks=blocks,
        contents=contents if len(contents) >= LEAST_HEADINGS else [],
        code_style=code_style.get_style_defs(".code"),
    )


def relink(page: Path) -> None:
    """Make plain text of each link whose file is not there, and a link again of each whose file has come.

    A run's folder holds only the notebooks that have run so far, and neither the docs nor the source files.
    """

    def link(match: re.Match[str]) -> str:
        target = urlsplit(html.unescape(match[1]))
        alive = target.scheme or target.netloc or (page.parent / unquote(target.path)).exists()
        return f'<a {"href" if alive else "data-absent"}="{match[1]}"'

    before = page.read_text("utf-8")
    if (after := re.sub(r'<a (?:href|data-absent)="([^"]*)"', link, before)) != before:
        write_text(page, after)


def _collapsed(markup: str, summary: str, hidden: bool | None) -> str:
    """A part of a cell that JupyterLab hides opens with a click."""
    return f'<details class="cell"><summary>{summary}</summary>{markup}</details>' if hidden and markup else markup


def _headings(prose: str) -> list[tuple[str, str, str]]:
    """The level, link target and markup of each section and subsection, without the links within its title."""
    found = _HEADING.findall(prose)
    return [(level, quote(html.unescape(id)), re.sub(r"</?a\b[^>]*>", "", title)) for level, id, title in found]


def _output(output: "NotebookNode") -> str:
    data = output.get("data", {})
    if "image/png" in data:
        name = html.escape(data.get("text/plain", "").removeprefix("Figure "))
        return f'<img id="{name}" alt="{name}" src="data:image/png;base64,{data["image/png"]}">'
    if "text/html" in data:
        return data["text/html"]
    if "text/markdown" in data:  # computed, so it may hold a user's text
        return _prose(data["text/markdown"], with_html=False)
    text = output.get("text") or data.get("text/plain") or "\n".join(output.get("traceback", ()))
    return f"<pre>{html.escape(without_colours(text))}</pre>"


def _prose(markdown: str, *, with_html: bool) -> str:
    """A link to another notebook leads to its page."""
    return re.sub(r'(<a href="[^":#]*)\.ipynb(?=["#])', r"\1.html", _markdown(with_html=with_html).render(markdown))


@cache
def _markdown(*, with_html: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": with_html}).enable("table")
    parser.use(anchors_plugin, max_level=6, slug_func=lambda title: title.replace(" ", "-"))  # as in JupyterLab
    parser.use(dollarmath_plugin, double_inline=True, renderer=_mathml)
    return parser.use(amsmath_plugin, renderer=lambda latex: _mathml(latex, {"display_mode": True}))


def _mathml(latex: str, options: Mapping[str, Any]) -> str:
    """Read TeX as JupyterLab does: any displayed formula may have a `\\tag`, and no other gets a number."""
    tex = re.sub(r"\{(equation|align|gather|multline)\}", r"{\1*}", latex.replace("{split}", "{aligned}"))
    if r"\tag" in tex and not re.match(r"\s*\\begin\{\w+\*\}", tex):
        tex = rf"\begin{{equation*}}{tex}\end{{equation*}}"
    try:
        return _MATHML.convert_with_local_state(tex, displaystyle=options["display_mode"])
    except LatexError:  # one formula must not cost the page
        return f'<code class="tex">{html.escape(latex)}</code>'
