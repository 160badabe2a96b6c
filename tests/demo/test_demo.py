"""The demo finds what was planted in its shop. It is slow, so it runs in full only once."""

import json
import os
import re
import shutil
import subprocess
from html import escape
from pathlib import Path

import pytest
from lxml import html
from manual.blocks import Reader, blocks
from manual.settings import example_com  # noqa: F401
from support import write

import sitemapkit
from sitemapkit.demo import steps


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return sitemapkit.demo(tmp_path_factory.mktemp("demo"))


def by_name(result):
    return {section.name: section for section in result.sections}


def test_the_blogs_cause_is_found_and_its_fix_is_proved(demo):
    blog = by_name(demo.diagnosis)["blog"]
    assert blog.low < 0.44 * 0.75 + 0.56 * 0.12 < blog.high
    assert blog.drivers[0] == "depth"
    assert demo.experiment.verdict == "worked"
    assert demo.experiment.low < 0.56 * (0.75 - 0.12) < demo.experiment.high


def test_the_last_report_has_the_fall_the_note_and_both_engines(demo):
    found = by_name(demo.coverage)
    assert demo.coverage.dropped == ("brands",)
    assert found["catalog"].method == "totals"
    assert found["products"].change.urls_before < found["products"].urls
    [note] = demo.coverage.dated_notes
    assert note.comparisons[0].before.low > note.comparisons[0].after.high
    assert [other.engine for other in demo.coverage.others] == ["yandex"]
    text = html.parse(demo.report).getroot().text_content()
    for words in ("Sample data", "blog-links", note.text):
        assert words in text
    assert re.search("/ru/blog/[a-z]+/[а-я]", text)


@pytest.mark.skipif(os.name != "posix", reason="the examples are for a POSIX shell")
@pytest.mark.usefixtures("example_com")
def test_the_guide_that_starts_from_the_demo_works_as_written(demo, cli, monkeypatch):
    def copy_of_the_demo(progress):
        shutil.copytree(demo.report.parent, "sitemapkit-demo")
        return demo

    monkeypatch.setattr(sitemapkit, "demo", copy_of_the_demo)
    reader = Reader(cli, monkeypatch, {})
    for block in blocks(Path(__file__).parents[2] / "docs/guides/find-and-fix.md"):
        if block.is_run:
            reader.follow(block)


def test_the_demo_runs_again_but_keeps_out_of_others_folders(demo, cli, monkeypatch):
    write("sitemapkit-demo/mine.txt", "mine")
    assert cli("demo").exit_code == 2
    shutil.copytree(demo.report.parent, "sitemapkit-demo", dirs_exist_ok=True)
    monkeypatch.setattr(steps, "BUDGETS", [20] * 4)
    result = cli("demo")
    assert result.exit_code == 0
    assert result.stdout.count("20 URLs inspected") == 4


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_report_fits_a_phone_and_a_desk_and_draws_its_bars_to_scale(demo):
    # The report allows no script, so a page around it does the measuring.
    frames = "".join(
        f'<iframe width="{width}" srcdoc="{escape(demo.report.read_text("utf-8"))}"></iframe>'
        for width in (360, 800, 1000)
    )
    script = """onload = () => document.title = JSON.stringify([...Array(3).keys()].map(n => {
        const page = frames[n].document.documentElement;
        const width = name => page.querySelector(name).getBoundingClientRect().width;
        return [page.scrollWidth - page.clientWidth, width(".bar i") / width(".bar")];
    }))"""
    path = write("frames.html", f'<meta charset="utf-8">{frames}<script>{script}</script>')
    flags = "headless disable-gpu no-first-run disable-background-networking disable-sync dump-dom"
    flags += " disable-component-update user-data-dir=profile" + " no-sandbox" * (not os.geteuid())
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), path.resolve().as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout
    measured = json.loads(html.fromstring(dom).findtext("head/title"))
    assert measured == [[0, pytest.approx(demo.coverage.total.share, abs=0.01)]] * 3
