"""What each page of the manual takes its reader to have: files, a site, a database, an account."""

import datetime
import sys
from pathlib import Path
from urllib.parse import quote

import httpx2
import pytest
import xlsxwriter
from support import BASE, index, pages, urlset, write
from support import database_servers as servers

import sitemapkit
from sitemapkit.demo import shop

DATABASE = "postgresql://shop:password@localhost/shop"
DECLINED = "Crawled - currently not indexed"
WAITING = "Discovered - currently not indexed"


@pytest.fixture
def example_com(site, monkeypatch):
    """Answer for example.com from loopback, and let no request leave this machine."""
    send = httpx2.HTTPTransport.handle_request

    def locally(transport, request):
        if request.url.host != "127.0.0.1":
            assert request.url.host == "example.com", request.url
            request = httpx2.Request(request.method, f"{site.url}{request.url.path[1:]}")
        return send(transport, request)

    monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", locally)
    return site


@pytest.fixture
def client(example_com, google):
    """Return a function that puts a WordPress site at example.com, and tells Google of it."""

    def publish(products, posts):
        files = {"product": pages("product", products), "post": pages("blog", posts)}
        top = index(f"{BASE}{name}-sitemap.xml" for name in files)
        example_com.routes |= {
            "/robots.txt": f"Sitemap: {BASE}sitemap_index.xml\n",
            "/sitemap_index.xml": top,
            **{f"/{name}-sitemap.xml": urlset(urls) for name, urls in files.items()},
            **{url.removeprefix(BASE[:-1]): "<p>Tea" for urls in files.values() for url in urls},
        }
        listed = {}
        for name, share, reason in (("product", 0.9, WAITING), ("post", 0.4, DECLINED)):
            listed[name] = [
                shop.Page(url, None, number / len(files[name]), (share,) * shop.WEEKS, reason)
                for number, url in enumerate(files[name])
            ]
        google.states = {page.url: page.state(0) for each in listed.values() for page in each}
        return listed

    return publish


@pytest.fixture
def small_site(client):
    """A list of URLs, the tree that was built from it, and a live site."""
    client(20, 10)
    write("urls.csv", "\n".join(["loc", *pages("tea", 12), *pages("blog", 10)]))
    write("changes.csv", "loc,lastmod\n/tea/1,2026-03-09\n")
    write("gone.txt", "/tea/2\n")
    sitemapkit.build("urls.csv", base_url=BASE, out="public")


@pytest.fixture
def live_site(client):
    client(20, 10)


@pytest.fixture
def evidence(client):
    """An export, a crawl and an access log."""
    today = datetime.datetime.now(datetime.UTC).date()
    Path("exports").mkdir()
    posts = client(1, 1)["post"]
    shop.write_export(Path("exports/blog.zip"), f"{BASE}sitemap-blog.xml", posts, today)
    write("crawl.csv", f"Address,Crawl Depth\n{BASE}чай,1\n")
    request = '"GET /tea/sencha HTTP/1.1" 200 5 "-" "Googlebot/2.1"'
    write("access.log", f"192.0.2.1 - - [01/Mar/2026:10:00:00 +0000] {request}\n")


@pytest.fixture
def large_client(client):
    tomorrow = datetime.datetime.now(datetime.UTC).date() + datetime.timedelta(1)
    Path("exports").mkdir()
    for name, listed in client(3_000, 800).items():
        export = Path(f"exports/{name}.zip")
        shop.write_export(export, f"{BASE}{name}-sitemap.xml", listed, tomorrow)


@pytest.fixture
def spreadsheet():
    rows = [f"{BASE}товары/чай-{n}" for n in range(300)] + pages("blog", 40) + pages("help", 4)
    with xlsxwriter.Workbook("pages.xlsx", {"strings_to_urls": False}) as book:
        sheet, day = book.add_worksheet(), book.add_format({"num_format": "dd.mm.yyyy"})
        sheet.write_row(0, 0, ["URL", "Last modified", "Price"])
        for number, url in enumerate([*rows, "http://example.com/old"], 1):
            sheet.write(number, 0, url)
            sheet.write_datetime(number, 1, datetime.datetime(2026, 3, 9), day)
    write("public/robots.txt", "User-agent: *\nDisallow:\n")


@pytest.fixture
def oversize_sitemap(live_site):
    write("urls.csv", "\n".join(["loc", *pages("blog", 10)]))
    write("public/sitemap.xml", urlset(pages("docs", 52_000) + pages("blog", 800)))
    write("public/robots.txt", f"Sitemap: {BASE}sitemap.xml\n")


@pytest.fixture
def built_site(live_site):
    """A site generator's output, with one fault that is a warning."""
    write("public/sitemap.xml", urlset([f"{BASE}{quote('чай')}", f"{BASE}tea#top"]))
    write("public/robots.txt", f"Sitemap: {BASE}sitemap.xml\n")


@pytest.fixture
def postgresql(tmp_path):
    with servers.postgresql() as server:
        server.cursor.execute(
            "CREATE TABLE products AS SELECT 'чай-' || n AS slug, true AS published,"
            " timestamp '2026-03-09 17:30' AS updated_at FROM generate_series(1, 1200) n;"
            "CREATE TABLE posts AS SELECT '/blog/' || n AS url, date '2026-03-09' AS updated_at"
            " FROM generate_series(1, 60) n"
        )
        yield {
            DATABASE: server.url.replace(servers.PASSWORD, quote(servers.PASSWORD, safe="")),
            "/srv/shop/venv/bin": str(Path(sys.executable).parent),
            "/srv/shop": str(tmp_path),
        }


@pytest.fixture
def sources(small_site):
    write("shop.csv", "New URL,Old URL,section,Seen\n/a,/b,x,2026-03-09\n")
    write("site/index.html", "<title>Tea</title>")


# A page that is not named here has `small_site`.
SETTINGS = {
    "README.md": "evidence",
    "docs/quickstart.ru.md": "yandex_client",
    "docs/yandex.md": "yandex_client",
    "docs/guides/many-clients.md": "fifteen_clients",
    "docs/sources.md": "sources",
    "docs/guides/ci.md": "built_site",
    "docs/guides/cron.md": "postgresql",
    "docs/guides/coverage-from-api.md": "large_client",
    "docs/guides/coverage-from-exports.md": "large_client",
    "docs/guides/existing-sitemaps.md": "oversize_sitemap",
    "docs/guides/spreadsheet.md": "spreadsheet",
}
