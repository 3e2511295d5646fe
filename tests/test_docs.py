"""The examples in the README and the manual run, and what they assert holds."""

import re
from pathlib import Path

import pytest

import bayeslin as bl

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(EXAMPLE.findall(page.read_text())), page.name, "exec"), {})


def test_the_readme_links_to_every_page_and_to_nothing_missing():
    links = {ROOT / link for link in re.findall(r"\]\(([^)#]+)", PAGES[0].read_text())}
    assert {page.name for page in set(PAGES[1:]) - links} == {"index.md"}
    assert all(link.exists() for link in links)


def test_the_reference_has_every_public_name():
    reference = (ROOT / "docs" / "api.md").read_text()
    assert set(re.findall(r"\.\. auto\w+:: (?:bayeslin\.)?(\w+)", reference)) == set(bl.__all__)
