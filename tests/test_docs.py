"""What the docs point at exists."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    links = [
        (page.name, page.parent / path if path else page, anchor)
        for page in PAGES
        for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text())
    ]
    assert len(links) > 50
    broken = [
        (name, to.name, anchor)
        for name, to, anchor in links
        if not to.exists() or (anchor and anchor not in anchors(to))
    ]
    assert broken == []


def test_every_test_behind_a_guarantee_exists():
    named = re.findall(r"`((?:\w+/)*test_\w+\.py)(?:::(\w+))?`", (ROOT / "docs/guarantees.md").read_text())
    assert len(named) > 50
    assert [
        (path, test)
        for path, test in named
        if f"def {test or 'test_'}" not in (ROOT / "tests" / path).read_text()
    ] == []
