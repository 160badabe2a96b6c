"""Which rows make one page, which site it is on, and what stays private."""

import itertools
from pathlib import Path

import pytest
from support import BASE, assert_valid, content, homes, listing, locs, rules, urlset, write
from support.written import build, elements, links, texts

import sitemapkit

CDN, GERMAN, FRENCH = "https://cdn.example.net/", "https://example.de/", "https://example.fr/"


def video(name, title="T"):
    return [{"thumbnail_loc": "/t.jpg", "title": title, "description": "D", "content_loc": name}]


def test_the_rows_of_a_join_make_one_page_in_any_order(shared):
    rows = [
        {"loc": "/a", "images": ["/1.jpg"], "alternates": {"en": "/a"}, "videos": video("/1.mp4")},
        {"loc": "/a", "images": ["/2.jpg"], "alternates": {"de": "/b"}, "videos": video("/2.mp4")},
        {
            "loc": "/a",
            "images": ["/2.jpg"],
            "lastmod": "2026-01-01",
            "videos": video("/1.mp4", "N"),
        },
    ]
    result = build([*rows, {"loc": "/b"}])
    assert (result.rows, result.written, result.duplicates, result.findings) == (4, 2, 2, ())
    page = elements()["/a"]
    assert sorted(texts(page, "image:image/image:loc")) == [f"{BASE}1.jpg", f"{BASE}2.jpg"]
    assert texts(page, "video:video/video:title") == ["N", "T"]
    assert texts(page, "s:lastmod") == ["2026-01-01"]
    assert links() == {path: {"en": "/a", "de": "/b"} for path in ("/a", "/b")}
    assert_valid("out", shared)
    for order in itertools.permutations(rows):
        assert not build([{"loc": "/b"}, *order]).files_written
    assert not build(update=rows).files_written


def test_joined_rows_keep_to_the_rules_of_one_page():
    rows = [{"loc": "/a", "images": [f"/{n}.jpg"]} for n in range(1002)]
    rows += [{"loc": "/a", "alternates": {"en": "/a", "de": GERMAN + n}} for n in "12"]
    assert rules(build(rows)) == {"images_too_many": 2, "hreflang_conflict": 1}
    assert len(texts(elements()["/a"], "image:image")) == 1000
    assert links() == {"/a": {"en": "/a", "de": f"{GERMAN}1"}}


def test_a_section_column_outranks_the_other_rows_of_its_page():
    build([{"loc": f"/{n}", "lastmod": "2026-01-01", "section": "old"} for n in "abc"], "old")
    types = write("types.csv", "url,section\n/a,tea\n/b,\n")
    build([Path("old"), types], sections=[{"name": "ruled", "prefix": "/b"}])
    assert [name.split("-")[1] for _, name in sorted(homes("out").items())] == [
        "tea",
        "ruled",
        "old",
    ]
    assert texts(elements()["/a"], "s:lastmod") == ["2026-01-01"]


@pytest.mark.parametrize(
    ("options", "site"),
    [
        ({"base_url": CDN, "cross_site": [GERMAN]}, GERMAN),
        ({"base_url": CDN, "site_url": GERMAN}, GERMAN),
        ({"base_url": CDN, "site_url": GERMAN, "cross_site": [FRENCH, GERMAN]}, GERMAN),
        ({"base_url": f"{BASE}sitemaps/", "search_console": True}, BASE),
        ({"base_url": f"{BASE}sitemaps/", "site_url": BASE}, BASE),
    ],
)
def test_paths_and_robots_txt_belong_to_the_pages_site(options, site):
    robots = write("robots.txt", "User-agent: *\nDisallow: /cart")
    rows = [{"loc": "/p/1", "images": ["/1.jpg"]}, {"loc": "p/2"}, {"loc": "/cart"}]
    result = sitemapkit.build(rows, out="out", robots=robots, **options)
    assert (locs("out"), result.excluded) == ([f"{site}p/1", f"{site}p/2"], 1)
    assert f">{site}1.jpg<".encode() in content(Path("out", *listing("out")))
    assert result.indexes == (options["base_url"] + "sitemap.xml",)


@pytest.mark.parametrize(
    ("sites", "rows"),
    [
        ([GERMAN, FRENCH], ["/p/1"]),
        ([GERMAN, FRENCH], [{"loc": f"{GERMAN}p", "images": ["/1.jpg"]}]),
        ([GERMAN], ["/p/1", f"{BASE}p/2"]),
    ],
)
def test_a_path_that_could_be_on_several_sites_is_refused(sites, rows):
    with pytest.raises(sitemapkit.ConfigError, match="--site-url"):
        build(rows, cross_site=sites)
    assert build([f"{GERMAN}p", f"{BASE}p"], cross_site=sites).written == 2


