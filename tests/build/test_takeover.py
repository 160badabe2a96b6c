"""--index-name, and what a run tells its operator."""

import gzip
import logging
from pathlib import Path

import pytest
from support import BASE, index, listing, pages, rules, serving, snapshot, urlset, write
from support.written import build

import sitemapkit

SHOP = pages("shop", 30)


def old_tree(name):
    text = index([f"{BASE}maps/shop.xml", f"{BASE}page-sitemap.xml"]).encode()
    write(f"out/{name}", gzip.compress(text) if name.endswith(".gz") else text)
    write("out/maps/shop.xml", urlset(SHOP[:20]))
    write("out/page-sitemap.xml", urlset(SHOP[20:]))
    write("out/feed.xml", "<rss/>")


@pytest.mark.parametrize(
    "name", ["sitemap_index.xml", "sitemap.xml.gz", "sitemap-index.xml", "all.xml"]
)
def test_it_takes_over_an_index(name):
    old_tree(name)
    with pytest.raises(sitemapkit.ShrinkError):
        build(SHOP[:5], index_name=name)
    result = build(SHOP, index_name=name, update_robots="out/robots.txt")
    assert result.files_obsolete == ("maps/shop.xml", "page-sitemap.xml")
    assert result.had_previous
    assert result.indexes == (BASE + name,)
    assert "other_tree" not in rules(result)
    assert list(listing("out", name)) == ["sitemap-shop-1.xml.gz"]
    assert Path("out/page-sitemap.xml").exists()
    assert Path("out/robots.txt").read_text() == f"Sitemap: {BASE}{name}\n"

    assert not build(SHOP).files_written  # the name stays without the option
    build(update=["/shop/new"])
    assert not Path("out/sitemap.xml").exists()


def test_dates_that_would_be_lost_are_reported():
    write("out/all.xml", urlset([f"<url><loc>{BASE}a</loc><lastmod>2020-01-01</lastmod></url>"]))
    assert rules(build(["/a"], index_name="all.xml", dry_run=True)) == {"dates_not_taken_over": 1}
    assert not build([("/a", "2021-01-01")], index_name="all.xml").findings


def test_the_old_tree_can_be_the_source():
    old_tree("sitemap_index.xml")
    result = build("out/sitemap_index.xml", index_name="sitemap_index.xml")
    assert (result.written, len(result.files_obsolete)) == (30, 2)


def test_renaming_removes_our_old_index_and_its_line():
    build(SHOP, update_robots="robots.txt")
    result = build(SHOP, index_name="all.xml", update_robots="robots.txt")
    assert (result.files_written, result.files_removed) == (("all.xml",), ("sitemap.xml",))
    assert Path("robots.txt").read_text() == f"Sitemap: {BASE}all.xml\n"


def test_previous_finds_the_named_index():
    build(SHOP, index_name="all.xml")
    published = {name: data for name, (data, _) in snapshot("out").items()}
    with serving() as site:
        site.routes |= {f"/{name}": data for name, data in published.items()}
        for out, previous in (("a", site.url), ("b", "out")):
            result = build(SHOP[::-1], out=out, previous=previous, index_name="all.xml")
            assert {name: data for name, (data, _) in snapshot(out).items()} == published
            assert not result.files_obsolete


@pytest.mark.parametrize(
    "name", ["../a.xml", "a/b.xml", "a", "", "sitemap-a-1.xml", "sitemap-shop.xml"]
)
def test_unfit_names_are_refused(name):
    with pytest.raises(sitemapkit.ConfigError, match="index-name"):
        build(SHOP + pages("blog", 10), index_name=name)


def test_a_run_logs_times_and_counts(caplog):
    write("a.txt", "\n".join(SHOP) + "\n"), write("b.csv", "loc\n/x\n/x\n")
    seen = set()
    with caplog.at_level(logging.INFO, "sitemapkit"):
        result = build(["a.txt", "b.csv"], progress=lambda what, _: seen.add(what))
    assert [(each.name, each.rows) for each in result.sources] == [("a.txt", 30), ("b.csv", 2)]
    stages = ["open", "read", "merge", "plan", "write", "publish"]
    assert list(result.timings) == [*stages, "total"]
    assert [each.stage for each in caplog.records if hasattr(each, "stage")] == stages
    assert seen == {"rows read", "files written"}
