"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import warnings
from pathlib import Path

import pytest

from gpuclust import datasets
from gpuclust.cli import run
from gpuclust.core.dissimilarities import DISSIMILARITIES
from gpuclust.errors import GpuclustWarning

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(page):
    """Each block of Python, and each gpuclust command in a block of shell, in order."""
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S):
        if language == "python":
            yield text
        elif language == "sh":
            lines = text.replace("\\\n", " ").splitlines()
            yield from (
                shlex.split(line, comments=True)[1:] for line in lines if line.startswith("gpuclust ")
            )


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    tables = [datasets.make_customers(random_state=seed)[0] for seed in (0, 1)]
    if "[tutorial](tutorial.md)'s file" in page.read_text(encoding="utf-8"):
        tables = datasets.make_customer_months()
    for name, table in zip(("customers.csv", "next_month.csv"), tables, strict=True):
        table.to_csv(name, index=False)
    names, known = {"__name__": "example"}, set(DISSIMILARITIES)
    warnings.simplefilter("ignore", GpuclustWarning)
    try:
        for example in examples(page):
            if isinstance(example, str):
                exec(compile(example, page.name, "exec"), names)
            else:
                assert run(example) == 0, example
    finally:
        for added in set(DISSIMILARITIES) - known:
            del DISSIMILARITIES[added]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), (path, anchor)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
