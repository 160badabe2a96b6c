"""Many hosts in one run."""

import tomllib
from pathlib import Path

import pytest
from support import assert_valid, children, listing, locs, rules, write
from support.written import links

import sitemapkit

HOSTS = ("example.de", "example.fr", "kazan.example.ru")


def urls(host, count=12, folder="shop"):
    return [f"https://{host}/{folder}/{number}" for number in range(count)]


ALL = [url for each in zip(*map(urls, HOSTS), strict=True) for url in each]


def build(rows=None, **options):
    return sitemapkit.build(rows, **{"base_url": "https://{host}/", "out": "out/{host}"} | options)


def everything(folder="out"):
    return {str(p): p.read_bytes() for p in Path(folder).rglob("*") if p.is_file()}


def test_each_host_gets_the_tree_that_it_would_get_alone(monkeypatch, shared):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1790000000")
    result = build([*ALL, ALL[0]], update_robots="out/{host}/robots.txt")
    assert (result.written, result.duplicates) == (36, 1)
    assert [(each.name, each.urls) for each in result.hosts] == [(host, 12) for host in HOSTS]
    together = everything()
    Path("out").rename("together")
    for host in HOSTS:
        out = f"out/{host}"
        build(urls(host), out=out, base_url=f"https://{host}/", update_robots=f"{out}/robots.txt")
        assert_valid(out, shared)
    assert together == everything()
    assert not build(ALL).files_written


def test_all_trees_on_one_cdn():
    build(ALL, base_url="https://cdn.example.net/maps/{host}/", update_robots="{host}.txt")
    for host in HOSTS:
        assert locs(f"out/{host}") == sorted(urls(host))
        folder = f"https://cdn.example.net/maps/{host}/"
        assert children(f"out/{host}/sitemap.xml")[0]["loc"] == f"{folder}sitemap-shop-1.xml.gz"
        assert Path(f"{host}.txt").read_text() == f"Sitemap: {folder}sitemap.xml\n"


def test_a_folder_on_each_host():
    rows = [*urls("example.de", folder="shop/tea"), "https://example.de/about"]
    result = build(rows, base_url="https://{host}/shop/")
    assert (rules(result), result.sections[0].name) == ({"loc_outside_folder": 1}, "tea")
    assert build(rows, base_url="https://{host}/maps/", site_url="https://{host}/").written == 13


def translations(count=3):
    return [
        {"loc": f"https://example.{code}/{n}", "language": code, "group": str(n)}
        for code in ("de", "fr")
        for n in range(count)
    ]


def test_hreflang_is_completed_across_hosts_also_in_an_update():
    build(translations())
    both = {"de": "https://example.de/0", "fr": "https://example.fr/0"}
    assert links("out/example.de")[both["de"]] == links("out/example.fr")[both["fr"]] == both
    before = everything()
    build(translations(), only="other")
    assert everything() == before
    build(remove=[both["fr"]])
    assert links("out/example.de")[both["de"]] == {"de": both["de"]}
    assert len(locs("out/example.fr")) == 2


def test_no_host_is_published_if_one_shrinks():
    build(ALL)
    before = everything()
    rows = [*urls(HOSTS[0], 20), *urls(HOSTS[1]), *urls(HOSTS[2], 2), *urls("new.example")]
    with pytest.raises(sitemapkit.ShrinkError, match=r"^kazan\.example\.ru: 10 of 12"):
        build(rows)
    assert everything() == before
    assert not Path("out/new.example").exists()


def test_a_host_that_vanishes_is_a_shrink_however_small():
    options = {"update_robots": "out/{host}/robots.txt"}
    build([*ALL, "https://tiny.example/"], **options)
    with pytest.raises(sitemapkit.ShrinkError, match=r"tiny\.example"):
        build(ALL)
    with pytest.raises(sitemapkit.ShrinkError, match=r"tiny\.example"):
        build(ALL, out="fresh/{host}", previous="out/{host}")
    assert not build(ALL, host=["*.example.ru", *HOSTS[:2]]).files_removed
    build(ALL, allow_shrink=True, **options)
    assert everything("out/tiny.example") == {str(Path("out/tiny.example/robots.txt")): b""}
    assert build(ALL).ok


def test_a_row_cannot_lead_out_of_the_folder():
    odd = ["https://../a", "https://./a", "https://%2e%2e/a", "https://..%2f..%2fx/a", "../x", "/a"]
    odd += [
        "https://a\\..\\b/",
        "https://[::1]/",
        f"https://{'a.' * 200}b/",
        "https://u@v.example/",
    ]
    result = build([*ALL, *odd], out="deep/out/{host}")
    assert result.rejected == len(odd)
    assert sorted(path.name for path in Path().glob("*/*/*")) == sorted(HOSTS)
    assert [str(path) for path in Path().glob("*/*")] == [str(Path("deep/out"))]


