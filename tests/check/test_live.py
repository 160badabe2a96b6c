"""Live trees: robots.txt, other sites, and the pages themselves."""

import gzip
from itertools import pairwise

import pytest
from support import index, rules, serving, urlset

from sitemapkit import Fetching
from sitemapkit.api.check import check
from sitemapkit.check import pages


def publish(site, paths, robots=""):
    site.routes["/sitemap.xml"] = urlset(
        path if "//" in path else site.url + path for path in paths
    )
    site.routes["/robots.txt"] = f"{robots}\nSitemap: {site.url}sitemap.xml"
    return site.url


def head(*tags):
    return f"<!doctype html><html><head>{''.join(tags)}</head><body>Tea</body></html>"


def requested(site):
    return [path for path in site.paths if not path.endswith((".xml", ".txt"))]


def test_a_correct_site_has_no_finding_and_no_page_is_requested(site):
    result = check(publish(site, ["a", "b"]))
    assert (result.findings, result.complete, requested(site)) == ((), True, [])
    assert len(result.unchecked) == 1


def test_each_failing_child_is_named(site):
    names = ["gone", "page", "good", "loop"]
    site.routes |= {
        "/sitemap.xml": index(f"{site.url}{name}.xml" for name in names),
        "/page.xml": head(),
        "/good.xml": urlset([f"{site.url}a b"]),
        "/loop.xml": index([f"{site.url}sitemap.xml"]),
    }
    assert rules(check(f"{site.url}sitemap.xml")) == {
        "file_unread": 1,
        "html_page": 1,
        "nested_index": 2,
        "loc_unescaped": 1,
        "sitemap_not_declared": 1,
    }


def test_an_error_page_is_a_finding_but_a_missing_server_is_not(site, cli, monkeypatch):
    monkeypatch.setattr("sitemapkit.web.session.ATTEMPTS", 1)
    assert cli("check", f"{site.url}sitemap.xml").exit_code == 1
    site.routes["/sitemap.xml"] = lambda _: None
    assert cli("check", f"{site.url}sitemap.xml").exit_code == 2


def test_another_sites_robots_txt_grants_its_urls(site):
    with serving() as other:
        start = publish(site, [f"{other.url}a", f"{other.url}old"])
        publish(other, [], f"Sitemap: {site.url}sitemap.xml\nUser-agent: *\nDisallow: /old")
        result = check(start)
        assert (rules(result), other.requests) == ({"loc_other_host": 2}, [])
        assert any("--allow-host" in text for text in result.unchecked)

        fetching = Fetching(allow_hosts=[other.url], headers={"X-Key": "secret"})
        assert rules(check(start, fetching=fetching)) == {"url_disallowed": 1}
        assert [headers["X-Key"] for _, headers in other.requests] == [None]
        publish(other, [])
        assert rules(check(start, fetching=fetching)) == {"loc_other_host": 2}
        assert rules(check(start, cross_site=other.url)) == {}


def test_sitemaps_on_another_host(site):
    with serving() as cdn:
        cdn.routes["/maps/sitemap.xml"] = index([f"{cdn.url}maps/a.xml"])
        cdn.routes["/maps/a.xml"] = urlset([f"{site.url}a"])
        site.routes["/robots.txt"] = f"Sitemap: {cdn.url}maps/sitemap.xml"
        fetching = Fetching(allow_hosts=[cdn.url])
        assert rules(check(site.url, fetching=fetching)) == {}

        publish(site, [])
        site.routes["/sitemap.xml"] = index([f"{cdn.url}maps/a.xml"])
        assert rules(check(site.url, fetching=fetching)) == {"child_other_site": 1}
        assert rules(check(site.url, cross_site=cdn.url)) == {}


def test_a_part_of_a_declared_tree_need_not_be_declared(site):
    publish(site, ["a"])
    site.routes["/posts.xml"] = urlset([f"{site.url}a"])
    result = check(f"{site.url}posts.xml")
    assert (result.findings, "Other sitemaps" in result.unchecked[0]) == ((), True)


@pytest.mark.parametrize(("declared", "given"), [("index", "sitemap"), ("sitemap", "index")])
def test_a_redirect_to_the_declared_index_is_as_good(site, declared, given):
    site.routes |= {
        "/robots.txt": f"Sitemap: {site.url}{declared}.xml",
        "/sitemap.xml": (301, {"Location": "/index.xml"}, ""),
        "/index.xml": index([f"{site.url}a.xml"]),
        "/a.xml": urlset([f"{site.url}a"]),
        "/old.xml": index([f"{site.url}a.xml"]),
    }
    result = check(f"{site.url}{given}.xml")
    assert (result.findings, len(result.unchecked)) == ((), 1)
    assert rules(check(f"{site.url}old.xml")) == {"sitemap_not_declared": 1}


