"""lastmod from content: a page is dated by the run that sees it change or appear."""

import contextlib
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest
from support import (
    BASE,
    Crash,
    assert_valid,
    content,
    crashing_at,
    index,
    rules,
    serving,
    snapshot,
    urlset,
    write,
)
from support.written import build, entries, short

import sitemapkit

START = 1_790_000_000


@pytest.fixture
def night(monkeypatch):
    def start(number):
        epoch = START + number * 86_400
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(epoch))
        return datetime.fromtimestamp(epoch, UTC).isoformat()

    start(0)
    return start


def rows(**hashes):
    return [{"loc": f"/{name}", "content_hash": value} for name, value in hashes.items()]


def dates(out="out"):
    return {short(entry["loc"])[1:]: entry.get("lastmod") for entry in entries(out)}


def test_a_page_is_dated_when_it_changes_or_appears(night, shared):
    build(rows(a="1", b="1", c="1"))
    assert dates() == {"a": None, "b": None, "c": None}
    first = night(1)
    build(rows(a="2", b="1", c=" 1 ", d="1"))
    assert dates() == {"a": first, "b": None, "c": None, "d": first}
    night(2)
    before = snapshot("out")
    build(rows(a="2", b="1", c="1", d="1"))
    assert snapshot("out") == before
    third = night(3)
    build(rows(a="1", b="1", c="1", d="1"))
    assert dates() == {"a": third, "b": None, "c": None, "d": first}
    assert_valid("out", shared)
    assert sitemapkit.check("out", base_url=BASE).ok


def test_the_first_run_keeps_dates_and_changes_no_page(night):
    build([("/a", "2020-01-01"), ("/b", "2020-01-02")])
    result = build(rows(a="1", b="1", c="1"))
    assert dates() == {"a": "2020-01-01", "b": "2020-01-02", "c": None}
    assert [(each.added, each.changed) for each in result.sections] == [(1, 0)]


def test_digests_alone_are_stored(night):
    build(["/a", "/b"])
    build(rows(a="1", b="1"))
    now = night(1)
    build(rows(a="1", b="2"))
    assert dates() == {"a": None, "b": now}


def test_the_source_dates_a_page_only_on_its_first_night(night):
    build([row | {"lastmod": "2020-01-01"} for row in rows(a="1", b="1")])
    now = night(1)
    build([row | {"lastmod": "2021-01-01"} for row in rows(a="1", b="2")])
    assert dates() == {"a": "2020-01-01", "b": now}


def test_a_night_without_hashes_loses_nothing(night):
    build(rows(a="1", b="1"))
    first = night(1)
    build(rows(a="2", b="1"))
    night(2)
    build(rows(a="", b="1"))
    assert rules(build(["/a", "/b"])) == {"content_hashes_missing": 1}
    later = night(3)
    build(rows(a="2", b="2"))
    assert dates() == {"a": first, "b": later}


def test_a_source_with_its_own_dates_ends_the_tracking(night):
    build(rows(a="1"))
    assert not build([("/a", "2020-01-01")]).findings
    assert b"content" not in content("out/sitemap-other-1.xml.gz")


def test_the_state_shows_no_hash_and_no_equal_pages(night):
    secret = "0123456789abcdef0123456789abcdef"
    build(rows(a=secret, b=secret))
    text = b"".join(map(content, Path("out").iterdir())).decode()
    assert secret[:8] not in text
    first, second = (part[:12] for part in text.split("<!--content ")[1:])
    assert first != second


def test_the_digest_is_a_stored_format(night):
    import hashlib

    build(rows(a="v1"))
    digest = hashlib.sha256(f"{BASE}a\nv1".encode()).hexdigest()[:12]
    assert f"</loc><!--content {digest}--></url>".encode() in content("out/sitemap-other-1.xml.gz")


def test_the_state_survives_updates_splits_and_previous(night):
    build(rows(a="1", b="1", c="1"))
    first = night(1)
    build(update=rows(a="2", b="1", d="1"))
    build(update=["/c"])
    sitemapkit.split("out/sitemap.xml", base_url=BASE, out="out", max_urls=2)
    second = night(2)
    with serving() as site:
        site.routes |= {f"/{path.name}": path.read_bytes() for path in Path("out").iterdir()}
        build(rows(a="2", b="1", c="2", d="1", e="1"), out="fresh", previous=site.url)
    assert dates("fresh") == {"a": first, "b": None, "c": second, "d": first, "e": second}


def test_a_killed_first_run_makes_no_page_look_new(night):
    for stop in range(4):
        shutil.rmtree("out", ignore_errors=True)
        with contextlib.suppress(Crash), crashing_at(stop):
            build(rows(a="1", b="1", c="1"), max_urls=1)
        build(rows(a="1", b="1", c="1"), max_urls=1)
        assert dates() == dict.fromkeys("abc")


def test_another_tools_dates_are_taken_over(night):
    write("out/sitemap_index.xml", index([f"{BASE}post-sitemap.xml"]))
    write(
        "out/post-sitemap.xml",
        urlset([f"<url><loc>{BASE}a</loc><lastmod>2020-01-01</lastmod></url>"]),
    )
    build(rows(a="1", b="1"), index_name="sitemap_index.xml")
    text = content("out/sitemap-other-1.xml.gz").decode()
    assert "a</loc><lastmod>2020-01-01<" in text
    assert text.count("<lastmod>") == 1


def test_a_static_site(night):
    def page(name, text, asset):
        head = f'<head><title>T</title><script src="/app.{asset}.js"></script></head>'
        write(f"site/{name}.html", f"<!doctype html><html>{head}<main>{text}</main></html>")

    page("a", "One", 1), page("b", "Two", 1)
    build("site", lastmod_from_content=True)
    now = night(1)
    page("a", "One", 2), page("b", "Three", 2)
    build("site", lastmod_from_content=True)
    assert dates() == {"a.html": None, "b.html": now}


def test_the_flag_needs_content():
    with pytest.raises(sitemapkit.SourceError, match="content_hash"):
        build(["/a"], lastmod_from_content=True)


def test_the_state_survives_in_a_bucket(night, s3):
    out = "s3://site/maps"
    build(rows(a="1", b="1"), out=out, index_name="all.xml")
    now = night(1)
    build(rows(a="1", b="2"), out=out, only="other")
    build(rows(a="1", b="2"), previous=f"{out}/all.xml", index_name="sitemap.xml")
    assert dates() == {"a": None, "b": now}


def test_a_source_that_stamps_today_on_every_url_is_reported(night):
    today = [{"loc": f"/{number}", "lastmod": night(0)} for number in range(30)]
    assert "lastmod_identical" in rules(build(today))
    assert "lastmod_identical" not in rules(build(update=today))
    night(5)
    assert "lastmod_identical" not in rules(build(today))
