"""Sections on their own schedules: --only and --wait."""

import sqlite3
import threading
from pathlib import Path

import pytest
from support import homes, locs, pages, rules, snapshot
from support.written import build, links

import sitemapkit
from sitemapkit.build.publish.destination import holding
from sitemapkit.storage.addresses import place_at

SHOP, NEWS = pages("shop", 30), pages("news", 12)


def files_of(section):
    return {name: each for name, each in snapshot("out").items() if f"-{section}" in name}


def test_it_replaces_one_section_whatever_the_options():
    build(SHOP + NEWS, max_urls=20)
    before, fresh = files_of("shop"), [*pages("news", 12, 2), *pages("2027", 1)]
    result = build([*fresh, SHOP[0]], only="news", gzip=False, max_urls=5, repack=True)
    assert files_of("shop") == before
    assert locs("out") == sorted(SHOP + fresh)
    assert all("news" in homes("out")[url] for url in fresh)
    assert (result.rows, result.written, result.duplicates) == (14, 13, 1)
    assert {each.name: each.urls for each in result.sections} == {"shop": 30, "news": 13}


def test_from_a_whole_list_it_takes_only_that_section():
    build(SHOP + NEWS)
    result = build([*pages("shop", 40), *pages("news", 13), "/about"], only="news")
    assert locs("out") == sorted(SHOP + pages("news", 13))
    assert (result.written, result.excluded) == (13, 41)


def test_it_runs_only_the_sections_query():
    with sqlite3.connect("site.db") as database:
        database.execute("CREATE TABLE news (url)")
        database.executemany("INSERT INTO news VALUES (?)", zip(pages("news", 14)))
    database.close()
    build(SHOP + NEWS)
    sections = [
        {"name": "shop", "sql": "SELECT url FROM missing"},
        {"name": "news", "sql": "SELECT url FROM news"},
    ]
    build("missing.csv", database="site.db", sections=sections, only="news")
    assert locs("out") == sorted(SHOP + pages("news", 14))


def test_the_guards_hold():
    build(SHOP + pages("news", 300))
    before = snapshot("out")
    Path("empty.csv").write_text("loc\n")
    for rows in (NEWS, "empty.csv", SHOP):
        with pytest.raises(sitemapkit.ShrinkError):
            build(rows, only="news")
    with pytest.raises(sitemapkit.SourceError, match="no such section"):
        build(SHOP + pages("news", 300), only="nwes")
    assert snapshot("out") == before
    build(
        "empty.csv",
        only="news",
        sections=[{"name": "news", "prefix": "/news/", "may_be_empty": True}],
    )
    assert locs("out") == sorted(SHOP)


def test_it_needs_a_whole_tree():
    with pytest.raises(sitemapkit.SourceError, match="whole list first"):
        build(NEWS, only="news")
    build(SHOP + NEWS)
    Path("out/sitemap-shop-1.xml.gz").write_bytes(b"junk")
    with pytest.raises(sitemapkit.SourceError, match="damaged"):
        build(NEWS, only="news")


def page(language, number):
    return {
        "loc": f"/{language}/{number}",
        "section": language,
        "language": language,
        "group": str(number),
    }


def test_links_to_other_sections_are_kept():
    build([page(language, n) for language in ("en", "de", "fr") for n in range(3)])
    before, expected = snapshot("out"), links()
    assert not build([page("de", n) for n in range(3)], only="de").findings
    assert snapshot("out") == before
    others = files_of("en")
    result = build([page("de", n) for n in (1, 2, 3)], only="de")
    assert rules(result) == {"hreflang_other_sections": 1}
    assert files_of("en") == others
    assert links()["/de/1"] == expected["/de/1"]
    assert "/de/0" not in links()


def test_it_takes_a_section_in_all_its_languages():
    def site(count):
        return [url for code in ("en", "de") for url in pages(f"{code}/news", count)]

    build(site(10) + pages("en/shop", 10), split_languages=True)
    result = build(site(11), only="news", split_languages=True)
    assert {s.name: s.urls for s in result.sections} == {
        "news-en": 11,
        "news-de": 11,
        "shop-en": 10,
    }


def test_wait_queues_for_the_lock():
    lock = holding(place_at("out"), dry_run=False)
    lock.__enter__()
    with pytest.raises(sitemapkit.BusyError):
        build(SHOP, wait=0.05)
    leave = threading.Thread(target=lock.__exit__, args=(None, None, None))

    def progress(what, count):
        if "waiting" in what and not leave.ident:
            leave.start()

    build(SHOP, wait=30, progress=progress)
    leave.join()
    assert locs("out") == sorted(SHOP)
