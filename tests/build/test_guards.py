"""Runs that would lose much of a site stop, and ordinary nights do not."""

import contextlib
import random
import sqlite3
from datetime import date, timedelta
from pathlib import Path

import pytest
from support import BASE, index, listing, locs, pages, rules, snapshot, urlset, write
from support.written import build

import sitemapkit
from sitemapkit import ShrinkError


@pytest.fixture
def on_day(monkeypatch):
    return lambda day: monkeypatch.setenv("SOURCE_DATE_EPOCH", str(1_790_000_000 + day * 86_400))


@pytest.mark.parametrize(
    ("before", "after", "stops"),
    [
        ((400, 0), (300, 0), False),
        ((400, 0), (299, 0), True),
        ((10, 0), (6, 0), False),
        ((10, 0), (5, 0), True),
        ((9, 0), (1, 0), False),
        ((500, 10), (500, 1), False),
        ((500, 10), (500, 0), True),
        ((2000, 200), (2000, 100), False),
        ((2000, 200), (2000, 99), True),
        ((2000, 40), (1900, 19), True),
    ],
)
def test_the_loss_of_one_night(before, after, stops):
    old, new = (pages("a", a) + pages("b", b) for a, b in (before, after))
    build(old)
    published = snapshot("out")
    if stops:
        with pytest.raises(ShrinkError, match="--allow-shrink") as stopped:
            build(new + pages("c", 500))
        assert stopped.value.counts == {
            "published": len(old),
            "removed": len(old) - len(new),
            "remaining": len(new) + 500,
        }
        assert snapshot("out") == published
    assert build(new, allow_shrink=stops).written == len(locs("out")) == len(new)


@pytest.mark.parametrize("emptied", ["", "loc,lastmod\n", "\n\n"])
def test_an_empty_source_stops_only_a_run_that_removes_urls(emptied):
    sources = [write("a.txt", "\n".join(pages("a", 50))), write("b.csv", emptied)]
    build(sources)
    build([sources[0], write("c.txt", "/a/extra")])
    with pytest.raises(ShrinkError, match=r"b\.csv gave no rows"):
        build(sources)
    assert build(sources, may_be_empty="b.csv").written == len(locs("out")) == 50
    assert build(pages("a", 49), remove=sources[1]).written == 49


def test_a_section_that_may_be_empty_may_also_vanish():
    with contextlib.closing(sqlite3.connect("site.db", isolation_level=None)) as database:
        database.execute("create table posts (url)")
        database.executemany("insert into posts values (?)", zip(pages("n", 200)))
        news = {"name": "news", "sql": "select url from posts"}
        build(pages("a", 20), sections=[news], database="site.db")
        database.execute("delete from posts")
    with pytest.raises(ShrinkError, match="query news"):
        build(pages("a", 20), sections=[news], database="site.db")
    build(pages("a", 19), sections=[news | {"may_be_empty": True}], database="site.db")
    assert len(locs("out")) == 19


@pytest.mark.parametrize("elsewhere", [False, True])
def test_half_the_site_over_14_days(on_day, elsewhere):
    def night(day, count, **options):
        on_day(day)
        if elsewhere and day:
            options |= {"out": f"out{day}", "previous": f"out{day - 3 or ''}"}
        return build(pages("a", count), **options)

    for day, count in zip(range(0, 15, 3), (200, 170, 145, 120, 101), strict=True):
        night(day, count)
    with pytest.raises(ShrinkError, match="had 200 URLs") as stopped:
        night(15, 100)
    assert stopped.value.counts["recent_peak"] == 200
    night(15, 100, allow_shrink=True)
    assert night(18, 99).written == 99


def test_older_losses_and_named_removals_do_not_add_up(on_day):
    for day, count in ((0, 200), (1, 150), (16, 110), (17, 90)):
        on_day(day)
        build(pages("a", count))
    build(remove=pages("a", 60, start=30))
    on_day(40)
    assert not build(pages("a", 30)).files_written
    build(pages("a", 29))
    build(remove=pages("a", 19, start=10))
    assert build(pages("a", 9)).written == 9


