"""Sets of trees, one for each host, and trees that are not at their site's root."""

import pytest
from support import BASE, index, rules, serving, urlset, write

import sitemapkit

DE, FR = "example.de", "example.fr"
CDN = "https://cdn.example.net/{host}/"
XHTML = ' xmlns:xhtml="http://www.w3.org/1999/xhtml"'


def page(host, path, *linked):
    link = '<xhtml:link rel="alternate" hreflang="{}" href="https://{}/{}"/>'
    links = "".join(link.format(each[-2:], each, path) for each in linked)
    return f"<url><loc>https://{host}/{path}</loc>{links}</url>"


def publish(base, host, *entries, robots=""):
    base = base.format(host=host)
    write(f"out/{host}/sitemap.xml", index([f"{base}a.xml"]))
    write(f"out/{host}/a.xml", urlset(entries, XHTML))
    write(f"sites/{host}.txt", f"User-agent: *\n{robots}\nSitemap: {base}sitemap.xml")


@pytest.mark.parametrize("base", ["https://{host}/", "https://{host}/maps/", CDN])
def test_a_set_is_checked_as_a_whole(base):
    def found(**options):
        given = {"base_url": base, "robots": "sites/{host}.txt", "search_console": "maps" in base}
        return sitemapkit.check("out/{host}", **given, **options)

    publish(base, DE, page(DE, "a", DE, FR))
    publish(base, FR, page(FR, "a", DE, FR))
    assert (rules(found()), found().urls, found().files) == ({}, 2, 4)
    assert (rules(found(host=DE)), found(host=DE).urls) == ({}, 1)
    missing = found(host=[DE, "example.it"])
    assert (rules(missing), missing.complete, missing.urls) == ({"file_unread": 1}, False, 1)

    publish(base, DE, page(DE, "a", DE, FR), page(DE, "b", DE, FR), page(FR, "c"))
    publish(base, FR, page(FR, "a"), robots="Disallow: /a$")
    write(f"sites/{DE}.txt", "User-agent: *")
    assert rules(found()) == dict.fromkeys(
        ("hreflang_no_return", "hreflang_unlisted", "loc_other_host", "url_disallowed"), 1
    ) | {"sitemap_not_declared": 1}


def test_what_is_not_checked_is_said_once(cli):
    for host in (DE, FR):
        publish(CDN, host, page(host, "a"))
    write("sitemapkit.toml", f'out = "out/{{host}}"\nbase_url = "{CDN}"')
    done = cli("check")
    assert (done.exit_code, done.stdout.count(f"--robots. The same holds for {FR}.")) == (0, 1)
    assert f"robots.txt of https://{DE}:" in cli("check", f"out/{DE}", "--host", DE).stdout
    assert cli("check", f"out/{DE}").exit_code == 2


@pytest.mark.parametrize("on_cdn", [False, True])
def test_a_live_set(on_cdn):
    with serving() as one, serving() as two, serving() as cdn:
        hosts = [site.url.split("/")[2] for site in (one, two)]
        for site, host in zip((one, two), hosts, strict=True):
            server, path = (cdn, f"{host}/sitemap.xml") if on_cdn else (site, "sitemap.xml")
            server.routes[f"/{path}"] = urlset([f"{site.url}a"])
            site.routes["/robots.txt"] = f"Sitemap: {server.url}{path}"
        one.routes["/a"] = "<html>"
        address = f"{cdn.url}{{host}}/" if on_cdn else "http://{host}/"
        result = sitemapkit.check(address, host=hosts, pages="all", rate=100)
    assert (rules(result), result.urls, one.paths.count("/a")) == ({"page_fails": 1}, 2, 1)


@pytest.mark.parametrize("base", [f"{BASE}maps/", "https://cdn.example.net/"])
def test_a_tree_built_with_a_site_url_passes_with_it(base):
    sitemapkit.build(["/a", "/cart"], base_url=base, site_url=BASE, out="out")
    assert not sitemapkit.check("out", base_url=base).ok
    assert rules(sitemapkit.check("out", base_url=base, site_url=BASE)) == {"url_cart": 1}


@pytest.mark.parametrize("name", ["all.xml", "maps2.xml.gz", "sitemap_index.xml"])
def test_a_folder_is_read_from_an_index_of_any_name(name):
    sitemapkit.build(["/a", "/b"], base_url=BASE, out="out", index_name=name)
    write("out/feed.xml", urlset([f"{BASE}old"]))
    assert sorted(sitemapkit.urls("out").frame["loc"]) == [f"{BASE}a", f"{BASE}b"]


def test_a_folder_is_read_through_its_robots_txt():
    sitemapkit.build(["/a"], base_url=f"{BASE}maps/", site_url=BASE, out="www/maps")
    write("outside.xml", urlset([f"{BASE}secret"]))
    paths = ("maps/sitemap.xml", "../outside.xml", "gone/a.xml")
    write("www/robots.txt", "".join(f"Sitemap: {BASE}{path}\n" for path in paths))
    assert sitemapkit.urls("www").frame["loc"].to_list() == [f"{BASE}a"]
    assert rules(sitemapkit.check("www", base_url=BASE, site_url=BASE)) == {}


def test_urls_says_that_it_reads_one_tree(cli):
    done = cli("urls", "out/{host}")
    assert (done.exit_code, "reads one tree" in done.stderr) == (2, True)
