"""Executed notebooks as web pages that need no network and no script: equations become MathML."""

import html
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import jinja2
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from ..batch.records import Record, without_colours

if TYPE_CHECKING:
    from nbformat import NotebookNode

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def notebook_page(notebook: "NotebookNode", record: Record) -> str:
    code_style = HtmlFormatter(style="friendly", nobackground=True, cssclass="code")
    blocks = []
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            blocks.append(_markdown(with_html=True).render(cell.source).replace('.ipynb"', '.html"'))
        elif cell.cell_type == "code":
            blocks.append(highlight(cell.source, PythonLexer(), code_style))
            blocks += [f'<div class="output">{_output(output)}</div>' for output in cell.outputs]
    template = TEMPLATES.get_template("notebook.html")
    return template.render(record=record, blocks=blocks, code_style=code_style.get_style_defs(".code"))


def _output(output: "NotebookNode") -> str:
    data = output.get("data", {})
    if "image/png" in data:
        name = html.escape(data.get("text/plain", "").removeprefix("Figure "))
        return f'<img id="{name}" alt="{name}" src="data:image/png;base64,{data["image/png"]}">'
    if "text/html" in data:
        return data["text/html"]
    if "text/markdown" in data:  # computed, so it may hold a user's text
        return _markdown(with_html=False).render(data["text/markdown"])
    text = output.get("text") or data.get("text/plain") or "\n".join(output.get("traceback", ()))
    return f"<pre>{html.escape(without_colours(text))}</pre>"


@cache
def _markdown(*, with_html: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": with_html}).enable("table")
    parser.use(dollarmath_plugin, double_inline=True, renderer=_mathml)
    return parser.use(amsmath_plugin, renderer=lambda latex: _mathml(latex, {"display_mode": True}))


def _mathml(latex: str, options: Mapping[str, Any]) -> str:
    latex = latex.replace("{aligned}", "{split}").replace("<", r"\lt ").replace(">", r"\gt ")
    try:
        return convert(latex, display="block" if options["display_mode"] else "inline")
    except Exception:  # the converter has no common error class, and one formula must not cost the page
        return f"<code>{html.escape(latex)}</code>"
