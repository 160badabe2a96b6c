import csv
import gzip
import json
from pathlib import Path

import pytest
from lxml import etree
from support import (
    BASE,
    NAMESPACE,
    content,
    homes,
    index,
    listing,
    locs,
    pages,
    rules,
    snapshot,
    urlset,
    write,
)

import sitemapkit
from sitemapkit.read.transport import compression

NEWS = ' xmlns:n="http://www.google.com/schemas/sitemap-news/0.9"'


def split(source, **options):
    return sitemapkit.split(source, **{"base_url": BASE, "out": "out", **options})


def meaning(documents):
    """Each entry as nested names, attributes and texts, with the core namespace left out."""

    def shape(element, core):
        name = element.tag.replace(f"{{{core}}}", "")
        inside = [shape(child, core) for child in element.iterchildren("*")]
        return name, sorted(element.attrib.items()), (element.text or "").strip(), inside

    roots = map(etree.fromstring, documents)
    return sorted(
        shape(e, etree.QName(root).namespace) for root in roots for e in root.iterchildren("*")
    )


def parts(out="out"):
    return [content(Path(out, name)) for name in listing(out)]


def test_an_entry_inside_another_is_written_once():
    a, b, c, d, e = (f"<url><loc>{url}</loc>" for url in pages("p", 5))
    end, tail = "</url>", "<priority>1</priority>"
    result = split(write("s.xml", urlset([f"{a}{b}{c}{end}{end}{d}{end}{tail}{end}{e}{end}"])))
    written = [etree.tostring(url) for part in parts() for url in etree.fromstring(part)]
    assert [each.count(b"<loc>") for each in written] == [1] * 5
    assert all(f"{each}{end}".encode() in b"".join(parts()) for each in (a + tail, b, c, d, e))
    assert rules(result)["unexpected_element"] == 3


