"""The manual is whole and current. Its examples are run in tests/manual."""

import re
import runpy
from pathlib import Path

import click
import pytest

import sitemapkit

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]


@pytest.fixture(scope="module")
def generator():
    return runpy.run_path(str(ROOT / "tools" / "make_docs.py"))


def read(page):
    return page.read_text(encoding="utf-8")


def prose(page):
    return re.sub(r"(?ms)^```.*?^```$", "", read(page))


def links(page):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))


def test_the_references_are_current(generator):
    for page, text in generator["pages"]().items():
        assert read(page) == text, "run: make docs"


def test_every_command_and_option_has_its_words(generator):
    for name, ctx in generator["commands"]().items():
        assert ctx.command.help, name
        for option in ctx.command.params:
            assert not isinstance(option, click.Option) or option.help, f"{name} {option.opts}"


def test_every_export_has_its_words(generator):
    described = {each.name: each for each in generator["definitions"]()}
    assert set(sitemapkit.__all__) <= set(described)
    assert [name for name, each in described.items() if each.kind != "alias" and not each.doc] == []


def test_links_lead_somewhere():
    for page in PAGES:
        for name, anchor in links(page):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            if anchor:
                titles = re.findall(r"(?m)^#+ (.*)", prose(target).lower())
                anchors = {re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles}
                assert anchor in anchors, f"{page.name}: {name}#{anchor}"
