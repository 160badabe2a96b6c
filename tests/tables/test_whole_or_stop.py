"""A source is read whole, or the run stops."""

import bz2
import contextlib
import gzip
import lzma
from pathlib import Path

import polars as pl
import pytest
from support import BASE, locs, pages, write
from support.written import build, links

import sitemapkit
from sitemapkit import SourceError
from sitemapkit.build.previous.published import Published
from sitemapkit.build.sources.any import read_rows
from sitemapkit.build.sources.cut_rows import refuse_cut_urls
from sitemapkit.storage.disk import Disk
from sitemapkit.tables.chunk import Reading

URLS = pages("p", 120)
DATED = "loc,lastmod\n" + "".join(f"{url},2026-01-01\n" for url in URLS)
COMPRESSORS = [gzip.compress, bz2.compress, lzma.compress]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (DATED + f"{BASE}gr", "rows:122: .*only 1 of 2 cells"),
        ("loc,lastmod\n/gr", "rows:2: .*only 1 of 2 cells"),
        (DATED + f"{BASE}green,2026-0", "its date"),
        (DATED + f"{BASE}green,", "its date"),
        ("\n".join([*URLS, f"{BASE}p"]).rjust(8192, "\n"), "multiple of 4,096"),
        (("/tea/a.html\n" * 340 + "/tea/green-leaves.html")[:4096], "multiple of 4,096"),
        ("/a\n/b\0\0\0", "zero bytes"),
        ('{"loc": "/a"}\n' * 300 + '{"loc": "/gr', "rows:301"),
        ('{"loc": "/a"}\n' * 300 + '{"loc": "/green"', "rows:301"),
        *(("\n".join([*URLS, last]), "start of a URL") for last in ("htt", BASE[:12], "/%D1%87%D")),
    ],
    ids=range(12),
)
def test_a_last_row_cut_short(data, words):
    with pytest.raises(SourceError, match=words):
        build(write("rows", data))


@pytest.mark.parametrize(
    ("data", "count"),
    [
        (DATED.strip(), 120),
        ("\n".join(URLS), 120),
        ("loc,lastmod\n/a,2026-01-01\n/b\n/c", 3),
        ("loc,lastmod\n/a,2026-01-01\n/b,", 2),
        ("loc,lastmod\n/a,2026-01-01T05:06:07Z\n/b,2026-01-01", 2),
        ('loc,note,n\n/a,x,1\n/b,"two\nlines",2', 2),
        ('{"loc": "/a"}\n{"loc": "/b"}', 2),
        (DATED + "Total: 120", 120),
        ("\n".join([*URLS, BASE[:-1]]), 121),
        ("/a\n/sale-50%", 2),
        ('name\turl\n"Daisy" Ltd\t/a\nTV 55"\t/b', 2),
        ("\n".join(f"/tea/{n:011}" for n in range(241)), 241),  # 4,096 bytes
    ],
    ids=range(12),
)
def test_a_whole_file_needs_no_final_newline(data, count):
    assert build(write("rows", data)).written == count


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_every_compressed_stream_counts(compress):
    first, second = (compress("\n".join([*part, ""]).encode()) for part in (URLS[:90], URLS[90:]))
    assert build(write("rows", first + second + b"\0" * 4)).written == 120
    flipped = [second[:n] + bytes([second[n] ^ 255]) + second[n + 1 :] for n in (0, 2, 30)]
    for damaged in (*flipped, second[:1], second[:-3], bytes(2000)):
        with pytest.raises(SourceError, match="damaged or cut short"):
            build(write("rows", first + damaged))


def test_a_file_that_grows_stops_the_run_but_one_that_is_replaced_does_not():
    def sources(change):
        yield write("a.txt", "/a\n")
        change()
        yield write("b.txt", "/b\n")

    with pytest.raises(SourceError, match=r"a\.txt changed while it was read"):
        build(sources(lambda: Path("a.txt").write_text("/a\n/c\n")))
    assert build(sources(lambda: write("new.txt", "/a\n/c\n").replace("a.txt"))).written == 2


@pytest.mark.parametrize("row", ["{url}\t{title}", "{title},{url}", "7;{url};{title};x"])
@pytest.mark.parametrize(("start", "end"), [(5, 6), (5, 100), (0, 30)])
def test_a_stray_quote_that_swallows_rows(row, start, end):
    titles = {start: '"Best tea', end: 'Monitor 27"'}
    rows = [row.format(url=url, title=titles.get(n, "x")) for n, url in enumerate(["url", *URLS])]
    with pytest.raises(SourceError, match=f"rows:{start + 1}: a quote opens here"):
        build(write("rows", "\n".join([*rows, ""])))


