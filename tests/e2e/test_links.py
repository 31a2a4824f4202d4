"""Every link in the manual leads to a file and a heading, and the README lists every page."""

import pytest

from harness.links import broken, links
from harness.manager import ROOT

README = ROOT / "README.md"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("clients/*/*.md")])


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
