"""The manual's examples work as written. `blocks.py` says how each kind is run."""

import os
from pathlib import Path

import pytest
from manual.blocks import Reader, blocks
from manual.settings import SETTINGS

ROOT = Path(__file__).parents[2]
# Generated listings, figures, and pages that need a bucket, an engine or a cluster.
NOT_FOLLOWED = {
    *(
        "docs/reference/rules.md",
        "docs/reference/python.md",
        "docs/architecture.md",
        "docs/benchmarks.md",
    ),
    *("docs/storage.md", "docs/indexnow.md", "docs/spark.md"),
    "docs/guides/django.md",  # tests/django runs its command inside a project
}
FOLLOWED_IN_TEST_DEMO = "docs/guides/find-and-fix.md"
EVERY_PAGE = ["README.md", *(p.relative_to(ROOT).as_posix() for p in ROOT.glob("docs/**/*.md"))]
PAGES = sorted(page for page in EVERY_PAGE if page not in NOT_FOLLOWED and blocks(ROOT / page))


@pytest.mark.skipif(os.name != "posix", reason="the examples are for a POSIX shell")
@pytest.mark.parametrize("page", [page for page in PAGES if page != FOLLOWED_IN_TEST_DEMO])
def test_a_page_works_as_written(page, request, cli, monkeypatch, example_com):
    places = request.getfixturevalue(SETTINGS.get(page, "small_site"))
    reader = Reader(cli, monkeypatch, places or {})
    for block in blocks(ROOT / page):
        if block.is_run:
            reader.follow(block)


def test_few_examples_are_left_out():
    assert sum(not block.is_run for page in PAGES for block in blocks(ROOT / page)) <= 5


@pytest.mark.parametrize(
    "example",
    [
        "```sh\nsitemapkit urls missing.xml\n```",
        "```sh\nsitemapkit --version\n```\n```text\nsitemapkit, version none\n```",
        "```toml\nmax-url = 5\n```",
    ],
)
def test_a_wrong_example_is_caught(example, cli, monkeypatch):
    Path("page.md").write_text(example)
    reader = Reader(cli, monkeypatch, {})
    with pytest.raises(AssertionError):
        list(map(reader.follow, blocks(Path("page.md"))))