def test_entries_are_kept_byte_for_byte(monkeypatch):
    monkeypatch.setattr(compression, "CHUNK_BYTES", 400)
    monkeypatch.setattr(compression, "_COMPRESSED_CHUNK_BYTES", 400)
    entry = (
        "<url id='{0}'>\r\n  <priority>7</priority><!-- </url><url> -->\r\n  <loc><![CDATA["
        + BASE
        + "чай/{0}?a&b]]></loc>"
        '<x:a b="1>2">t &#233;<x:c/></x:a><y xmlns="urn:y"><url>inner</url></y></url>'
    )
    entries = [entry.format(n // 2) for n in range(60)] + [
        "<url><lastmod>x</lastmod></url>",
        "<url/>",
    ]
    source = write("big.xml", urlset(entries, ' xmlns:x="urn:x"'))
    result = split(source, max_urls=25)
    assert (result.rows, result.written, result.duplicates, result.rejected) == (62, 62, 0, 0)
    assert all(each.encode() in b"".join(parts()) for each in entries)
    assert meaning(parts()) == meaning([source.read_bytes()])
    assert (
        rules(result).items()
        >= {"priority_invalid": 60, "loc_missing": 2, "duplicates_kept": 1}.items()
    )
    assert not split(source, max_urls=25).files_written


def test_every_real_urlset_keeps_its_meaning(shared):
    folder = shared / "real" / "sitemaps"
    with (folder / "manifest.tsv").open() as file:
        rows = [r for r in csv.DictReader(file, delimiter="\t") if r["kind"] == "urlset"]
    rows = [row for row in rows if row["well_formed"] == "yes" and row["expected_entries"] != "0"]
    assert len(rows) > 20
    for row in rows:
        data = (folder / row["file"]).read_bytes()
        out = f"{row['file']}.out"
        split(folder / row["file"], out=out, max_urls=700)
        original = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
        assert meaning(parts(out)) == meaning([original]), row["file"]
        assert {etree.fromstring(part).tag for part in parts(out)} == {f"{{{NAMESPACE}}}urlset"}


def test_sixty_thousand_packed_entries(cli):
    write("big.gz", gzip.compress(urlset(pages("p", 60_000)).encode(), 1))
    done = cli("split", "big.gz", "--base-url", BASE, "--out", "out", "--format", "json")
    assert (done.exit_code, json.loads(done.stdout)["written"]) == (0, 60_000)
    assert [part.count(b"<url>") for part in parts()] == [50_000, 10_000]


def test_news_files_close_at_a_thousand():
    entries = [
        f"<url><loc>{url}</loc><n:news><n:title>t</n:title></n:news></url>"
        for url in pages("n", 1001)
    ]
    split(write("news.xml", urlset(entries, NEWS)))
    assert [part.count(b"<n:news>") for part in parts()] == [1000, 1]


def test_files_that_give_a_prefix_different_meanings():
    documents = [
        urlset([f"<url><loc>{BASE}{n}</loc><x:a/></url>"], f' xmlns:x="urn:{n}"') for n in (1, 2)
    ]
    for number, document in enumerate(documents):
        write(f"in/{number}.xml", document)
    split(write("in/sitemap.xml", index([f"{BASE}0.xml", f"{BASE}1.xml"])))
    assert meaning(parts()) == meaning(documents)


def test_prefixed_entries_stay_readable_after_a_split_in_place():
    entries = "".join(f"<s:url><s:loc>{url}</s:loc></s:url>" for url in pages("p", 12))
    split(write("out/sitemap.xml", f'<s:urlset xmlns:s="{NAMESPACE}">{entries}</s:urlset>'))
    sitemapkit.build(update=["/p/12"], base_url=BASE, out="out")
    assert sorted(sitemapkit.urls("out").frame["loc"]) == locs("out") == sorted(pages("p", 13))


def test_a_text_sitemap_is_split_too():
    split(write("list.txt", f"{BASE}a?b&c\n{BASE}чай\n"))
    assert locs("out") == [f"{BASE}a?b&c", f"{BASE}чай"]


def test_faults_are_reported_with_their_lines(cli):
    write("big.xml", urlset([f"{BASE}a", "https://other.example/b"]))
    done = cli("split", "big.xml", "--base-url", BASE, "--out", "out")
    assert (done.exit_code, "big.xml:3: https://other.example/b" in done.stderr) == (1, True)
    assert len(locs("out")) == 2


@pytest.mark.parametrize("folders", [["a"], ["a", "b"]])
def test_in_place_night_after_night(folders):
    urls = [url for folder in folders for url in pages(folder, 25)]
    source = write("out/sitemap.xml", urlset(urls))
    split(source, max_urls=10)
    assert locs("out") == sorted(urls)
    before, old, dates = snapshot("out"), homes("out"), listing("out")
    assert not split(source, max_urls=10).files_written

    write(source, urlset([f"{BASE}a/new", *urls[::-1]]))  # the site generator runs again
    split(source, max_urls=10)
    assert homes("out") == {**old, f"{BASE}a/new": "sitemap-a-3.xml.gz"}
    assert snapshot("out")["sitemap-a-1.xml.gz"] == before["sitemap-a-1.xml.gz"]
    assert listing("out")["sitemap-a-1.xml.gz"] == dates["sitemap-a-1.xml.gz"]


WHOLE = urlset(pages("p", 30))
BROKEN = [
    WHOLE[:-50],
    WHOLE.replace("p/7<", "p/7<br><"),
    WHOLE.replace("p/7<", "p/7&<"),
    gzip.compress(WHOLE.encode())[:-9],
]


@pytest.mark.parametrize(
    ("data", "options"),
    [*((data, []) for data in BROKEN), (WHOLE, ["--max-bytes", 99]), (urlset([]), [])],
)
def test_in_place_any_failure_leaves_the_original_whole(cli, data, options):
    source = write("out/sitemap.xml", data)
    before = snapshot("out")
    assert cli("split", source, "--base-url", BASE, "--out", "out", *options).exit_code == 2
    assert snapshot("out") == before


def test_a_broken_file_is_salvaged_into_an_empty_folder_but_never_over_a_live_tree(cli):
    command = ("split", write("big.xml", BROKEN[0]), "--base-url", BASE, "--out", "out")
    assert (cli(*command).exit_code, locs("out")) == (1, sorted(pages("p", 29)))
    assert cli(*command).exit_code == 2


def test_a_split_tree_takes_an_update():
    entries = [f"<url>\n<loc>{url}</loc>\n<n:news/></url>" for url in pages("n", 12)]
    split(write("news.xml", urlset(entries, NEWS)))
    sitemapkit.build(update=["/n/new"], remove=["/n/3"], base_url=BASE, out="out")
    assert locs("out") == sorted(url.replace("n/3", "n/new") for url in pages("n", 12))
    assert parts()[0].count(b"<n:news/>") == 11
