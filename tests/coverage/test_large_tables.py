"""Tables on disk, in many parts, give what the same tables give in memory."""

import random
import shutil
from dataclasses import asdict
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from support import BASE, urlset, write

import sitemapkit
from sitemapkit.core.errors import SourceError
from sitemapkit.coverage import kept_pages, spilled
from sitemapkit.coverage.drivers import sections as drivers
from sitemapkit.coverage.experiments import pairs
from sitemapkit.coverage.imports import digests, large_tables
from sitemapkit.demo.google import PassingClock
from sitemapkit.tables import lines

NOW = 1_800_000_000  # 2027-01-15
URLS = [f"{BASE}{name}/{n % 3}/{n}" for name in ("shop", "blog") for n in range(300)]
FILES = ("then.csv", "now.csv", "crawl.csv", "a.log", "b.log")


def write_site():
    """Write a tree and its evidence, with repeats, gaps and conflicts. Return the true statuses."""
    rng = random.Random(1)
    write("site/sitemap.xml", urlset(URLS + URLS[:5] + URLS[:1] * 200))
    truth = {url: rng.random() < (0.2 if "/2/" in url else 0.8) for url in URLS[3:]}
    words = {True: "indexed", False: "Soft 404"}
    then = [f"{url},indexed,2026-12-10" for url in URLS]
    now = [
        f"{url},{words[is_in]},{13 + n % 2}/01/2027" for n, (url, is_in) in enumerate(truth.items())
    ]
    now += [f"{URLS[3]},{words[not truth[URLS[3]]]},02/01/2027"] * 300
    now += [f"{URLS[0]},{words[n % 2 == 0]},14/01/2027" for n in range(300)]
    crawl = [f'{url},200,{n % 5},"{n},5",b{n % 4}' for n, url in enumerate(URLS[20:])]
    crawl += [f"{URLS[20]},200,9,1,b9"] * 300 + [f"{BASE}lost,200,1,1,b0"]
    for name, header, rows in (
        ("then.csv", "url,status,date", then),
        ("now.csv", "url,status,date", now),
        ("crawl.csv", "url,status_code,depth,price,group", crawl),
    ):
        write(name, "\n".join([header, *rows]))
    paths = [url.removeprefix(BASE) for url in (*URLS[::4], *URLS[:1] * 200, f"{BASE}cart")]
    hit = '192.0.2.1 - - [1{}/Jan/2027:10:00:00 +0000] "GET /{} HTTP/1.1" 200 5 "-" "Googlebot"\n'
    hits = [hit.format(n % 2, path) for n, path in enumerate(paths)]
    write("a.log", "".join(hits))
    write("b.log", "".join(hits[:100]))
    return truth


def in_small_parts(monkeypatch):
    for module in (spilled, kept_pages, large_tables, pairs):
        monkeypatch.setattr(module, "PART_BYTES", 40_000)
    monkeypatch.setattr(spilled, "_SLOT_BITS", 2)
    monkeypatch.setattr(large_tables, "ROWS_ALWAYS_HELD", 100)
    monkeypatch.setattr(digests, "_SORTED_BYTES", 1_000)
    monkeypatch.setattr(lines, "BLOCK_BYTES", 10_000)


def take(store):
    return sitemapkit.import_(FILES, site=BASE, store=store, clock=PassingClock(NOW))


def results(store):
    given = {"store": store, "clock": PassingClock(NOW)}
    lists = (None, "unlisted", "outside")
    tables = [sitemapkit.pages("site", only=only, **given).frame.rows(named=True) for only in lists]
    return asdict(sitemapkit.coverage("site", **given)), tables


def test_a_site_in_parts_gives_the_same_as_in_memory(monkeypatch):
    truth = write_site()
    monkeypatch.setattr(drivers, "MOST_ANSWERS", 200)
    imported, (report, tables) = take("whole.db"), results("whole.db")
    found = {row["loc"]: row for row in tables[0]}
    assert list(found) == URLS
    assert {url: found[url]["status"] == "indexed" for url in truth} == truth
    assert (found[URLS[0]]["visits"], found[URLS[21]]["price"]) == (201, 1.5)
    assert [[row["loc"] for row in rows] for rows in tables[1:]] == [
        [f"{BASE}lost"],
        [f"{BASE}cart"],
    ]
    assert [(s["drivers"], s["change"]["verdict"]) for s in report["sections"]] == [
        (("subfolder",), "fall")
    ] * 2

    in_small_parts(monkeypatch)
    in_parts = take("parts.db")
    assert (in_parts.imports, in_parts.logs) == (imported.imports, imported.logs)
    assert [(f.rule, f.count) for f in in_parts.findings] == [("import-status-conflict", 300)]
    assert results("parts.db") == (report, tables)


def test_a_store_of_the_last_release_opens_whole_and_knows_its_files(monkeypatch):
    """format-2.sqlite is what the release with that format made of `write_site`'s files."""
    write_site()
    shutil.copy(Path(__file__).with_name("format-2.sqlite"), "old.db")
    take("new.db")
    assert results("old.db") == results("new.db")
    assert not any(each.new for each in take("old.db").imports)
    in_small_parts(monkeypatch)
    assert not any(each.new for each in take("old.db").imports)


@pytest.mark.parametrize(
    ("last", "expected"),
    [("02/13/2026", date(2026, 3, 4)), ("13/02/2026", date(2026, 4, 3)), ("soon", ":602: 'soon'")],
)
def test_one_late_row_decides_how_all_dates_are_read(monkeypatch, last, expected):
    in_small_parts(monkeypatch)
    rows = "".join(f"{url},indexed,03/04/2026\n" for url in URLS)
    path = write("dates.csv", f"url,status,date\n{rows}{BASE}last,indexed,{last}\n")
    if isinstance(expected, date):
        assert sitemapkit.import_(path, store="store.db").imports[0].date == expected
    else:
        with pytest.raises(SourceError, match=expected):
            sitemapkit.import_(path, store="store.db")


def test_a_split_in_parts_is_the_same_and_its_list_is_sorted(monkeypatch):
    urls = pl.Series([f"{BASE}{n}" for n in range(5_001)])
    whole = pl.concat(pairs.split([urls], "key"))
    in_small_parts(monkeypatch)
    parts = pairs.split([urls[:900], urls, urls[:1].new_from_index(0, 5_000)], "key")
    assert len(list(parts)) > 3
    assert pl.concat(parts).equals(whole)
    assert pl.concat(pairs.to_fix(parts))["loc"].to_list() == sorted(whole.filter("fix")["loc"])


def test_long_rows_come_in_small_parts_in_the_order_of_their_keys(monkeypatch):
    monkeypatch.setattr(spilled, "PART_BYTES", 20_000)
    rng = random.Random(2)
    keys = [rng.getrandbits(58) for _ in range(400)]  # all in the first range
    rows = pl.Series("key", keys, pl.UInt64).to_frame().with_columns(text=pl.lit("x" * 500))
    with spilled.new_spill() as spill:
        parts = list(spilled.KeyRanges(spill, rows.iter_slices(50)).map(lambda r: r.sort("key")))
    assert max(map(spilled.size_of, parts)) < 3 * spilled.PART_BYTES
    assert pl.concat(parts)["key"].to_list() == sorted(keys)
