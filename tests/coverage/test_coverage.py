import csv
import json
from datetime import UTC, date, datetime, timedelta
from html import escape
from pathlib import Path
from urllib.parse import unquote

import pytest
from lxml import html
from support import BASE, index, pages, urlset, write
from support.google import BLOG, DECLINED, PRODUCTS, TRUTH, inspect, sections

import sitemapkit
from sitemapkit.demo.google import INDEXED

STORE = ("--store", "store.db")
MARKUP = '=1+1<script>alert("x")</script>\x1b[2J'


def take(states, **options):
    with Path("table.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("url", "status"), *states.items()])
    sitemapkit.import_("table.csv", store="store.db", **options)


def foreign(files):
    for name, urls in files.items():
        write(f"site/{name}", urlset(urls))
    write("site/sitemap.xml", index(BASE + name for name in files))
    return "site"


def test_with_no_evidence_nothing_is_claimed_and_nothing_written(tree, cli):
    result = cli("coverage", tree, *STORE, "--format", "json")
    assert (result.exit_code, Path("store.db").exists()) == (0, False)
    keys = ("name", "urls", "share", "low", "high", "sample", "method")
    assert [[s[key] for key in keys] for s in json.loads(result.stdout)["sections"]] == [
        ["products", 600, None, None, None, 0, "not measured"],
        ["blog", 200, None, None, None, 0, "not measured"],
    ]


def test_sections_are_sorted_by_pages_missing_and_the_total_is_weighted(tree):
    take(TRUTH)
    result = sitemapkit.coverage(tree, store="store.db")
    assert [(s.name, s.missing) for s in result.sections] == [("blog", 120), ("products", 60)]
    assert result.total.share == 620 / 800
    assert "blog: 40% of its 200 URLs" in result.summary[1]
    assert result.summary[0] == "78% of the 800 URLs in the sitemaps are indexed: 620 pages."


def test_a_total_says_what_it_joins_and_what_is_not_measured(google):
    sitemapkit.build(PRODUCTS + BLOG, base_url=BASE, out="public")
    inspect(google, 40)
    take({url: TRUTH[url] for url in BLOG})
    sitemapkit.build(PRODUCTS + BLOG + pages("help", 50), base_url=BASE, out="public")
    result = sitemapkit.coverage("public", store="store.db")
    assert {s.method for s in result.sections} == {"table", "sample", "not measured"}
    assert (result.total.method, result.total.urls) == ("mixed", 850)
    assert "50 URLs" in result.total.notes[1]


def test_an_old_table_gives_way_to_a_new_sample(tree, google):
    take(TRUTH, date=date.today() - timedelta(60))
    inspect(google, 40)
    blog = sections()["blog"]
    assert blog.method == "sample"
    assert "40% (full table" in blog.notes[0]


@pytest.mark.parametrize(
    ("names", "rules", "expected"),
    [
        (("post-sitemap.xml", "product-sitemap2.xml"), (), {"post", "product"}),
        (("wp-sitemap-posts-post-1.xml", "wp-sitemap-posts-page-1.xml"), (), {"post", "page"}),
        (("sitemap_blogs_1.xml", "sitemap_products_1.xml"), (), {"blogs", "products"}),
        (("sitemap-1.xml", "sitemap-2.xml"), (), {"blog", "products"}),
        (("a-sitemap.xml", "b-sitemap.xml"), [{"name": "x", "prefix": "/blog/"}], {"x", "b"}),
    ],
)
def test_anyones_tree_has_sections(names, rules, expected):
    take(TRUTH)
    found = sections(foreign(dict(zip(names, (BLOG, PRODUCTS), strict=True))), sections=rules)
    assert set(found) == expected
    assert sorted(each.share for each in found.values()) == [0.4, 0.9]


def test_a_flat_sites_few_folders_get_all_their_urls():
    flat = [f"{BASE}post-{number}/" for number in range(3000)]
    files = {"sitemap-1.xml": flat[:1500] + BLOG[:20], "sitemap-2.xml": flat[1500:] + BLOG[20:21]}
    found = sections(foreign(files))
    assert {name: each.urls for name, each in found.items()} == {"other": 3000, "blog": 21}


def test_a_file_or_a_url_that_is_listed_twice_counts_once():
    write("site/posts.xml", urlset([*BLOG, f"{BASE}blog/чай", f"{BASE}blog/%d1%87%d0%b0%d0%b9"]))
    for name in "ab":
        write(f"site/{name}.xml", index([f"{BASE}posts.xml"]))
    write("site/sitemap.xml", index([f"{BASE}a.xml", f"{BASE}b.xml"]))
    take({f"{BASE}blog/%D1%87%D0%B0%D0%B9": INDEXED})
    assert [(s.urls, s.sample) for s in sections("site").values()] == [(201, 1)]


def test_a_table_that_fits_no_url_is_pointed_out_but_not_to_the_client(tree, cli):
    take({"https://www.example.org/blog/1": INDEXED})
    result = cli("coverage", tree, *STORE, "--format", "html")
    assert "example.org" in result.stderr
    assert "example.org" not in result.stdout


def test_a_live_tree_is_measured_like_a_local_one(site):
    urls = [f"{site.url}blog/{number}" for number in range(20)]
    site.routes = {"/robots.txt": f"Sitemap: {site.url}s.xml", "/s.xml": urlset(urls)}
    take(dict.fromkeys(urls[:5], INDEXED) | dict.fromkeys(urls[5:], DECLINED))
    assert sections(site.url)["blog"].share == 0.25


def test_a_missing_file_makes_the_report_incomplete(tree, cli):
    next(Path(tree).glob("*products-2*")).unlink()
    result = cli("coverage", tree, *STORE, "--format", "html")
    assert result.exit_code == 1
    assert "Incomplete" in result.stdout


def two_languages():
    old = [(f"{BASE}ru/blog/архив/{n}", "2015-01-01") for n in range(40)]
    new = [(f"{BASE}blog/news/{n}", str(date.today())) for n in range(60)]
    sitemapkit.build(old + new, base_url=BASE, out="public")
    return {url: DECLINED for url, _ in old} | {url: INDEXED for url, _ in new}


def test_a_weak_section_is_broken_down_with_readable_examples():
    take(two_languages())
    blog = sections()["blog"]
    assert {(part.by, part.name, part.urls, part.share) for part in blog.parts} == {
        *(("subfolder", "/blog/архив/", 40, 0), ("subfolder", "/blog/news/", 60, 1)),
        *(("language", "ru", 40, 0), ("language", "default", 60, 1)),
        *(("age", "over a year", 40, 0), ("age", "under a month", 60, 1)),
    }
    [reason] = blog.reasons
    assert (reason.cause, reason.pages, reason.wordings) == ("declined", 40, (DECLINED,))
    assert all(url.startswith(f"{BASE}ru/blog/архив/") for url in reason.examples)


def test_a_subfolder_is_one_however_its_escapes_are_spelt():
    old = [f"{BASE}blog/{name}/{n}" for n, name in enumerate(["%D1%8F", "%d1%8f"] * 40)]
    new = [f"{BASE}blog/news/{n}" for n in range(60)]
    sitemapkit.build(old + new, base_url=BASE, out="public")
    take(dict.fromkeys(old, DECLINED) | dict.fromkeys(new, INDEXED))
    parts = sorted((part.name, part.urls) for part in sections()["blog"].parts)
    assert parts == [("/blog/news/", 60), ("/blog/я/", 80)]


def test_an_example_with_a_space_stays_one_link():
    sitemapkit.build([f"{BASE}чай 1"], base_url=BASE, out="public")
    take({f"{BASE}чай%201": DECLINED})
    assert sections()["other"].reasons[0].examples == (f"{BASE}чай%201",)


def test_by_language_regroups_a_sample(google):
    google.states = two_languages()
    inspect(google, 50)
    found = sections(by="language")
    assert [(s.name, s.urls, s.share) for s in found.values()] == [
        ("ru", 40, 0),
        ("default", 60, 1),
    ]
    assert sum(s.sample for s in found.values()) == 50


def test_the_monitor_fires_on_the_upper_end(tree, google, cli):
    assert cli("coverage", tree, *STORE, "--fail-under", "1%").exit_code == 1  # it sees nothing
    inspect(google, 100)
    high = sections()["blog"].high
    assert cli("coverage", tree, *STORE, "--fail-under", high - 0.01).exit_code == 0
    result = cli("coverage", tree, *STORE, "--fail-under", high * 100 + 1)
    assert result.exit_code == 1
    assert result.stderr.endswith(": blog.\n")
    assert cli("coverage", tree, *STORE, "--fail-under", "most").exit_code == 2


def test_users_text_stays_text_in_every_format(cli):
    url = f"{BASE}blog/<img src=x>"
    tree = write("site/sitemap.xml", urlset([escape(url)]))
    write("sitemapkit.toml", f'[[sections]]\nname = {json.dumps(MARKUP)}\nprefix = "/"')
    take({url: f"Soft 404 {MARKUP}"})
    for name in ("r.csv", "r.html", "r.txt"):
        assert cli("coverage", tree, *STORE, "--output", name).exit_code == 0
    assert list(csv.reader(Path("r.csv").read_text("utf-8").splitlines()))[1][0] == f"'{MARKUP}"
    assert "\x1b" not in Path("r.txt").read_text("utf-8")
    page = html.parse("r.html").getroot()
    assert not page.xpath("//script | //img | //*[@src]")
    links = {unquote(href) for href in page.xpath("//@href") if not href.startswith("#")}
    assert links <= {url}
    assert url in unquote(page.text_content())


def test_a_report_never_overwrites_the_store(tree, cli):
    take(TRUTH)
    result = cli("coverage", tree, *STORE, "--output", "store.db")
    assert (result.exit_code, sections()["blog"].share) == (2, 0.4)
    assert "left alone" in result.stderr


def test_sections_are_explained_apart_and_each_at_its_own_depth():
    folders = {"a/x": "Soft 404", "a/y": "", "b/in/x": "", "b/in/y": DECLINED}
    rows = [(url, why) for folder, why in folders.items() for url in pages(folder, 12)]
    sitemapkit.build([url for url, _ in rows], base_url=BASE, out="public")
    lines = (f"{url},{'no' if why else 'yes'},{why}" for url, why in rows)
    sitemapkit.import_(write("t.csv", "\n".join(["url,status,reason", *lines])), store="store.db")
    found = {
        name: ([(r.cause, r.pages) for r in each.reasons], {p.name: p.share for p in each.parts})
        for name, each in sections().items()
    }
    assert found == {
        "a": ([("blocked", 12)], {"/a/x/": 0, "/a/y/": 1}),
        "b": ([("declined", 12)], {"/b/in/x/": 1, "/b/in/y/": 0}),
    }


def test_an_old_figure_for_the_whole_site_says_its_age(tree):
    day = datetime.now(UTC).date() - timedelta(100)
    write("export/Chart.csv", f"Date,Not indexed,Indexed,Impressions\n{day},3,1,0")
    write("export/Metadata.csv", "Property,Value\nSitemap,All known pages")
    sitemapkit.import_("export", store="store.db")
    page = html.fromstring(sitemapkit.coverage_html(sitemapkit.coverage(tree, store="store.db")))
    assert "This evidence is 100 days old." in page.text_content()
