"""Every link in the manual leads to a file and a heading, and the README lists every page."""

import re
from collections import Counter

import pytest

from harness.manager import ROOT

README = ROOT / "README.md"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("clients/*/*.md")])


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them: a heading that comes again gets -1, -2 and so on."""
    seen = Counter()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def links(page):
    """Each link that stays in the checkout, as its text, its file and its anchor."""
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        if ":" not in path:
            yield link, (page.parent / path).resolve() if path else page, anchor


def broken(page):
    return [
        link
        for link, file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    assert broken(page) == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `b.c`\n# A `b.c`\n```\n# Code\n[a](code.md)\n```\n"
        "[a](#a-bc) [a](page.md#a-bc-1) [a](https://example.com) `[a](code.md)`\n"
        "[a](gone.md) [a](#a-bc-2) [a](#code)\n"
    )
    assert broken(page) == ["gone.md", "#a-bc-2", "#code"]


def test_the_readme_links_to_every_page():
    linked = {README, *(file for _, file, _ in links(README))}
    assert [page for page in PAGES if page not in linked] == []
