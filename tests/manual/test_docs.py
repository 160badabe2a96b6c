"""The manual is whole and current. Its examples are run in tests/manual."""

import re
import runpy
from pathlib import Path

import click
import pytest

import sitemapkit

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md")]
FIGURES = [
    ("build.md", "sections.labels.MAX_FOLDER_SECTIONS", "The {} largest folders"),
    ("build.md", "sections.labels.MIN_FOLDER_URLS", "of at least {} URLs"),
    ("nightly.md", "build.guards.FEWEST_URLS", "A section of {} URLs or more would fall"),
    ("nightly.md", "build.guards.SITE_SHARE", "or over {:.0%} and at least"),
    ("nightly.md", "build.guards.SLOW_LOSS_DAYS", "in the last {} days"),
    ("coverage-method.md", "coverage.stats.draws.FRESH_DAYS", "{} days"),
    ("coverage-method.md", "coverage.engines.google.inspection.IMPRESSION_DAYS", "last {} days"),
    ("indexnow.md", "build.indexnow.settings.URLS_A_CALL", "up to {:,} URLs"),
    ("indexnow.md", "build.indexnow.settings.BACKLOG", "More than {:,} would wait"),
    ("storage.md", "build.publish.lease.DEAD_SECONDS", "for {:.0f} seconds"),
]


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


def test_every_maximum_is_on_the_page_of_limits():
    template, package = read(ROOT / "tools/reference/limits.md.jinja"), ROOT / "src/sitemapkit"
    maxima = {
        ".".join([*path.relative_to(package).with_suffix("").parts, name])
        for path in package.rglob("*.py")
        for name in re.findall(r"(?m)^MAX_\w+", read(path))
    }
    held = {name for _, name, _ in FIGURES}
    assert {name for name in maxima - held if f'"{name}"' not in template} == set()


@pytest.mark.parametrize(("page", "name", "words"), FIGURES)
def test_a_figure_in_the_text_is_the_codes(generator, page, name, words):
    text = " ".join(read(ROOT / "docs" / page).split())
    assert words.format(generator["constant"](name)) in text


def test_the_readme_leads_to_every_page():
    named = {ROOT / name for name, _ in links(PAGES[0])}
    assert [page.name for page in PAGES[1:] if page not in named] == []


def test_links_lead_somewhere():
    for page in PAGES:
        for name, anchor in links(page):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            if anchor:
                titles = re.findall(r"(?m)^#+ (.*)", prose(target).lower())
                anchors = {re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles}
                assert anchor in anchors, f"{page.name}: {name}#{anchor}"
