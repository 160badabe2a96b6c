"""`overview` says what `coverage` would, or less."""

import datetime
import json
import shutil
import zipfile
from pathlib import Path

import pytest
from support import BASE, write
from support.google import BLOG, PRODUCTS, inspect

import sitemapkit
from sitemapkit.coverage.clock import DAY, day_of
from sitemapkit.demo.yandex import SEARCHABLE, host_entry

STORE = {"store": "store.db"}
TODAY = datetime.datetime.now(datetime.UTC).date()


def rows(clock=None):
    return {site.site: site.engines for site in sitemapkit.overview(**STORE, clock=clock).sites}


def import_totals(sitemap, then, now, site=None):
    """Import a chart of 1,000 pages, of which so many were indexed a month ago and yesterday."""
    days = [f"{TODAY - datetime.timedelta(n)},{1000 - x},{x},0" for n, x in ((31, then), (1, now))]
    with zipfile.ZipFile("export.zip", "w") as export:
        export.writestr("Chart.csv", "\n".join(["Date,Not indexed,Indexed,Impressions", *days]))
        export.writestr("Metadata.csv", f"Property,Value\nSitemap,{sitemap}")
    sitemapkit.import_(["export.zip"], site=site, **STORE)


def import_table(urls, indexed, **options):
    lines = [f"{url},{'yes' if n < indexed else 'no'}" for n, url in enumerate(urls)]
    sitemapkit.import_([write("table.csv", "\n".join(["url,indexed", *lines]))], **STORE, **options)


def test_both_engines_share_a_row_that_agrees_with_coverage(google, yandex, tree):
    inspect(google, 100)
    sitemapkit.inspect(tree, engine="yandex", clock=google.clock, **STORE)
    google.clock.sleep(3 * DAY)
    Path(tree).rename("moved")
    [(site, engines)] = rows(google.clock).items()
    assert (site, list(engines)) == ("example.com", ["google", "yandex"])
    for engine, found in engines.items():
        total = sitemapkit.coverage("moved", engine=engine, clock=google.clock, **STORE).total
        assert (found.share, found.low, found.high) == (total.share, total.low, total.high)
        assert (found.age_days, found.outdated) == (3, False)


def test_old_inspections_give_no_share(google, tree):
    inspect(google, 50)
    google.clock.sleep(31 * DAY)
    assert sitemapkit.coverage(tree, clock=google.clock, **STORE).total.share is None
    found = rows(google.clock)["example.com"]["google"]
    assert (found.share, found.expired, found.age_days) == (None, True, 31)


def test_real_falls_come_first_and_another_period_does_not_hide_them(cli, yandex, tree):
    other = [f"https://a.example/{n}" for n in range(20)]
    sitemapkit.build(other, base_url="https://a.example/", out="other")
    yandex.hosts.append(host_entry("https://a.example/"))
    options = {"engine": "yandex", "clock": yandex.clock, **STORE}
    yandex.states |= dict.fromkeys(other, SEARCHABLE)
    for _ in range(3):
        yandex.clock.sleep(DAY)
        sitemapkit.inspect(tree, **options)
        sitemapkit.inspect("other", **options)
        yandex.states |= dict.fromkeys(PRODUCTS[:300], "NO_INDEX")
    sitemapkit.coverage(tree, since=day_of(yandex.clock.now() - DAY), **options)
    done = cli("overview", "--store", "store.db", "--format", "json", "--fail-on-drop")
    first, second = json.loads(done.stdout)["sites"]
    assert (done.exit_code, first["site"], second["fell"]) == (1, "example.com", False)
    assert first["engines"]["yandex"]["dropped"] == ["products", "total"]
    assert first["engines"]["yandex"]["change"]["shift"] == pytest.approx(-300 / 800)
    assert "real fall in products" in cli("overview", "--store", "store.db").stdout
    assert cli("overview", "--store", "store.db", "-o", "all.html", "--lang", "ru").exit_code == 0
    assert "a.example" in Path("all.html").read_text(encoding="utf-8")


def test_imports_alone_give_a_total_only_for_the_whole_site():
    import_totals("https://a.example/sitemap.xml", 800, 810)
    import_totals("All known pages", 900, 500, site="sc-domain:b.example")
    import_totals("https://c.example/sitemap-tea.xml", 900, 900)
    import_totals("https://c.example/sitemap-blog.xml", 800, 400)
    import_table([f"https://d.example/{n}" for n in range(10)], 9)
    found = {site: engines["google"] for site, engines in rows().items()}
    assert [(site, s.scope, s.share, s.dropped) for site, s in found.items()] == [
        ("b.example", "site", 0.5, ("total",)),
        ("c.example", "parts", None, ("sitemap-blog.xml",)),
        ("a.example", "sitemaps", 0.81, ()),
        ("d.example", "urls", None, ()),
    ]
    assert [part.share for part in found["c.example"].parts] == [0.4, 0.9]
    assert [s.age_days for s in found.values()] == [1, 1, 1, 0]


def test_a_table_of_several_clients_gives_each_its_own_share():
    urls = ["https://a.example/1", *(f"https://б.example/{n}" for n in range(4))]
    import_table([*urls, "https://www.a.example/2"], 2)
    shares = {site: engines["google"].parts[0].share for site, engines in rows().items()}
    assert shares == {"a.example": 0.5, "б.example": 0.25}
    assert "25%" in sitemapkit.overview_html(sitemapkit.overview(**STORE))


def test_a_site_with_only_a_crawl_has_a_row():
    crawl = write("crawl.csv", "Address,Status Code,Crawl Depth\nhttps://a.example/,200,0\n")
    sitemapkit.import_([crawl], **STORE)
    assert rows() == {"a.example": {}}


def test_a_newer_import_sets_the_figures_aside_until_coverage_has_run(tree):
    import_table(PRODUCTS + BLOG, 720, date=TODAY - datetime.timedelta(7))
    sitemapkit.coverage(tree, **STORE)
    assert rows()["example.com"]["google"].share == 0.9
    import_table(PRODUCTS + BLOG, 400, date=TODAY)
    found = rows()["example.com"]["google"]
    assert (found.share, found.outdated, found.parts[0].share) == (None, True, 0.5)
    sitemapkit.coverage(tree, **STORE)
    found = rows()["example.com"]["google"]
    assert (found.share, found.outdated, found.change.real) == (0.5, False, True)


def test_a_domain_property_joins_the_row_of_its_site():
    import_totals("All known pages", 900, 900, site="sc-domain:example.com")
    import_table(["https://www.example.com/a"], 1, engine="yandex")
    assert {site: list(engines) for site, engines in rows().items()} == {
        "www.example.com": ["google", "yandex"]
    }


def test_a_store_of_format_1_shows_its_sections():
    shutil.copy(Path(__file__).parents[1] / "format-1-weeks.sqlite", "store.db")
    found = rows()[BASE.split("/")[2]]["google"]
    assert found.date
    assert found.parts or found.expired
    assert found.share is None


def test_a_missing_store_is_named_and_not_made(cli):
    done = cli("overview", "--store", "none.db")
    assert (done.exit_code, done.stdout, Path("none.db").exists()) == (0, "", False)
    assert "no site" in done.stderr
    assert cli("overview", "--store", "none.db", "--fail-on-drop").exit_code == 1
