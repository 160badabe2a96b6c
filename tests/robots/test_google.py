"""The behaviour that Google specifies for its parser (github.com/google/robotstxt)."""

import polars as pl
import pytest
from support import rules, urlset

import sitemapkit
from sitemapkit.robots.disallow import Disallowed
from sitemapkit.robots.parse import RobotsTxt

ORIGIN = "https://example.com"


def assert_verdicts(robots, expected, agent="TeaBot"):
    """`robots` has | between lines. `expected` has paths, each after + if allowed, else -."""
    data = robots if isinstance(robots, bytes) else robots.replace("|", "\n").encode()
    paths = [each[1:] for each in expected.split()]
    blocked = Disallowed(RobotsTxt(data), ORIGIN, agent)(ORIGIN + pl.Series(paths))
    assert " ".join("+-"[no] + path for no, path in zip(blocked, paths, strict=True)) == expected


@pytest.mark.parametrize(
    "robots",
    [
        "USER-AGENT: TEABOT|dIsAlLoW: /a",
        "user-agent TeaBot|disallow\t/a",
        "User agent: TeaBot|Dissallow: /a",
        "useragent: TeaBot|dissalow: /a",
        "User-agent: TeaBot*|Disalow: /a",
        "User-agent: TeaBot/2.1|Diasllow: /a",
        "User-agent: TeaBot Images|Disallaw: /a",
        "User-agent: * all|Disallow: /a",
        "  User-agent  :  *  # all|  Disallow  :  /a#b",
        "User-agent: *\rDisallow: /a\r",
        "User-agent: *\r|\r|Disallow: /a\r|",
        "User-agent: TeaBot|Sitemap: /s|Host: x|Crawl-delay: 1||User-agent: Other|Disallow: /a",
        "Disallow: /b|User-agent: TeaBot|Disallow: /a|User-agent: Other|Disallow: /b",
        "User-agent: TeaBot|Disallow: /|User-agent: X|Allow: /a|User-agent: TeaBot|Allow: /b",
        "User-agent: *|Disallow: /b|User-agent: TeaBot|Disallow: /a",
        "User-agent: Tea|User-agent: TeaBot-News|Disallow: /b|User-agent: *|Disallow: /a",
        "User-agent: *|Disallow: /a|Disallow /b or so|# Disallow: /b|Noindex: /b",
        "User-agent: *|Disallow: /a|User-agent: *x|Disallow: /b",
        b"\xef\xbb\xbfUser-agent: *\nDisallow: /a",
        b"\xef\xbbUser-agent: *\nDisallow: /a",
        b"\xefUser-agent: *\nDisallow: /a\n\xef\xbb\xbfDisallow: /b",
    ],
)
def test_lines_and_groups(robots):
    assert_verdicts(robots, "-/a +/b")


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("Disallow:|Allow:", "+/ +/a"),
        ("Disallow: /|Allow: /", "+/a"),
        ("Disallow: /Tea/", "-/Tea/a +/tea/a +/Tea"),
        ("Disallow: /tea", "-/tea -/tea.html -/teapot/a?b +/green-tea +/?q=tea"),
        ("Disallow: /tea*", "-/tea -/teapot +/Tea"),
        ("Disallow: /a/b.html|Allow: /a/", "-/a/b.html +/a/c"),
        ("Allow: /tea|Disallow: /*.html", "-/tea.html +/tea"),
        ("Allow: /a/tea.|Disallow: /*.html", "+/a/tea.html -/a/b.html"),
        ("Disallow: /*.asp", "-/a/b.asp?c -/?f=b.asp/ +/asp/ +/b.ASP"),
        ("Disallow: /*.asp$", "-/a/b.asp +/b.asp?c +/b.asp/ +/b.aspx"),
        ("Disallow: /a/*/c", "-/a/b/c -/a//c +/a/c"),
        ("Disallow: /a$b", "-/a$b +/a"),
        ("Allow: /$|Disallow: /", "+/ -/a"),
        ("Disallow: /go?to=http://a.b?c&d", "-/go?to=http://a.b?c&d +/go"),
        ("Disallow: /ч", "-/%D1%87 -/%d1%87"),
        ("Disallow: /%d1%87", "-/%D1%87"),
        ("Disallow: /%74ea", "-/%74ea +/tea"),
        ("Allow: /a/index.html|Disallow: /", "+/a/ +/a/index.html -/a/index.htm -/a/b"),
        ("Disallow: /a/index.html", "+/a/ -/a/index.html"),
        (f"Disallow: /{'a' * 20_000}|Disallow: /b", "+/a -/b"),
    ],
    ids=lambda text: text[:30],
)
def test_patterns(lines, expected):
    assert_verdicts(f"User-agent: TeaBot|{lines}", expected)


