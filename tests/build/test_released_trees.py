"""`released/` holds two sources, and the trees that version 31e8ba9 wrote from them."""

import shutil
from pathlib import Path

import pytest
from support import BASE, homes, listing, snapshot
from support.written import build

import sitemapkit

RELEASED = Path(__file__).with_name("released")


@pytest.fixture(autouse=True)
def an_hour_later(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1790003600")


def test_a_built_tree_rebuilds_without_a_change():
    before = snapshot(shutil.copytree(RELEASED / "built", "out"))
    result = build(RELEASED / "pages.jsonl", max_urls=8)
    assert (result.written, result.findings, snapshot("out")) == (29, (), before)


@pytest.mark.parametrize("source", [RELEASED / "foreign.xml", "out/sitemap.xml"])
def test_a_split_tree_splits_again_without_a_change(source):
    before = snapshot(shutil.copytree(RELEASED / "split", "out"))
    result = sitemapkit.split(source, base_url=BASE, out="out", max_urls=8, gzip=False)
    assert (result.written, snapshot("out")) == (11, before)


def test_an_update_moves_no_url_and_dates_only_its_own_file():
    shutil.copytree(RELEASED / "built", "out")
    old_homes, old_dates = homes("out"), listing("out")
    build(update=[("/shop/0", "2026-09-01")], max_urls=8)
    assert homes("out") == old_homes
    redated = [name for name, day in listing("out").items() if day != old_dates[name]]
    assert redated == [old_homes[f"{BASE}shop/0"]]
