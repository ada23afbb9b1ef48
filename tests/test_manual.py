"""The manual's links lead somewhere, and it names every command and variable."""

import re
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
from markdown_it import MarkdownIt

from reviewhub.cli.main import main

ROOT = Path(__file__).resolve().parents[1]
DOCS = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *DOCS]
OPERATIONS = (ROOT / "docs" / "operations.md").read_text(encoding="utf-8")
VARIABLE = re.compile(r"REVIEWHUB_[A-Z0-9_]*[A-Z0-9]\b")
# A command sets these for itself.
INTERNAL = {"REVIEWHUB_DIAGNOSING", "REVIEWHUB_RESTORING"}


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub derives them. A repeated heading keeps only its first."""
    found = tokens(page)
    headings = [found[at + 1].content for at, t in enumerate(found) if t.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each relative link and image."""
    for token in tokens(page):
        for child in token.children or ():
            if address := child.attrs.get("href") or child.attrs.get("src"):
                parts = urlsplit(unquote(address))
                if not parts.scheme:
                    target = page.parent / parts.path if parts.path else page
                    yield target.resolve(), parts.fragment


def commands(group):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from (f"{name} {inner}" for inner in commands(command))
        else:
            yield name


def test_every_link_and_anchor_resolves():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page_and_every_image_is_shown():
    assert set(DOCS) <= {target for target, _ in links(ROOT / "README.md")}
    shown = {target for page in PAGES for target, _ in links(page)}
    assert set((ROOT / "docs" / "images").iterdir()) <= shown


def test_every_command_is_listed():
    table = OPERATIONS.partition("\n## Commands")[2].partition("\n## ")[0]
    names = list(commands(main))
    assert "source push" in names
    assert [name for name in names if not re.search(f"`{name}[ `]", table)] == []


def test_the_listed_variables_are_those_that_the_code_reads(settings):
    code = "".join(path.read_text("utf-8") for path in (ROOT / "reviewhub").rglob("*.py"))
    read = {*VARIABLE.findall(code), *(f"REVIEWHUB_S3_{name.upper()}" for name in settings.S3)}
    assert set(VARIABLE.findall(OPERATIONS)) == read - INTERNAL
