import gzip
import importlib
import inspect
import socket
import sys
import threading
import time
import zlib

import brotli
import pytest
from support import BASE, index, pages, rules, serving, urlset

import sitemapkit
from sitemapkit import Fetching
from sitemapkit.read.transport import live
from sitemapkit.web import session

zstd = importlib.import_module(
    "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
)

URLS = pages("p", 3)
PLAIN = urlset(URLS)


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """Record the waits between attempts instead of spending them."""
    spent, sleep = [], time.sleep

    def record(seconds):
        # Other libraries' threads sleep too, such as the one that Spark leaves behind.
        caller = inspect.currentframe().f_back.f_globals["__name__"]
        spent.append(seconds) if caller.startswith(("stamina", "tenacity")) else sleep(seconds)

    monkeypatch.setattr(time, "sleep", record)
    return spent


@pytest.fixture
def other():
    with serving() as running:
        yield running


def found(result):
    return result.frame["loc"].to_list()


def redirect(target):
    return 301, {"Location": target}, ""


def test_a_sites_address_leads_through_robots_txt(site):
    site.routes = {
        "/robots.txt": f"\ufeffSitemap: {site.url}a.xml\nUser-agent: *\nsitemap: /b.xml.gz\n",
        "/a.xml": gzip.compress(urlset(URLS[:1]).encode()),
        "/b.xml.gz": urlset(URLS[1:]),
    }
    assert found(sitemapkit.urls(site.url.rstrip("/"))) == URLS


def test_without_robots_txt_the_usual_address_is_tried(site):
    twice = gzip.compress(gzip.compress(PLAIN.encode()))
    site.routes["/sitemap.xml"] = (200, {"Content-Encoding": "gzip"}, twice)
    assert found(sitemapkit.urls(site.url)) == URLS


def test_headers_go_to_every_request_on_the_site_and_to_no_other(cli, site, other):
    site.routes = {
        "/robots.txt": f"Sitemap: {site.url}index.xml",
        "/index.xml": index([f"{site.url}a.xml", f"{site.url}away.xml", f"{other.url}c.xml"]),
        "/a.xml": urlset(URLS[:1]),
        "/away.xml": redirect(f"{other.url}b.xml"),
    }
    other.routes = {"/b.xml": urlset(URLS[1:2]), "/c.xml": urlset(URLS[2:])}
    command = (
        "urls",
        site.url.replace("//", "//ann:hunter2@"),
        "--header",
        "X-Key: hunter2",
        "--user-agent",
        "Mine",
    )
    refused = cli(*command)
    assert (refused.exit_code, refused.stdout.split(), other.requests) == (1, URLS[:1], [])
    assert "--allow-host" in refused.stderr
    assert "hunter2" not in refused.output

    allowed = cli(*command, "--allow-host", other.url)
    assert (allowed.exit_code, allowed.stdout.split()) == (0, URLS)
    sent = [(h["X-Key"], h["User-Agent"], h["Authorization"]) for _, h in site.requests]
    assert set(sent) == {("hunter2", "Mine", "Basic YW5uOmh1bnRlcjI=")}
    assert {(h["X-Key"], h["Authorization"], h["User-Agent"][:10]) for _, h in other.requests} == {
        (None, None, "sitemapkit")
    }


def test_diff_sends_headers_to_one_site(site, other):
    site.routes["/s.xml"] = other.routes["/s.xml"] = PLAIN
    sitemapkit.diff(
        f"{site.url}s.xml", f"{other.url}s.xml", fetching=Fetching(headers={"X-Key": "k"})
    )
    assert [each.requests[0][1]["X-Key"] for each in (site, other)] == ["k", None]


def test_retries_honour_retry_after(site, waits):
    answers = iter([(429, {"Retry-After": "7"}, ""), (503, {}, ""), PLAIN])
    site.routes["/s.xml"] = lambda _: next(answers)
    assert found(sitemapkit.urls(f"{site.url}s.xml")) == URLS
    assert (len(waits), waits[0]) == (2, 7)


@pytest.mark.parametrize(
    ("answer", "requests", "words"),
    [
        ((403, {}, ""), 1, "HTTP 403"),
        ((500, {}, ""), session.ATTEMPTS, "HTTP 500"),
        ((503, {"Retry-After": "86400"}, ""), 1, "86400"),
        ((200, {"Content-Length": "9999"}, PLAIN), session.ATTEMPTS, "RemoteProtocolError"),
        (lambda _: threading.Event().wait(1) or None, session.ATTEMPTS, "Timeout"),
        (redirect("/bad.xml"), 1, "loop"),
        (redirect("/sitemap.xml"), 1, "loop"),
        (redirect("file:///etc/passwd"), 1, "nowhere"),
    ],
)
def test_a_failing_child_is_named_and_the_rest_is_read(site, answer, requests, words):
    site.routes = {
        "/sitemap.xml": index(["/bad.xml", "/a.xml"]),
        "/a.xml": PLAIN,
        "/bad.xml": answer,
    }
    timeout = 0.3 if words == "Timeout" else 30
    result = sitemapkit.urls(f"{site.url}sitemap.xml", fetching=Fetching(timeout=timeout))
    assert (found(result), result.complete, site.paths.count("/bad.xml")) == (URLS, False, requests)
    (example,) = result.findings[0].examples
    assert (example.file, words in example.value) == (f"{site.url}bad.xml", True)


