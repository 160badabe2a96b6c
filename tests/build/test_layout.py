import random
import zlib
from pathlib import Path
from urllib.parse import quote

import pytest
from support import BASE, assert_valid, children, content, listing, locs, pages, rules, walk

import sitemapkit
from sitemapkit import Section
from sitemapkit.build.publish import compression
from sitemapkit.core import protocol, spill
from sitemapkit.tables import objects


def build(rows, **options):
    return sitemapkit.build(rows, **{"base_url": BASE, "out": "out", **options})


def sections(rows, **options):
    return {each.name: each.urls for each in build(rows, dry_run=True, **options).sections}


def names(out="out"):
    return sorted(path.name for path in Path(out).iterdir())


@pytest.mark.parametrize(("count", "sizes"), [(50_000, [50_000]), (50_001, [50_000, 1])])
def test_a_file_closes_at_fifty_thousand_urls(count, sizes):
    build(pages("p", count))
    assert [content(f"out/{name}").count(b"<url>") for name in listing("out")] == sizes
    assert "sitemap-p.xml" not in names()


def test_a_file_closes_at_the_protocols_bytes():
    build(f"{BASE}p/{n:05}?{'x&' * 340}" for n in range(30_000))
    first, second = (content(f"out/{name}") for name in listing("out"))
    assert 52_428_800 - 2100 < len(first) <= 52_428_800
    assert first.count(b"<url>") + second.count(b"<url>") == 30_000


def test_the_byte_limit_is_inclusive_and_counts_the_closing_tag():
    build(pages("p", 10), gzip=False)
    size = Path("out/sitemap-p-1.xml").stat().st_size
    assert build(pages("p", 10), out="a", gzip=False, max_bytes=size).sections[0].files == 1
    assert build(pages("p", 10), out="b", gzip=False, max_bytes=size - 1).sections[0].files == 2
    with pytest.raises(sitemapkit.ConfigError, match="--max-bytes"):
        build(pages("p", 10), out="c", max_bytes=100)


def test_the_layout(shared):
    rows = [
        {"priority": 1, "changefreq": "Daily", "loc": url, "lastmod": "2025-03-09"}
        for url in pages("products", 25)
    ]
    result = build(
        [*rows, *pages("blog", 10), "/salt-&-pepper/"],
        max_urls=20,
        sections=[Section("tags", prefix="/tags/")],
    )
    parts = ["blog-1", "other-1", "products-1", "products-2"]
    assert list(listing("out")) == [f"sitemap-{part}.xml.gz" for part in parts]
    assert list(listing("out", "sitemap-products.xml")) == list(listing("out"))[2:]
    assert result.submit == tuple(
        f"{BASE}sitemap-{name}.xml" for name in ("products", "blog", "other")
    )
    assert len(names()) == 8
    assert b"<loc>https://example.com/salt-&amp;-pepper/</loc>" in content(
        "out/sitemap-other-1.xml.gz"
    )
    assert list(walk("out")["sitemap-products-1.xml.gz"][0]) == [
        "loc",
        "lastmod",
        "changefreq",
        "priority",
    ]
    assert_valid("out", shared)


def test_index_addresses_come_from_the_base_url_alone(tmp_path):
    build(["/maps/a"], base_url=f"{BASE}maps", out=tmp_path / "srv" / "pub")
    assert children("srv/pub/sitemap.xml")[0]["loc"] == f"{BASE}maps/sitemap-other-1.xml.gz"


def test_too_many_files_give_more_indexes_and_then_a_refusal(monkeypatch, shared):
    monkeypatch.setattr(protocol, "MAX_INDEX_FILES", 4)
    monkeypatch.setattr(protocol, "MAX_INDEXES", 3)
    urls = [*pages("p", 11), "/a"]
    result = build(urls, max_urls=1)
    assert result.indexes == tuple(
        BASE + name for name in ("sitemap.xml", "sitemap.2.xml", "sitemap.3.xml")
    )
    assert [len(listing("out", url.rpartition("/")[2])) for url in result.submit] == [4, 4, 3, 1]
    assert sitemapkit.urls("out").count == len(locs("out")) == 12
    assert_valid("out", shared)
    with pytest.raises(sitemapkit.PublishError, match="4 indexes"):
        build([*urls, "/b"], max_urls=1)
    build(urls[:3], max_urls=1, allow_shrink=True)
    files = [f"sitemap-p-{n}.xml.gz" for n in (1, 2, 3)]
    assert names() == [*files, "sitemap-p.xml", "sitemap.xml"]


def each(pattern, count):
    return [pattern.format(n=n, year=2019 + n % 5) for n in range(count)]


def test_wordpress_sections():
    urls = each("/{year}/05/post-{n}/", 40) + each("/category/c{n}/", 12) + each("/tag/t{n}/", 10)
    urls += [*each("/author/a{n}/", 9), "/", "/about/", "/?p=5"]
    assert sections(urls) == {"dated": 40, "category": 12, "tag": 10, "other": 12}


def test_shopify_sections():
    urls = (
        each("/products/p{n}", 300)
        + each("/de-ch/products/p{n}", 300)
        + each("/fr/collections/c{n}", 20)
    )
    urls += each("/blogs/news/n{n}", 11) + each("/pages/p{n}", 10) + ["/", "/fr", "/fr/", "/blogs"]
    assert sections(urls) == {
        "products": 600,
        "collections": 20,
        "blogs": 12,
        "pages": 10,
        "other": 3,
    }


