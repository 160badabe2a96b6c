"""Static sites, existing trees, robots.txt and `init`."""

import json
import tomllib
from pathlib import Path

import pytest
from support import BASE, assert_valid, index, locs, pages, rules, snapshot, urlset, write
from support.written import build, elements, entries, links, short, texts

import sitemapkit

SITE = {
    "index.html": '<html lang="en"><link rel=alternate hreflang=de href="de/">'
    '<link rel=alternate hreflang=en type=application/rss+xml href="/feed.xml">',
    "de/index.html": '<meta property="article:modified_time" content="2026-03-04T05:06:07Z">',
    "чай 50%.html": f'<link rel="canonical" href="{BASE}чай 50%25.html">',
    "about.html": f'<link rel="canonical" href="{BASE}about">',
    "post/index.html": '<p>x</p><script type="application/ld+json">'
    '{"@graph": [{"dateModified": "2026-01-02"}]}</script>',
    "products/404/index.html": '<meta name="robots" content="max-image-preview:none">',
    "empty.htm": "",
    "draft/index.html": '<META NAME="Robots" CONTENT="NOINDEX, follow">',
    "copy/index.html": '<link href="/post/" rel="canonical">',
    "old/index.html": '<meta http-equiv="refresh" content="0; url=/post/">',
    "404.html": "",
    "de/404/index.html": "",
    "google0123456789abcdef.html": "",
    ".git/x.html": "",
    "style.css": "",
}


def test_a_static_site():
    for name, html in SITE.items():
        write(f"site/{name}", html)
    Path("site/post/loop").symlink_to("..")
    result = build("site", "site")
    assert {short(each["loc"]): each.get("lastmod") for each in entries("site")} == {
        **dict.fromkeys(("/", "/%D1%87%D0%B0%D0%B9%2050%25.html", "/about", "/products/404/")),
        "/empty.htm": None,
        "/de/": "2026-03-04T05:06:07Z",
        "/post/": "2026-01-02",
    }
    assert (result.excluded, result.rejected, result.ok) == (6, 0, True)
    assert links("site")["/"] == links("site")["/de/"] == {"en": "/", "de": "/de/"}
    again = build("site", "site")
    assert (again.rows, again.files_written) == (13, ())


def test_sitemaps_may_lie_in_a_folder_of_the_site():
    write("site/a/index.html", "")
    sitemapkit.build("site", base_url=f"{BASE}maps/", out="site/maps", search_console=True)
    assert locs("site/maps") == [f"{BASE}a/"]


OLD = (
    f"<url><loc>{BASE}чай</loc><lastmod>2026-3-4</lastmod><m:mobile/><i:image><i:loc>{BASE}1.jpg"
    "</i:loc><i:title>Tea</i:title></i:image><h:link rel='alternate' media='x' href='/m'/></url>"
)
PREFIXES = ' xmlns:i="urn:i" xmlns:m="urn:m" xmlns:h="urn:h"'


def test_moving_from_another_tool_in_place_counts_what_is_left_behind(shared):
    write("out/sitemap.xml", urlset([OLD, *pages("p", 2), *pages("p", 1)], PREFIXES))
    result = build("out/sitemap.xml")
    assert (result.written, result.duplicates, rules(result)) == (3, 1, {"left_behind": 3})
    assert result.columns[0].unused == ("h:link (1)", "i:title (1)", "m:mobile (1)")
    assert texts(elements()["/%D1%87%D0%B0%D0%B9"], ".//image:loc") == [f"{BASE}1.jpg"]
    assert_valid("out", shared)


def test_rules_outrank_a_trees_sections():
    build([*pages("shop/tea", 10), *pages("shop/cups", 10), *pages("blog", 10)])
    result = build("out", sections=[{"name": "tea", "prefix": "/shop/tea/"}])
    assert {each.name: each.urls for each in result.sections} == {"tea": 10, "shop": 10, "blog": 10}


def test_a_live_tree_is_taken_whole_or_not_at_all(site):
    site.routes["/sitemap.xml"] = index(
        [f"{site.url}post-sitemap.xml", f"{site.url}page-sitemap.xml"]
    )
    site.routes["/post-sitemap.xml"] = urlset(pages("a", 2))
    site.routes["/page-sitemap.xml"] = urlset(pages("b", 2))
    assert {each.name for each in build(site.url).sections} == {"post", "page"}
    before = snapshot("out")
    site.routes["/page-sitemap.xml"] = urlset(pages("b", 2))[:-30]
    with pytest.raises(sitemapkit.SourceError, match="only in part"):
        build(site.url)
    assert snapshot("out") == before