def test_a_host_that_cannot_exist_is_a_finding(site):
    assert rules(check(publish(site, ["http://1.2.3.999/page"]))) == {"loc_other_host": 1}


def test_each_crawler_obeys_its_own_group(site):
    groups = {"*": "/a", "google": "/b", "Yandex": "/c", "bingbot": "/"}
    robots = "".join(f"User-agent: {name}\nDisallow: {path}\n" for name, path in groups.items())
    result = check(
        publish(site, ["a", "b", "c1", "c2"], robots), engine=["yandex", "bing", "baidu"]
    )
    assert rules(result) == {
        "url_disallowed": 1,
        "yandex_disallowed": 2,
        "bing_disallowed": 5,
        "baidu_disallowed": 1,
    }


@pytest.mark.parametrize(
    ("answer", "faults"),
    [
        (head('<link rel="canonical" href="/чай">', '<meta name="robots" content="all">'), ""),
        (head('<base href="/">', '<link rel="canonical" href="%d1%87%d0%b0%d0%b9#x">'), ""),
        (head('<meta name="robots" content="max-image-preview: none">'), ""),
        (
            head('<meta name="yandex" content="noindex"><!-- <meta name=robots content=none> -->'),
            "",
        ),
        (head('<noscript><meta http-equiv="refresh" content="0; url=/x"></noscript>'), ""),
        ((200, {"X-Robots-Tag": "otherbot: noarchive, noindex"}, ""), ""),
        ((200, {"X-Robots-Tag": "googlebot: noindex"}, ""), "noindex"),
        ((200, {"X-Robots-Tag": "max-snippet: 5, NONE", "Content-Type": "a/b"}, ""), "noindex"),
        ((200, {"Link": '</b>; rel="canonical"'}, ""), "canonical_elsewhere"),
        (head('<META HTTP-EQUIV="Refresh" content="0; URL=/x">'), "redirects"),
        ((302, {"Location": "/elsewhere"}, ""), "redirects"),
        ((503, {}, ""), "fails"),
        (lambda _: None, "fails"),
        (
            (
                *(200, {"Content-Encoding": "gzip"}),
                gzip.compress(b'<meta name=ROBOTS content="noindex"><link rel=canonical href=/>'),
            ),
            "noindex canonical_elsewhere",
        ),
    ],
)
def test_what_a_page_says(site, answer, faults):
    site.routes["/%D1%87%D0%B0%D0%B9"] = answer
    result = check(publish(site, ["%D1%87%D0%B0%D0%B9"]), pages="all", rate=1000)
    assert set(rules(result)) == {f"page_{name}" for name in faults.split()}
    assert set(requested(site)) == {"/%D1%87%D0%B0%D0%B9"}


def test_a_sample_covers_each_section_and_stays_within_bounds(site):
    with serving() as other:
        paths = [f"{folder}/{n}" for folder in ("shop", "blog", "cart") for n in range(30)]
        start = publish(site, [*paths, f"{other.url}a"], "User-agent: *\nDisallow: /cart")
        result = check(start, pages=3, rate=1000, select="page_*")
    first = sorted(requested(site))
    assert ([path[1:5] for path in first], other.requests) == (["blog"] * 3 + ["shop"] * 3, [])
    assert result.findings[0].sections == {"blog": 3, "shop": 3}
    assert "6 of 91 pages" in result.unchecked[-1]
    site.requests.clear()
    check(start, pages=3, rate=1000)
    assert sorted(requested(site)) == first


@pytest.mark.parametrize(("robots", "gap"), [("", 0.5), ("User-agent: *\nCrawl-delay: 4", 4)])
def test_requests_are_spaced(site, monkeypatch, robots, gap):
    waits = []
    book = pages.PageChecker._wait_for_turn
    monkeypatch.setattr(pages.time, "monotonic", lambda: 1000.0)
    monkeypatch.setattr(
        pages.PageChecker, "_wait_for_turn", lambda *given: waits.append(book(*given)) or 0
    )
    check(publish(site, "abcd", robots), pages="all")
    assert [later - earlier for earlier, later in pairwise(sorted(waits))] == [gap] * 3


def test_a_server_that_asks_for_less_is_left_alone(site):
    paths = [f"p{n}" for n in range(50)]
    site.routes |= {f"/{path}": (429, {"Retry-After": "3600"}, "") for path in paths}
    result = check(publish(site, paths), pages="all", rate=1000, fetching=Fetching(concurrency=2))
    assert (result.findings, len(requested(site)) <= 2) == ((), True)
    assert "Lower --rate" in result.unchecked[0]