def test_bitrix_sections():
    urls = (
        each("/catalog/chai/{n}/", 50)
        + each("/news/detail.php?ID={n}", 15)
        + each("/index.php?id={n}", 30)
    )
    assert sections(urls + each("/статьи/{n}/", 10)) == {
        "catalog": 50,
        "news": 15,
        "other": 30,
        "статьи": 10,
    }


def test_a_flat_site_is_one_section_and_is_told_about_rules():
    result = build(each("/post-{n}/", 200) + each("/page-{n}.html", 200))
    assert names() == ["sitemap-other-1.xml.gz", "sitemap.xml"]
    assert (rules(result), result.ok) == ({"one_section": 1}, True)
    assert not build(each("/p/{n}", 200), out="b", sections=[Section("all", prefix="/")]).findings


def test_the_twenty_largest_folders_get_sections_whatever_their_share():
    urls = [url for n in range(25) for url in pages(f"f{n}", 10 + n)] + pages("huge", 20_000)
    found = sections(urls)
    assert set(found) == {"huge", "other", *(f"f{n}" for n in range(6, 25))}


def test_duplicates_do_not_earn_a_folder_its_section():
    assert sections(pages("a", 9) * 3) == {"other": 9}


def test_folders_count_from_the_base_url():
    assert sections(pages("shop/tea", 10), base_url=f"{BASE}shop/") == {"tea": 10}


def test_the_column_outranks_rules_and_the_first_rule_outranks_later_ones():
    given = [
        Section("sale", glob="/p/*?sale=*"),
        {"name": "goods", "prefix": ["/p/", "/товары/"]},
        Section("numbered", regex=r"^/[а-я]+/\d+$"),
        Section("home", glob=BASE),
    ]
    rows = [{"loc": "/p/0", "section": " mine "}, {"loc": "/p/1?sale=1", "section": ""}, "/p/2"]
    rows += ["/%d1%82овары/3", "/статья/4", "/", "/x/p/5"]
    assert sections(rows, sections=given) == {
        "mine": 1,
        "sale": 1,
        "goods": 2,
        "numbered": 1,
        "home": 1,
        "other": 1,
    }


@pytest.mark.parametrize("gzip", [True, False])
def test_names_never_collide(gzip, shared):
    given = ["товары", "tovary", "Товары", "Blog", "blog", "products", "products-1", "products_1"]
    given += ["../up", "a--b -->", "😀", "?", "😀" * 200, "😀" * 199, "2", "moving"]
    rows = [{"loc": f"/{n}", "section": name} for n, name in enumerate(given)]
    build(rows, gzip=gzip)
    assert len({name.lower() for name in names()}) == 2 * len(given) + 1
    assert {"sitemap-blog.xml", "sitemap-tovary.xml"} <= set(names())
    assert sorted(sitemapkit.urls("out").frame["section"]) == sorted(given)
    assert not build(rows[::-1], gzip=gzip).files_written
    assert_valid("out", shared)


def test_the_same_input_gives_the_same_bytes(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    for out in "ab":
        build(pages("p", 3000) + pages("q", 30), out=out)
    assert all(Path("a", name).read_bytes() == Path("b", name).read_bytes() for name in names("a"))
    assert Path("a/sitemap-p-1.xml.gz").read_bytes()[4:8] == bytes(4)
    assert set(listing("a").values()) == {"2023-11-14T22:13:20+00:00"}


@pytest.mark.parametrize("letters", ["abcdefghiklmnop", "абвгдежзиклмноп", "a"])
def test_packing_is_within_a_tenth_of_zlib(letters):
    rng = random.Random(1)
    words = [quote("".join(rng.choices(letters, k=6))) for _ in range(2000)]
    build(
        (
            f"/p/{'-'.join(rng.choices(words, k=3))}-{n}",
            f"2025-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
        )
        for n in range(20_000)
    )
    path = Path("out/sitemap-p-1.xml.gz")
    assert path.stat().st_size <= 1.1 * len(zlib.compress(content(path), 6))


def test_spilling_to_disk_changes_no_result(monkeypatch):
    rng = random.Random(5)
    nights = [[f"/{'abc'[n % 3]}/{n}" for n in rng.choices(range(900), k=1500)] for _ in range(2)]

    def run(out):
        results = [build(rows, out=out, max_urls=70) for rows in nights]
        return walk(out), [
            (r.duplicates, [(s.added, s.removed) for s in r.sections]) for r in results
        ]

    in_memory = run("a")
    monkeypatch.setattr(spill, "MEMORY_BYTES", 2000)
    monkeypatch.setattr(spill, "BUCKET_COUNT", 5)
    monkeypatch.setattr(spill, "_PIECE_BYTES", 2500)
    monkeypatch.setattr(objects, "CHUNK_ROWS", 110)
    monkeypatch.setattr(compression, "_SLICE_BYTES", (500, 500))
    assert run("b") == in_memory
    assert locs("b") == sorted({BASE + path[1:] for path in nights[1]})
    stream = zlib.decompressobj(31)
    stream.decompress(Path("b/sitemap-a-1.xml.gz").read_bytes())
    assert (stream.eof, stream.unused_data) == (True, b"")  # one member, as crawlers expect