def test_bytes_that_are_not_utf8_are_escaped_as_they_are():
    assert_verdicts("User-agent: *\nDisallow: /ч".encode("cp1251"), "-/%F7 +/%D1%87")


@pytest.mark.parametrize(
    ("agent", "family"), [("YandexBot", "Yandex"), ("Googlebot-Image", "Googlebot")]
)
def test_a_crawler_obeys_its_familys_group_unless_it_has_its_own(agent, family):
    robots = f"User-agent: *|Disallow: /|User-agent: {family}|Disallow: /a"
    assert_verdicts(robots, "-/a +/b", agent)
    assert_verdicts(f"{robots}|User-agent: {agent}|Disallow: /b", "+/a -/b", agent)


def test_sitemaps_and_delays():
    robots = RobotsTxt(
        b"Sitemap: /1\nUser-agent: A\nCrawl-delay: 9\nUser-agent: *\nsite-map:/2 # b\nDisallow: /a"
    )
    assert (robots.sitemaps, robots.crawl_delay("A"), robots.crawl_delay("B")) == (
        ["/1", "/2"],
        9,
        0,
    )


def test_build_and_check_agree_on_yandex(site):
    urls = [f"{site.url}a", f"{site.url}b"]
    site.routes = {
        "/robots.txt": f"User-agent: Yandex\nDisallow: /a\nSitemap: {site.url}s.xml",
        "/s.xml": urlset(urls),
    }
    built = sitemapkit.build(
        urls, base_url=site.url, out="out", robots=site.url, robots_agent="YandexBot"
    )
    checked = sitemapkit.check(site.url, engine="yandex")
    assert (built.excluded, rules(checked)) == (1, {"yandex_disallowed": 1})


@pytest.mark.parametrize("answer", [(403, {}, ""), (302, {"Location": "/robots.txt"}, "")])
def test_a_refusal_or_a_loop_means_that_there_is_no_robots_txt(site, answer):
    site.routes = {"/robots.txt": answer, "/sitemap.xml": urlset([f"{site.url}a"])}
    result = sitemapkit.check(site.url)
    assert (result.urls, rules(result)) == (1, {"sitemap_not_declared": 1})


@pytest.mark.parametrize(
    ("agent", "count"), [("Googlebot", 1), ("Googlebot-Image", 1), ("Googlebot-Video", None)]
)
def test_a_thumbnail_is_for_googlebot_and_its_image_crawler(site, agent, count):
    thumbnail = f"<v:video><v:thumbnail_loc>{site.url}t.jpg</v:thumbnail_loc></v:video></url>"
    site.routes = {
        "/robots.txt": f"User-agent: {agent}\nDisallow: /t.jpg",
        "/sitemap.xml": urlset([f"{site.url}a"])
        .replace("</url>", thumbnail)
        .replace("<urlset", '<urlset xmlns:v="http://www.google.com/schemas/sitemap-video/1.1"'),
    }
    assert rules(sitemapkit.check(site.url)).get("media_disallowed") == count
