"""Each link between the project's pages leads somewhere, and each page and picture can be reached."""

import re
from urllib.parse import unquote, urlsplit

import pytest
from manual_pages import CHECKOUT
from markdown_it import MarkdownIt

PAGES = sorted(
    path for pattern in ("*.md", "docs/**/*.md", "examples/*.md") for path in CHECKOUT.glob(pattern)
)


def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def anchors_of(page):
    """As GitHub makes them from the headings."""
    tokens = tokens_of(page)
    headings = [tokens[place + 1] for place, token in enumerate(tokens) if token.type == "heading_open"]
    texts = ["".join(child.content for child in heading.children) for heading in headings]
    return {re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in texts}


def links_of(page):
    """The file and the anchor of each link that stays in the project."""
    inline = [child for token in tokens_of(page) for child in token.children or ()]
    addresses = [urlsplit(found) for each in inline if (found := each.attrGet("href") or each.attrGet("src"))]
    return [
        ((page.parent / unquote(each.path)).resolve() if each.path else page, unquote(each.fragment))
        for each in addresses
        if not each.scheme
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda path: str(path.relative_to(CHECKOUT)))
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {target for target, _ in links_of(CHECKOUT / "README.md")} <= {CHECKOUT / "README.md"}


def test_every_picture_is_shown_somewhere():
    shown = {target for page in PAGES for target, _ in links_of(page)}
    assert set((CHECKOUT / "docs" / "images").iterdir()) <= shown


def test_the_pages_that_code_names_exist():
    patterns = (
        "Makefile",
        "kobo/**/*.py",
        "kobo_assets/**/*.py",
        "deploy/*.py",
        "benchmarks/*.py",
        "examples/*.py",
    )
    texts = [path.read_text(encoding="utf-8") for pattern in patterns for path in CHECKOUT.glob(pattern)]
    named = {name for text in texts for name in re.findall(r"\bdocs/[\w/-]+\.md", text)}
    assert named and [name for name in named if not (CHECKOUT / name).exists()] == []
