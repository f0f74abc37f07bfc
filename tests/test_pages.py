"""The pages and notebooks as a reader meets them: links, tables of contents and citations."""

import re
import unicodedata
from urllib.parse import unquote

import pytest

from tests.test_docs import PAGES, ROOT, prose

NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
TEXTS = [*PAGES, ROOT / "data/README.md", ROOT / "CHANGELOG.md", *NOTEBOOKS]
SOURCES = [*ROOT.glob("revcomp/**/*.py"), *ROOT.glob("scripts/*.py")]
LONG_PAGE = 5000  # characters

NAME = r"(?:Le )?(?:ITU-T|[A-Z][a-zà-ž][\w-]*)"
CITATION = re.compile(
    rf"(?P<first>{NAME})(?P<others> et al\.|(?:, {NAME})? and {NAME})?(?:'s)?"
    r"(?: \(|,? )(?P<year>(?:19|20)\d\d[a-c]?)(?=[);]|, (?:Sec|Eq|as))"
)


def named(path):
    return path.relative_to(ROOT).as_posix()


def without_code(path):
    return re.sub(r"^```.*?^```", "", prose(path), flags=re.M | re.S)


def anchor(heading, path):
    """GitHub's anchor in a page, and Jupyter's in a notebook."""
    if path.suffix == ".ipynb":
        return re.sub("[`*]", "", heading).replace(" ", "-")
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def anchors(path, level="#+"):
    return [anchor(heading, path) for heading in re.findall(rf"^{level} (.+)", without_code(path), re.M)]


@pytest.mark.parametrize("path", TEXTS, ids=named)
def test_no_link_is_dead(path):
    text = re.sub(r"`[^`\n]*`|\$\$.*?\$\$|\$[^$\n]*\$", "", without_code(path), flags=re.S)
    dead = []
    for link in re.findall(r'(?:\]\(|src="|^\[.+\]: )(?!https?:)([^)"\s]+)', text, re.M):
        file, _, fragment = unquote(link).partition("#")
        target = path.parent / file if file else path
        if not target.exists() or (fragment and fragment not in anchors(target)):
            dead.append(link)
    assert dead == []


@pytest.mark.parametrize("path", [page for page in PAGES[1:] if len(prose(page)) > LONG_PAGE], ids=named)
def test_a_long_page_lists_its_sections(path):
    assert re.findall(r"^- \[[^]]+\]\(#([^)]+)\)", prose(path), re.M) == anchors(path, "##")


def test_the_readme_links_every_page():
    readme = prose(ROOT / "README.md")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in readme] == []


def citations(path):
    text = path.read_text("utf-8") if path.suffix == ".py" else prose(path)
    return list(CITATION.finditer(" ".join(text.split())))


def key(citation):
    return re.sub("[^a-z]", "", unicodedata.normalize("NFKD", citation["first"].lower())) + citation["year"]


def authors_by_key():
    entries = re.findall(
        r"^@\w+\{(\w+),\n  author = \{(.+)\},", (ROOT / "docs/references.bib").read_text("utf-8"), re.M
    )
    return {name: [author.split(",")[0].strip("{}") for author in authors.split(" and ")] for name, authors in entries}


def test_each_citation_has_an_entry_with_those_authors():
    entries, wrong = authors_by_key(), []
    for path in [*TEXTS, *SOURCES]:
        for citation in citations(path):
            authors = entries.get(key(citation), [])
            agrees = len(authors) > 2 if citation["others"] == " et al." else authors == re.findall(NAME, citation[0])
            if not agrees:
                wrong.append(f"{named(path)}: {citation[0]}")
    assert wrong == []


def test_each_entry_is_cited():
    cited = {key(citation) for path in [*TEXTS, *SOURCES] for citation in citations(path)}
    assert authors_by_key().keys() - cited == {"surrey"}  # a data set without a year


def test_only_the_two_papers_are_cited_without_a_year():
    pattern = rf"({NAME}) et al\.(?!,? \(?\d{{4}})"
    names = {name for path in TEXTS for name in re.findall(pattern, " ".join(prose(path).split()))}
    assert names == {"Braun", "Schmid"}