def test_a_static_sites_own_robots_txt_applies():
    for name in ("index", "admin/index"):
        write(f"site/{name}.html", "<title>T</title>")
    write("site/robots.txt", "User-agent: *\nDisallow: /admin/")
    build("site", "site")
    assert locs("site") == [BASE]
    assert build("site", robots=write("none.txt", "")).written == 2


def test_an_excluded_url_is_never_linked_on_any_host():
    secret = f"{GERMAN}a?token=1"
    rows = [{"loc": loc, "language": c, "group": "1"} for c, loc in (("en", "/a"), ("de", secret))]
    rows += [{"loc": "/b", "alternates": {"en": "/b", "de": secret, "fr": FRENCH}}]
    build(rows, exclude=[{"glob": "*token=*"}])
    assert links() == {"/a": {"en": "/a"}, "/b": {"en": "/b", "fr": FRENCH}}


@pytest.mark.parametrize("grouped", [True, False])
def test_two_trees_from_one_list_link_to_each_other(grouped):
    both = {"en": "/en/tea", "es": "/es/te"}
    rows = [
        {"loc": loc, "language": code, **({"group": "1"} if grouped else {"alternates": both})}
        for code, loc in both.items()
    ]
    for code, loc in both.items():
        result = sitemapkit.build(rows, base_url=f"{BASE}{code}/", out=code)
        assert (links(code), result.ok, result.excluded) == ({loc: both}, True, 1)


def test_an_update_takes_out_a_page_that_its_row_excludes():
    build([{"loc": f"/{code}", "language": code, "group": "1"} for code in ("en", "de")])
    build(update=[{"loc": "/de", "status_code": 404}])
    assert links() == {"/en": {"en": "/en"}}


FOREIGN = """<s:url><!-- <xhtml:link rel="alternate" hreflang="it" href="x"/> -->
  <h:link href='{base}чай' hreflang='ru' rel='alternate'></h:link>
  <h:link rel="alternate" media="print" href="{base}print"/>
  <h:link rel="alternate" hreflang="en" href="{base}tea?a&amp;b"/>
  <image:own>kept
as it is</image:own><s:lastmod>2026-01-01</s:lastmod>
  <s:loc> <![CDATA[{base}{path}]]> </s:loc>
  <n:news><n:publication><n:name>N</n:name><n:language>en</n:language></n:publication>
  <n:publication_date> 2026-09-21 </n:publication_date><n:title>T</n:title></n:news>
</s:url>"""


def test_foreign_entries_are_edited_as_xml(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1790000000")
    declared = (
        ' xmlns:s="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:image="urn:own"'
        ' xmlns:h="http://www.w3.org/1999/xhtml"'
        ' xmlns:n="http://www.google.com/schemas/sitemap-news/0.9"'
    )
    entries = [FOREIGN.format(base=BASE, path=path) for path in ("чай", "tea?a&b")]
    sitemapkit.split(write("in.xml", urlset(entries, declared)), base_url=BASE, out="out")
    assert not build(remove=["/absent"]).files_written

    build(update=[{"loc": "/new", "images": ["/1.jpg"]}], remove=["/чай"])
    page = elements()["/tea?a&b"]
    assert links() == {"/tea?a&b": {None: "/print", "en": "/tea?a&b"}, "/new": {}}
    assert (page.findtext("{urn:own}own"), texts(page, "s:lastmod")) == (
        "kept\nas it is",
        ["2026-01-01"],
    )
    assert texts(page, "news:news/news:title") == ["T"]
    assert texts(elements()["/new"], "image:image/image:loc") == [f"{BASE}1.jpg"]

    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1790500000")
    build(remove=["/absent"])
    assert texts(elements()["/tea?a&b"], "news:news") == []


def test_wasteful_urls_are_reported_and_kept():
    result = build(["/a", "/a/", "/cart", "/b?utm_source=x"])
    assert (result.written, result.ok) == (4, True)
    assert rules(result) == {"url_twin_slash": 1, "url_cart": 1, "url_tracking": 1}


def test_stripped_parameters_merge_rows_and_apply_to_removals(cli):
    write("urls.txt", "/a?utm_source=x&id=1\n/a?id=1\n/b?utm_medium=y\n/c\n")
    write("gone.txt", "/c?utm_source=x\n")
    options = ["--base-url", BASE, "--out", "out", "--strip-param", "utm_*"]
    assert cli("build", "urls.txt", "--remove", "gone.txt", *options).exit_code == 0
    assert locs("out") == [f"{BASE}a?id=1", f"{BASE}b"]