def test_ordinary_turnover_trips_no_guard(on_day):
    """Stock turns over and follows the seasons, offers last a week, and news lasts two days.

    Stock grows for three weeks and shrinks for five, so the guard's 14 days pass several times.
    """
    rng, today = random.Random(5), date(2026, 9, 21)
    products, offers, news, made = pages("p", 600), {}, {}, 1000
    for day in range(56):
        on_day(day)
        season = 1.004 if day < 21 else 0.996
        size = round(len(products) * season)
        products = rng.sample(products, round(len(products) * rng.uniform(0.93, 0.99)))
        products += pages("p", size - len(products), start=(made := made + 100))
        offers[day] = pages("offers", rng.randint(1, 4), start=made)
        news[day] = pages("news", 3 if day % 7 > 4 else rng.randint(40, 60), start=made)
        article = {"publication_name": "N", "publication_language": "en", "title": "T"}
        article["publication_date"] = str(today + timedelta(day))
        rows = [{"loc": url} for url in products + pages("help", 10)]
        rows += [{"loc": url} for n in range(day - 6, day + 1) for url in offers.get(n, ())]
        rows += [{"loc": url, "news": article} for n in (day - 1, day) for url in news.get(n, ())]
        result = build(rows, gzip=False)
    assert result.written == len(locs("out")) == len(rows)


@pytest.mark.parametrize("name", ["sitemap_index.xml", "sitemap-index.xml", "wp-sitemap.xml"])
def test_another_tools_tree_beside_ours(name):
    write(f"out/{name}", index([f"{BASE}post-sitemap.xml"]))
    write("out/post-sitemap.xml", urlset(pages("a", 80)))
    with pytest.raises(ShrinkError, match="60 of 80") as stopped:
        build(pages("a", 20))
    assert rules(stopped.value) == {"other_tree": 1}
    assert "other_tree" in rules(build(pages("a", 80)))
    assert "other_tree" in rules(build(pages("a", 80)))
    Path("out", name).unlink()
    assert "other_tree" not in rules(build(pages("a", 80)))


def test_a_sections_index_stays_while_the_section_does(site):
    build(pages("a", 30) + pages("b", 10))
    for count in (30, 31):
        result = build(pages("a", count), allow_shrink=True)
        assert result.submit == (f"{BASE}sitemap-a.xml",)
        assert listing("out", "sitemap-a.xml") == listing("out")
    site.routes = {f"/{name}": data for name, (data, _) in snapshot("out").items()}
    assert build(pages("a", 31), "fresh", previous=site.url).submit == result.submit


@pytest.mark.parametrize("sections", ["a", "ab"])
def test_an_update_refuses_a_tree_that_lost_its_index_and_a_file(sections):
    build([url for name in sections for url in pages(name, 20)], max_urls=10)
    Path("out/sitemap.xml").unlink()
    Path("out/sitemap-a-2.xml.gz").unlink()
    with pytest.raises(sitemapkit.SourceError, match="whole list"):
        build(update=["/a/new"], max_urls=10)


@pytest.mark.parametrize("failing", [0, 1, 3])
def test_a_failed_rename_is_partial_only_after_a_change(monkeypatch, failing):
    build(pages("a", 20) + pages("b", 20))
    before, steps, rename = snapshot("out"), iter(range(9)), Path.replace

    def replace(draft, target):
        if next(steps) == failing:
            raise OSError(28, "No space left on device")
        return rename(draft, target)

    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(sitemapkit.PublishError) as stopped:
        build(pages("a", 21) + pages("b", 21))
    assert stopped.value.kind == ("partial" if failing else "publish")
    assert (snapshot("out") != before) == bool(failing)


def test_a_section_may_turn_over_but_not_be_cut_to_a_tenth():
    shop = pages("shop", 2000)
    build(shop + pages("jobs", 300) + pages("blog", 90))
    build(shop + pages("jobs", 300, 160) + pages("blog", 90))
    with pytest.raises(sitemapkit.ShrinkError, match="blog: 89 of 90"):
        build(shop + pages("jobs", 300, 160) + pages("blog", 1))
