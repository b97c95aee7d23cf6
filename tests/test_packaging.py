"""What an installed gazeedge and its manual need, which a checkout has in any case."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_a_wheel_gets_every_file_of_the_packages():
    patterns = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["package-data"]["*"]
    files = [path for package in ("gazeedge", "firmware_py") for path in (ROOT / package).rglob("[!.]*.*")]
    data = [path for path in files if path.suffix != ".py" and "__pycache__" not in path.parts]
    assert data
    assert [path for path in data if not any(map(path.match, patterns))] == []


def test_the_manuals_links_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    links = [
        (page.name, page.parent / (file or page.name), anchor)
        for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"))
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    ]
    assert links
    assert [link for link in links if not link[1].exists() or (link[2] and link[2] not in anchors(link[1]))] == []