def test_every_real_sitemap_keeps_its_extensions(shared, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1")
    built = 0
    for number, path in enumerate(sorted((shared / "real" / "sitemaps").glob("*.xml"))):
        if b":image>" not in path.read_bytes() and b"hreflang" not in path.read_bytes():
            continue
        read = sitemapkit.urls(path)
        base = read.frame["loc"].str.extract("^https?://[^/]+/", 0).drop_nulls().mode().sort()
        if not read.complete or base.is_empty():
            continue
        result = sitemapkit.build(path, base_url=base[0], out=f"out{number}")
        assert_valid(f"out{number}", shared)
        if result.ok and not result.duplicates:
            after = sitemapkit.urls(f"out{number}").frame
            for column in ("images", "alternates", "videos"):
                assert after[column].list.len().sum() >= read.frame[column].list.len().sum()
            built += 1
    assert built


ROBOTS = "\ufeffUser-agent: *\nDisallow: /корзина\nDisallow: /*?sort=\nAllow: /корзина/help\n"


def test_what_robots_txt_disallows_is_excluded(site):
    site.routes["/robots.txt"] = ROBOTS
    urls = ["/a", "/a?sort=price", "/корзина/1", "/корзина/help"]
    for robots in (write("robots.txt", ROBOTS), f"{site.url}robots.txt", site.url[:-1]):
        result = build(urls, robots=robots)
        assert (result.written, result.excluded, rules(result)) == (2, 2, {"excluded_robots": 2})
    for missing in ("none.txt", f"{site.url}none.txt", write("page.txt", "<html>")):
        with pytest.raises(sitemapkit.SourceError, match="--robots"):
            build(urls, robots=missing)


def test_a_disallowed_url_can_still_be_removed():
    build(["/a", "/корзина"])
    build(remove=["/корзина"], robots=write("robots.txt", ROBOTS))
    assert locs("out") == [f"{BASE}a"]


def test_init_proposes_what_build_then_writes(cli):
    urls = [*pages("blog", 12), *pages("de/blog", 3), *pages('чай "1"', 10), f"{BASE}about"]
    write("data/urls.csv", "\n".join(["Адрес", *urls, *pages("2025/01", 11)]).encode("cp1251"))
    done = cli("init", "data/urls.csv", "--encoding", "cp1251")
    text = Path("sitemapkit.toml").read_text(encoding="utf-8")
    config = tomllib.loads(text)
    assert (done.exit_code, config["base-url"], Path("public").exists()) == (0, BASE, False)
    assert config["sections"][0] == {"name": "blog", "prefix": ["/blog/", "/de/blog/"]}
    for words in ("# 15 URLs", "# 10 URLs", '"dated": 11 URLs', "Left over: 1 URL", f"{BASE}about"):
        assert words in text
    built = json.loads(cli("build", "--format", "json").stdout)
    assert [each["urls"] for each in built["sections"]] == [15, 11, 10, 1]
    assert "--force" in cli("init", "data/urls.csv").stderr
    assert Path("sitemapkit.toml").read_text(encoding="utf-8") == text


def test_init_looks_inside_a_folder_that_holds_everything(cli):
    write("urls.txt", "\n".join(map(short, [*pages("c/tea", 30), *pages("c/cups", 20), BASE])))
    assert "--base-url" in cli("init", "urls.txt").stderr
    done = cli("init", "urls.txt", "--base-url", BASE, "--output", "s.toml", "--format", "json")
    assert json.loads(done.stdout)["sections"] == {"c-tea": 30, "c-cups": 20}


def test_faults_in_a_tree_of_small_files_name_their_own_file_and_line():
    bodies = {f"s{n}.xml": [f"{BASE}p/{n}/{m}" for m in range(n + 1)] for n in range(6)}
    bodies["s3.xml"][2] = "https://other.example/"
    for name, day in (("s4.xml", "25/03/2026"), ("s5.xml", "03/26/2026")):
        bodies[name][0] = f"<url><loc>{BASE}{name}</loc><lastmod>{day}</lastmod></url>"
    for name, body in bodies.items():
        write(f"old/{name}", urlset(body))
    write("old/sitemap.xml", index(BASE + name for name in bodies))
    [finding] = [
        f
        for f in sitemapkit.build("old", base_url=BASE, out="out").findings
        if f.severity == "error"
    ]
    assert [(Path(e.file).name, e.line) for e in finding.examples] == [("s3.xml", 4)]
    dates = sitemapkit.urls("out").frame["lastmod"].drop_nulls().sort()
    assert dates.to_list() == ["2026-03-25", "2026-03-26"]


def test_only_a_static_sites_real_pages_are_listed():
    whole = "<!doctype html><html><body>Tea</body></html>"
    listed = ["index.html", "a.shtml", "b.XHTML", "c/index.shtml", "d.php", "offline/index.html"]
    others = [
        *("200.html", "offline-plugin-app-shell-fallback/index.html", "index.csr.html"),
        *("blog/[slug].html", "404.shtml", "baidu_verify_code-Ab1.html", "pinterest-1a2b3.html"),
        f"naver{'0f' * 16}.html",
    ]
    for name in (*listed, *others):
        write(f"site/{name}", whole)
    write("site/parts/menu.html", "<link rel=stylesheet href=a.css><header><nav>Tea</nav></header>")
    write("site/header.php", "<?php start() ?><html><body>")
    write("site/e.html", '<noscript><meta http-equiv="refresh" content="0; url=/no-js"></noscript>')
    result = build("site")
    assert sorted(map(short, locs("out"))) == [
        "/",
        "/a.shtml",
        "/b.XHTML",
        "/c/",
        "/d.php",
        "/e.html",
        "/offline/",
    ]
    assert result.excluded == len(others) + 2