def test_each_file_is_fetched_once(site):
    site.routes = {
        "/sitemap.xml": index(["/a.xml", "/a.xml#x", "/old.xml", "/inner.xml"]),
        "/inner.xml": index(["/sitemap.xml", "/a.xml"]),
        "/old.xml": redirect("/a.xml"),
        "/a.xml": PLAIN,
    }
    assert found(sitemapkit.urls(f"{site.url}sitemap.xml")) == URLS
    assert sorted(site.paths) == sorted(site.routes)


def test_concurrency_is_bounded_and_every_failure_is_named(cli, site):
    lock, under_way, peaks = threading.Lock(), set(), []

    def slow(handler):
        with lock:
            under_way.add(handler)
            peaks.append(len(under_way))
        time.sleep(0.02)
        with lock:
            under_way.remove(handler)
        return 404, {}, ""

    names = [f"/{n}.xml" for n in range(40)]
    site.routes = {"/sitemap.xml": index(names), **dict.fromkeys(names, slow)}
    done = cli("urls", f"{site.url}sitemap.xml", "--concurrency", 4)
    assert (done.exit_code, 1 < max(peaks) <= 4) == (1, True)
    assert all(f"{name}: HTTP 404" in done.stderr for name in names)


def test_only_the_chosen_child_is_fetched(site):
    site.routes = {"/sitemap.xml": index(["/news-1.xml", "/shop-1.xml"]), "/shop-1.xml": PLAIN}
    for options in ({"child": "shop"}, {"child": "s*-?.xml"}, {"section": "shop"}):
        site.requests.clear()
        assert found(sitemapkit.urls(f"{site.url}sitemap.xml", **options)) == URLS
        assert site.paths == ["/sitemap.xml", "/shop-1.xml"]


def endless(start, chunk, pause=0):
    """A reply that goes on until the client hangs up, which it must do well before the end."""

    def answer(handler):
        handler.wfile.write(start)
        for _ in range(300):
            handler.wfile.write(chunk)
            time.sleep(pause)

    return answer


OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (endless(OK + b"\r\n", b" " * 100_000), "more than 2,097,152 bytes"),
        (
            endless(b"", b"HTTP/1.1 103 Wait\r\nA: %b\r\n\r\n" % (b"a" * 9000), 0.01),
            "bytes a second",
        ),
        (endless(OK + b"\r\n", b" ", 0.05), "bytes a second"),
        (endless(OK + b"\r\n" + b" " * 1_000_000, b" ", 0.05), "bytes a second"),
        (endless(OK + b"A: ", b"a", 0.05), "bytes a second"),
        (endless(CHUNKED + b"1;", b"a", 0.05), "bytes a second"),
    ],
    ids=["body", "interim replies", "drip", "drip after a burst", "header drip", "framing drip"],
)
def test_an_endless_or_dripping_reply_is_refused(site, monkeypatch, answer, words):
    monkeypatch.setattr(live.LiveSite, "size_limit", 2 << 20)
    site.routes["/s.xml"] = answer
    with pytest.raises(sitemapkit.SourceError) as error:
        sitemapkit.urls(f"{site.url}s.xml", fetching=Fetching(timeout=0.3))
    assert rules(error.value) == {"over_limit": 1}
    assert words in error.value.findings[0].examples[0].value


def test_split_takes_a_larger_reply_but_no_endless_one(site, monkeypatch):
    monkeypatch.setattr(live.faults, "MAX_REPLY_BYTES", 2 << 20)
    site.routes["/s.xml"] = endless(OK + b"\r\n", b" " * 100_000)
    with pytest.raises(sitemapkit.SourceError) as error:
        sitemapkit.split(f"{site.url}s.xml", base_url=BASE, out="out")
    assert rules(error.value) == {"over_limit": 1}


def test_only_the_start_of_an_endless_robots_txt_or_page_is_read(site, monkeypatch):
    monkeypatch.setattr(live.LiveSite, "size_limit", 2 << 20)
    declared = f"\r\nSitemap: {site.url}s.xml\n".encode()
    site.routes = {
        "/robots.txt": endless(OK + declared, b"# more\n" * 10_000),
        "/s.xml": urlset([f"{site.url}long", f"{site.url}slow"]),
        "/long": endless(OK + b"\r\n<meta name=robots content=noindex>", b"<p>a</p>" * 10_000),
        "/slow": endless(OK + b"A: ", b"a", 0.05),
    }
    result = sitemapkit.check(site.url, pages="all", rate=1000, fetching=Fetching(timeout=0.5))
    assert rules(result) == {"page_fails": 1, "page_noindex": 1, "robots_too_large": 1}