@pytest.mark.parametrize(
    "cell",
    [
        "Green, loose\nand/or black, in bags\nSee the list",
        f"See also\n{BASE}a\n{BASE}b",
        ",\n".join(f"{BASE}{n}.jpg" for n in range(9)),
    ],
)
def test_a_real_cell_of_several_lines(cell):
    assert build(write("rows", f'url,note\n/a,"{cell}"\n/b,x\n')).written == 2


@pytest.mark.parametrize("given", [list, iter, set])
def test_paths_are_read_as_files_and_a_missing_one_is_an_error(given):
    a, b = (str(write(f"{name}.csv", f"/{name}\n").resolve()) for name in "ab")
    build(given([a, b]))
    assert locs("out") == [f"{BASE}a", f"{BASE}b"]
    for paths in ([a, "/srv/none.csv"], ["/srv/none", a], ["/srv/none.csv.gz"]):
        with pytest.raises(SourceError, match="Cannot read /srv/none"):
            build(given(paths))
    assert build(given(["/a", "/b", "/prices.csv"])).written == 3


def test_sources_with_no_rows_are_named():
    files = {"none": "", "header": "loc,lastmod\n", "blank": "loc,n\n,\n \n", "full": "/a\n"}
    reading = Reading()
    for chunk in read_rows([write(name, text) for name, text in files.items()], reading):
        chunk.load()
    assert reading.empty == ["none", "header", "blank"]


@pytest.mark.parametrize(("last", "is_cut"), [("/gr", True), ("/green", False), ("/te", False)])
def test_the_published_tree_shows_a_cut_url(last, is_cut):
    build(["/tea", "/green", "/green-tea"])
    reading = Reading(base_url=BASE)
    list(read_rows(write("rows", f"/tea\n{last}"), reading))
    with pytest.raises(SourceError, match="rows:2") if is_cut else contextlib.nullcontext():
        refuse_cut_urls(reading, lambda urls: urls == f"{BASE}tea", Published(Disk(Path("out"))))


def test_a_cut_url_that_is_a_page_too_needs_the_size_as_a_sign():
    build([*(f"/p/{n}" for n in range(100, 200)), "/p/1005"])
    rows = "".join(f"/p/{n}\n" for n in range(101, 200)) + "/p/100"
    with pytest.raises(SourceError, match=r"/p/1005.*multiple of 4,096"):
        build(write("rows", rows.rjust(4096, "\n")))
    assert build(write("rows", rows)).written == 100


@pytest.mark.parametrize(
    ("rows", "is_cut"),
    [
        ("/tea/green-", True),
        ("/tea/black-leaves\n" * 12 + "/tea/gre", True),
        ("/tea/green".rjust(4096, "\n"), True),
        ("/tea/green", False),
        ("/tea/black-leaves\n" * 12 + "/tea", False),
        ("/tea/black-leaves\n" * 12 + "/tea/red", False),
    ],
    ids=range(6),
)
def test_a_delta_needs_two_signs_of_a_cut(rows, is_cut):
    build(["/tea/green-leaves", "/tea/black-leaves"])
    reading = Reading(base_url=BASE)
    list(read_rows(write("rows", rows), reading))
    previous = Published(Disk(Path("out")))
    with pytest.raises(SourceError, match="green-leaves") if is_cut else contextlib.nullcontext():
        refuse_cut_urls(reading, lambda urls: urls == "", previous, is_delta=True)


def test_a_row_for_each_alternate():
    build([{"url": "/a", "hreflang": "en", "href": "/a"}])
    assert links() == {"/a": {"en": "/a"}}


def test_rows_are_counted_once_for_each_source():
    reading = Reading()
    for chunk in read_rows([write("a", "/a\n/b\n"), write("none", "")], reading):
        chunk.load()
        chunk.load()
    assert reading.row_counts == {"a": 2, "none": 0}


@pytest.mark.parametrize("given", [list, pl.DataFrame])
def test_a_binary_content_hash_becomes_hex(given):
    [chunk] = read_rows(given([{"url": "/a", "Content-Hash": b"\xff\x01"}]), Reading())
    assert chunk.load()["content_hash"].item() == "ff01"


def test_a_static_site_is_refused_for_many_hosts():
    Path("site").mkdir()
    write("site/index.html", "<title>Tea</title>")
    with pytest.raises(sitemapkit.ConfigError, match="static site"):
        sitemapkit.build("site", base_url="https://{host}/", out="www/{host}")
