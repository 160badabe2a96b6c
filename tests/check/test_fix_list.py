"""The table of every place, as CSV and as a workbook."""

import polars as pl
import pytest
from support import BASE, rules, urlset, write

import sitemapkit


@pytest.mark.parametrize("name", ["fixes.csv", "fixes.xlsx"])
def test_url_status_target_and_advice_have_columns_of_their_own(cli, site, name):
    dated = f"<url><loc>{site.url}ok</loc><lastmod>=1+1</lastmod></url>"
    site.routes = {
        "/robots.txt": f"Sitemap: {site.url}s.xml",
        "/s.xml": urlset([f"{site.url}old", f"{site.url}gone", dated]),
        "/old": (301, {"Location": "/new"}, ""),
        "/ok": "",
    }
    done = cli("check", site.url, "--pages", "all", "--rate", 1000, "--output", name)
    table = pl.read_csv(name) if "csv" in name else pl.read_excel(name, sheet_name="Fix list")
    assert (done.exit_code, table["advice"].null_count()) == (1, 0)
    assert sorted(table["rule", "url", "status", "target"].rows()) == [
        ("lastmod_invalid", f"{site.url}ok", None, None),
        ("page_fails", f"{site.url}gone", 404, None),
        ("page_redirects", f"{site.url}old", 301, f"{site.url}new"),
    ]
    assert table.filter(rule="lastmod_invalid")["value"][0].lstrip("'") == "=1+1"


def test_a_clean_tree_gives_a_workbook_too():
    write("sitemap.xml", urlset([f"{BASE}a"]))
    result = sitemapkit.check("sitemap.xml", xlsx="fixes.xlsx")
    book = pl.read_excel("fixes.xlsx", sheet_id=0, raise_if_empty=False)
    assert [each.height for each in book.values()] == [0, 0, len(result.unchecked)]


def test_a_noindex_for_yandex_counts_only_with_that_engine(site):
    site.routes = {
        "/robots.txt": f"Sitemap: {site.url}s.xml",
        "/s.xml": urlset([f"{site.url}a", f"{site.url}b"]),
        "/a": '<meta name="yandex" content="noindex">',
        "/b": (200, {"X-Robots-Tag": "yandex: none"}, ""),
    }
    options = {"pages": "all", "rate": 1000}
    assert rules(sitemapkit.check(site.url, **options)) == {}
    assert rules(sitemapkit.check(site.url, engine="yandex", **options)) == {"yandex_noindex": 2}
