"""The links in the manual's pages."""

import re
from collections import Counter

from harness.manager import ROOT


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


def broken_beneath(top):
    """Of all the pages that a copy of the manual should have."""
    patterns = "README.md", "CONTRIBUTING.md", "docs/*.md", "clients/examples/*.md"
    names = [page.relative_to(ROOT) for pattern in patterns for page in ROOT.glob(pattern)]
    assert names
    return [(str(name), link) for name in names for link in broken(top / name)]