def test_hosts_are_spelt_one_way_and_picked_by_pattern():
    rows = ["HTTPS://Example.DE:443/a", " https://example.de/b", "https://пример.рф/a"]
    rows += ["https://a.example.ru/", "https://example.ru/", "https://notexample.ru/"]
    result = build(rows, host=["example.de", "пример.рф", "*.example.ru"])
    hosts = {each.name: each.urls for each in result.hosts}
    assert hosts == {"a.example.ru": 1, "example.de": 2, "xn--e1afmkfd.xn--p1ai": 1}
    assert rules(result)["loc_other_host"] == 2


def test_each_host_obeys_its_own_robots_txt():
    for host, path in zip(HOSTS, ("/shop/1", "/shop/2", "/none"), strict=True):
        write(f"{host}.txt", f"User-agent: *\nDisallow: {path}\n")
    assert [each.urls for each in build(ALL, robots="{host}.txt").hosts] == [9, 11, 12]
    assert [each.urls for each in build(ALL, robots="example.fr.txt").hosts] == [11, 11, 11]


def test_an_alternate_obeys_the_robots_txt_of_its_host_and_a_new_host_needs_none():
    write("www/example.de/robots.txt", "User-agent: *\nDisallow: /secret\n")
    row = {"loc": "https://example.fr/1", "language": "fr"}
    row["alternates"] = [{"hreflang": "de", "href": "https://example.de/secret"}]
    build([row], robots="www/{host}/robots.txt", update_robots="www/{host}/robots.txt")
    assert "de" not in links("out/example.fr")[row["loc"]]
    assert "Sitemap: https://example.fr/" in Path("www/example.fr/robots.txt").read_text()
    with pytest.raises(sitemapkit.SourceError, match="No host has a file"):
        build([row], robots="wrong/{host}/robots.txt")


def test_only_updates_and_content_dates_work_on_each_host():
    def hashed(found, version):
        return [{"loc": url, "content_hash": version} for url in found]

    news = [url for host in HOSTS for url in urls(host, folder="news")]
    build(hashed(ALL + news, "1"), index_name="sitemap.xml")
    result = build(hashed(news[:-1], "1") + hashed(news[-1:], "2"), only="news")
    assert [name for name in result.files_written if name.endswith(".gz")] == [
        "kazan.example.ru/sitemap-news-1.xml.gz"
    ]
    assert "lastmod" in children("out/kazan.example.ru/sitemap-news-1.xml.gz")[-1]
    build(update=["https://example.de/shop/new", "https://new.example/"])
    assert len(locs("out/example.de")) == 25
    assert list(listing("out/new.example")) == ["sitemap-other-1.xml.gz"]


@pytest.mark.parametrize(
    "options",
    [
        {"out": "out"},
        {"base_url": "https://example.de/"},
        {"site_url": "https://example.de/"},
        {"previous": "old"},
        {"host": "https://example.de/"},
        {"cross_site": ["https://example.de/"]},
    ],
)
def test_options_that_do_not_fit_are_refused(options):
    with pytest.raises(sitemapkit.ConfigError):
        build(ALL, **options)
    assert not list(Path().iterdir())


def test_a_bucket_needs_its_hosts_named(s3):
    with pytest.raises(sitemapkit.ConfigError, match="Name each"):
        build(ALL, out="s3://site/{host}")
    assert len(build(ALL, out="s3://site/{host}", host=HOSTS).hosts) == 3
    with pytest.raises(sitemapkit.ShrinkError):
        build(urls(HOSTS[0]), out="s3://site/{host}", host=HOSTS)


def test_init_proposes_a_tree_for_each_host():
    cities = [url for n in range(5) for url in urls(f"c{n}.example.ru")]
    write("urls.txt", "\n".join([*ALL, *cities, "https://stray.example/", ""]))
    result = sitemapkit.init("urls.txt")
    assert result.sections == {"shop": 96}
    config = tomllib.loads(Path("sitemapkit.toml").read_text())
    assert (config["out"], config["base-url"]) == ("public/{host}", "https://{host}/")
    assert config["host"] == ["*.example.ru", "example.de", "example.fr"]
    assert config["sections"] == [{"name": "shop", "prefix": ["/shop/"]}]


def test_init_takes_no_twin_for_a_second_site():
    write("urls.txt", "\n".join([*urls("example.de", 30), *urls("www.example.de"), ""]))
    assert sitemapkit.init("urls.txt").base_url == "https://example.de/"