def test_an_endless_chain_of_redirects_is_left(site):
    site.routes = {f"/{n}": redirect(f"/{n + 1}") for n in range(50)}
    with pytest.raises(sitemapkit.SourceError) as error:
        sitemapkit.urls(f"{site.url}0")
    assert (rules(error.value), len(site.paths)) == ({"file_unread": 1}, session.MAX_REDIRECTS + 1)


def test_split_reads_a_live_sitemap(site):
    site.routes["/big.xml"] = PLAIN
    assert sitemapkit.split(f"{site.url}big.xml", base_url=BASE, out="out").written == 3


def test_requests_go_through_a_socks_proxy(site, monkeypatch):
    """The proxy agrees to any address, and then answers as the site."""
    greetings = []

    def proxy(listener):
        with listener.accept()[0] as connection:
            for answer in (b"\5\0", b"\5\0\0\1" + bytes(6), OK + b"\r\n" + PLAIN.encode()):
                greetings.append(connection.recv(9999))
                connection.sendall(answer)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{listener.getsockname()[1]}")
        threading.Thread(target=proxy, args=[listener], daemon=True).start()
        assert found(sitemapkit.urls(f"{site.url}s.xml")) == URLS
    assert (greetings[0][0], site.requests) == (5, [])


def test_an_unknown_kind_of_proxy_is_refused_without_its_password(cli, site, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks4://ann:hunter2@127.0.0.1:1")
    done = cli("urls", f"{site.url}s.xml")
    assert (done.exit_code, "ALL_PROXY" in done.stderr, "hunter2" in done.output) == (
        2,
        True,
        False,
    )


@pytest.mark.parametrize(
    "missing", [(404, {}, ""), (403, {}, ""), "<html>Shop</html>", redirect("/")]
)
@pytest.mark.parametrize("name", ["sitemap_index.xml", "wp-sitemap.xml"])
def test_the_usual_names_are_tried_in_turn(site, missing, name):
    site.routes = {f"/{each}": missing for each in live.USUAL_NAMES}
    site.routes |= {"/": "<html>Shop</html>", f"/{name}": PLAIN}
    result = sitemapkit.urls(site.url)
    assert (found(result), result.findings, site.paths.count(f"/{name}")) == (URLS, (), 1)


def test_a_failing_sitemap_xml_is_not_passed_over(site):
    site.routes = {"/sitemap.xml": (500, {}, ""), "/sitemap.txt": URLS[0]}
    with pytest.raises(sitemapkit.SourceError) as error:
        sitemapkit.urls(site.url)
    assert "HTTP 500" in error.value.findings[0].examples[0].value


def test_cookies_are_kept_for_their_own_site(site, other):
    def guarded(body):
        again = (302, {"Location": "/s.xml", "Set-Cookie": "seen=1; Path=/"}, "")
        return lambda request: body if request.headers["Cookie"] == "seen=1" else again

    site.routes = {"/s.xml": guarded(index(["/a.xml", f"{other.url}b.xml"]))}
    site.routes["/a.xml"], other.routes["/b.xml"] = guarded(urlset(URLS[:1])), urlset(URLS[1:])
    result = sitemapkit.urls(f"{site.url}s.xml", fetching=Fetching(allow_hosts=[other.url]))
    assert (found(result), other.requests[0][1]["Cookie"]) == (URLS, None)


ENCODERS = {
    "br": lambda data: brotli.compress(data, quality=1),
    "zstd": zstd.compress,
    "deflate": zlib.compress,
    "Deflate": lambda data: zlib.compress(data, wbits=-15),
    "gzip": gzip.compress,
    "x-gzip": gzip.compress,
    "UTF-8": bytes,
    "gzip, br": lambda data: brotli.compress(gzip.compress(data)),
}


@pytest.mark.parametrize("encoding", ENCODERS)
def test_a_reply_is_decoded_within_the_size_limit(site, monkeypatch, encoding):
    monkeypatch.setattr(live.LiveSite, "size_limit", 2 << 20)
    bodies = {
        "/robots.txt": "Sitemap: /s.xml",
        "/s.xml": PLAIN,
        "/big.xml": PLAIN + " " * (3 << 20),
    }
    for path, body in bodies.items():
        site.routes[path] = (200, {"Content-Encoding": encoding}, ENCODERS[encoding](body.encode()))
    assert found(sitemapkit.urls(site.url)) == URLS
    assert "over_limit" in rules(sitemapkit.check(f"{site.url}big.xml"))
