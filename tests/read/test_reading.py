import csv
import gzip
import io
import random
import re
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from support import BASE, NAMESPACE, NS, index, locs, pages, rules, urlset, write

import sitemapkit
from sitemapkit.read import batch, faults, sharing
from sitemapkit.read.batch import SitemapFile
from sitemapkit.read.naming import section_from_name
from sitemapkit.read.transport import compression
from sitemapkit.read.xml.document import Document
from sitemapkit.read.xml.elements import Elements
from sitemapkit.read.xml.simple import SimpleElements
from sitemapkit.read.xml.tokens import tokenise_any, tokenise_plain

URLS = pages("p", 4)
PLAIN = urlset(URLS)
MIXED = urlset(
    [
        URLS[0],
        f"<s:url><s:loc>{URLS[1]}</s:loc></s:url>",
        f"<url><s:loc>{URLS[2]}</s:loc></url>",
        URLS[3],
    ],
    f' xmlns:s="{NAMESPACE}"',
)
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


@pytest.fixture(params=["one block", "many blocks"])
def blocks(request, monkeypatch):
    if request.param == "many blocks":
        monkeypatch.setattr(compression, "CHUNK_BYTES", 200)
        monkeypatch.setattr(compression, "_COMPRESSED_CHUNK_BYTES", 200)


def read(data, **options):
    return sitemapkit.urls(write("s.xml", data), **options)


def found(result):
    return result.frame["loc"].to_list()


def test_every_real_file_gives_its_manifests_count(shared):
    folder = shared / "real" / "sitemaps"
    with (folder / "manifest.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert len(rows) > 40
    for row in rows:
        result = sitemapkit.urls(folder / row["file"], index=row["kind"] == "index")
        assert result.count == int(row["expected_entries"]), row["file"]
        assert "".join(found(result)[:1]) == row["first_loc"], row["file"]
        assert result.complete == (row["well_formed"] == "yes"), row["file"]


@pytest.mark.parametrize(
    ("data", "warning"),
    [
        ("\ufeff" + DECLARATION + PLAIN, None),
        (gzip.compress(PLAIN.encode()), None),
        (gzip.compress(PLAIN[:150].encode()) + gzip.compress(PLAIN[150:].encode()), None),
        (PLAIN.replace("<loc>", "<loc>\r\n <![CDATA[").replace("</loc>", "]]> </loc>"), None),
        (PLAIN.replace("<url>", "<!-- <url><loc>hidden</loc></url> --><url>"), None),
        (
            PLAIN.replace("</", "</s:")
            .replace("<u", "<s:u")
            .replace("<l", "<s:l")
            .replace("xmlns", "xmlns:s"),
            None,
        ),
        (
            PLAIN.replace(
                "</url>", '<loc xmlns="urn:x">no</loc><i:loc xmlns:i="urn:i">no</i:loc></url>'
            ),
            None,
        ),
        (PLAIN.replace("<urlset", '<urlset by="a>b"'), None),
        (MIXED, None),
        (MIXED.replace("urlset", "s:urlset"), None),
        (
            PLAIN.replace("<url>", f'<s:url xmlns:s="{NAMESPACE}">', 1).replace(
                "</url>", "</s:url>", 1
            ),
            None,
        ),
        ("\n".join(URLS), None),
        ("\n" + DECLARATION + PLAIN, "leading_whitespace"),
        (PLAIN.replace("0.9", "0.84"), "wrong_namespace"),
        (PLAIN.replace("http://www", "https://www"), "wrong_namespace"),
        (PLAIN.replace(f' xmlns="{NAMESPACE}"', ""), "wrong_namespace"),
        (PLAIN.encode("utf-16"), "wrong_encoding"),
        (DECLARATION.replace("UTF-8", "UTF-16") + PLAIN, "wrong_encoding"),
        (DECLARATION.replace("UTF-8", "windows-1251") + PLAIN, "wrong_encoding"),
    ],
)
def test_spellings_of_one_sitemap(blocks, data, warning):
    result = read(data)
    assert (found(result), result.complete) == (URLS, True)
    assert list(rules(result)) == ([warning] if warning else [])


@pytest.mark.parametrize("encoding", ["windows-1251", "UTF-16"])
def test_a_declared_encoding_is_honoured(encoding):
    result = read(
        (DECLARATION.replace("UTF-8", encoding) + urlset([f"{BASE}чай"])).encode(encoding)
    )
    assert (found(result), result.complete) == ([f"{BASE}чай"], True)


@pytest.mark.parametrize("after", ["<x/>", "<x><![CDATA[</channel>]]></x><!-- c -->"])
def test_an_element_may_follow_a_feeds_channel(after):
    rss = f"<rss><channel><item><link>{URLS[0]}</link></item></channel\n>{after}</rss>"
    etree.fromstring(rss)
    result = read(rss)
    assert (found(result), rules(result)) == (URLS[:1], {})
    for broken in ("<y>", "</channel><x/>"):
        assert "malformed_xml" in rules(read(rss.replace("</rss>", f"{broken}</rss>")))


@pytest.mark.parametrize("opener", ["<![CDATA[<!-- wp:more]]>", "<!-- <![CDATA[ -->"])
def test_what_only_looks_like_the_start_of_a_comment_hides_nothing(blocks, monkeypatch, opener):
    urls = pages("p", 200)
    whole = urlset(urls).replace("</url>", f"<x>{opener}</x></url>", 1)
    assert found(read(whole.replace("</urlset>", "<!-- <url></url>"))) == urls
    if len(whole) > compression.CHUNK_BYTES:
        monkeypatch.setattr(faults, "MAX_ENTRY_BYTES", 2000)
    result = read(whole)
    assert (found(result), result.complete) == (urls, True)


@pytest.mark.parametrize("entry", ["<loc>{}</loc></url>", "<loc>{}&unknown;</loc></url>"])
def test_mending_an_entry_revives_none_that_is_commented_out(entry):
    old = f"<!-- <url><loc>{BASE}old</loc><lastmod>2001-01-01</lastmod></url> -->"
    result = read(urlset([URLS[0], f"<url>{entry.format(URLS[1])}{old}<br>"]))
    assert found(result) == URLS[: 1 if "&" in entry else 2]
    assert "2001" not in result.frame.write_json()


def test_feeds():
    rss = """<rss><channel><link>no</link><item><link>https://a.example/1</link>
        <pubDate>Thu, 05 Jan 2017 13:34:51 +0100</pubDate></item></channel></rss>"""
    atom = """<feed><link href='no'/><entry><link rel='edit' href='no'/>
        <link href='https://a.example/1'/><updated>2017-01-05T13:34:51+01:00</updated></entry></feed>"""
    for feed in (rss, atom):
        assert read(feed).frame.select("loc", "lastmod").rows() == [
            ("https://a.example/1", "2017-01-05T13:34:51+01:00")
        ]


@pytest.mark.parametrize(
    ("data", "expected", "rule", "line"),
    [
        (
            PLAIN.replace("p/2", "p/2?a=1&b=2&amp;c"),
            [*URLS[:2], f"{URLS[2]}?a=1&b=2&c", URLS[3]],
            "bare_ampersand",
            4,
        ),
        (PLAIN.replace("p/2</loc>", "p/2</loc><br>"), URLS, "malformed_xml", 4),
        (PLAIN.replace("p/2</loc></url>", "p/2</loc></url></div>"), URLS, "malformed_xml", 4),
        (PLAIN.replace("p/2</loc>", "p/<b>2</loc>"), [*URLS[:2], URLS[3]], "malformed_xml", 4),
        (PLAIN.replace("p/2</loc>", "p/<b/>2</loc>"), [*URLS[:2], URLS[3]], "loc_missing", 4),
        (PLAIN.replace("p/2</loc></url>", "p/"), [*URLS[:2], URLS[3]], "malformed_xml", 4),
        (PLAIN.replace("p/2", "p/\x0b2"), [*URLS[:2], URLS[3]], "malformed_xml", 4),
        (PLAIN.encode().replace(b"p/2", b"p/\xff2"), [*URLS[:2], URLS[3]], "malformed_xml", 4),
        (PLAIN.replace("p/2</loc></url>", "p/2</loc></url><!--"), URLS, "malformed_xml", 4),
        (PLAIN.replace("p/2</loc></url>", "p/2</loc></url><URL/>"), URLS, "unexpected_element", 4),
        (PLAIN.replace("p/2</loc>", "p/2</loc><image:image/>"), URLS, "undeclared_prefix", 4),
        (PLAIN.replace("p/2</loc>", "p/2</loc><loc>x</loc>"), URLS, "element_repeated", 4),
        (PLAIN.replace("p/2</loc>", "p/2</loc><x/><loc>x</loc>"), URLS, "element_repeated", 4),
        (PLAIN.replace("p/2</loc>", "p/2</loc><:a/>"), URLS, "malformed_xml", 4),
        (
            PLAIN.replace("2</loc></url>", "2</loc>").replace("3</loc>", "3</loc></url>"),
            URLS,
            "unexpected_element",
            5,
        ),
        ("<b>Warning</b>: oops\n" + PLAIN, URLS, "malformed_xml", 1),
        (PLAIN + PLAIN, URLS * 2, "malformed_xml", 7),
        (PLAIN + "<br>junk", URLS, "malformed_xml", 7),
        (PLAIN[: PLAIN.index("p/2")], URLS[:2], "cut_short", 4),
        (PLAIN[: PLAIN.index("</urlset")], URLS, "cut_short", 5),
        (gzip.compress(PLAIN.encode()) + b"<!-- cached -->", URLS, "broken_gzip", 7),
        (gzip.compress(PLAIN.encode(), 0)[:-40], URLS[:3], "broken_gzip", 5),
        (gzip.compress("\n".join(URLS).encode(), 0)[:-9], URLS[:3], "broken_gzip", 4),
    ],
)
def test_salvage(blocks, data, expected, rule, line):
    result = read(data)
    assert (found(result), result.complete) == (expected, False)
    assert {f.rule: f.examples[0].line for f in result.findings}[rule] == line


def test_a_long_tail_of_junk_costs_no_entry():
    urls = pages("p", 3000)
    assert found(read(urlset(urls) + "<p>" * 100_000)) == urls


def test_the_output_never_replaces_the_input(cli):
    assert cli("urls", write("s.xml", PLAIN), "--output", "./s.xml").exit_code == 2
    assert cli("urls", write("t.xml", PLAIN), "--format", "text", "-o", "s.xml").exit_code == 2
    assert Path("s.xml").read_text() == PLAIN
    assert "--format" in cli("urls", "s.xml", "--output", "urls.xlsx").stderr


def test_a_flipped_bit_in_gzip_yields_no_wrong_url():
    with pytest.raises(sitemapkit.SourceError) as error:
        read(gzip.compress(PLAIN.encode(), 0).replace(b"p/2", b"p/7"))
    assert "broken_gzip" in rules(error.value)


def test_damage_anywhere_never_corrupts_a_url_unannounced(blocks):
    rng = random.Random(11)
    urls = pages("p", 12)
    whole = urlset(f"<url><loc>{u}</loc><lastmod>2025-01-01</lastmod></url>" for u in urls).encode()
    start = whole.index(b"<url>")
    for _ in range(120):
        at = rng.randrange(start, len(whole) - 1)
        junk = rng.choice(
            [
                b"<",
                b"<a>",
                b"</b>",
                b"\x00",
                b"\xc3",
                b"<![CDATA[",
                b"<url>",
                b"</url>",
                b"&x;",
                b"<?",
            ]
        )
        result = read(whole[:at] + rng.choice([junk + whole[at:], b""]))
        assert set(found(result)) <= set(urls)
        assert (
            found(result)[: whole.count(b"</url>", 0, at)] == urls[: whole.count(b"</url>", 0, at)]
        )
        assert not result.complete


TEXT = st.lists(
    st.sampled_from(
        ["a", "я", " ", "\n", "\r\n", ">", "'", '"', "&amp;", "&lt;", "&#x44F;", "&amp;lt;"]
    ),
    max_size=4,
).map("".join)
MARKUP = st.lists(
    TEXT | st.sampled_from(["<![CDATA[<url>&amp;]]>", "<!--</url>\n-->", "<?x y>?>"]), max_size=3
).map("".join)
EXTRA = st.sampled_from(
    ["", "<x:e/>", '<x:e a="1>2" b=\'"\'>\n<loc>no</loc></x:e >', "<x:loc>no</x:loc>"]
)


def document(texts):
    entry = st.tuples(EXTRA, texts, st.none() | texts).map(
        lambda e: (
            f"<url>{e[0]}<loc>u{e[1]}</loc>"
            + (f"<lastmod>{e[2]}</lastmod>" if e[2] else "")
            + "</url>"
        )
    )
    return st.lists(entry, max_size=6).map(lambda entries: urlset(entries, ' xmlns:x="urn:x"'))


@given(document(TEXT | MARKUP) | document(st.text("aя \n\r", max_size=4)))
def test_both_tokenisers_give_one_table(text):
    data = text.strip().encode()
    plain, tokens = tokenise_plain(data), tokenise_any(data)
    assert "".join(f"<{tag}>{text or ''}" for tag, text in tokens.iter_rows()).encode() == data
    visible = re.sub(r"(?s)<!--.*?-->|<!\[CDATA\[.*?\]\]>", "", text)
    if "<?" in visible or visible.count(">") > visible.count("<"):
        assert plain is None
    elif plain is not None or "\r<" not in text:  # the CSV reader would drop that \r
        assert plain.equals(tokens)


@pytest.mark.parametrize(
    ("entry", "is_simple"),
    [
        ("<url><loc>{}</loc><lastmod>2026-03-09</lastmod></url>", True),
        ("<url>\r\n    <loc>{}?a=1&amp;b=я</loc>\r\n  </url>", True),
        ("<!-- <url> --><url><loc><![CDATA[{}]]></loc></url>", True),
        ('<url><loc>{}</loc><x:link rel="alternate" href="/a?b"/></url>', False),
    ],
)
def test_ordinary_files_take_the_fast_paths(monkeypatch, entry, is_simple):
    monkeypatch.delattr(batch, "tokenise_any")
    if is_simple:
        monkeypatch.delattr(batch, "first_fault")
    assert read(urlset(map(entry.format, URLS), ' xmlns:x="urn:x"')).frame.height == len(URLS)


@given(document(MARKUP))
def test_the_reader_agrees_with_lxml(blocks, text):
    def value(entry, name):
        element = entry.find(f"s:{name}", NS)
        return None if element is None else element.xpath("string()").strip(" \t\r\n") or None

    expected = [(value(e, "loc"), value(e, "lastmod")) for e in etree.fromstring(text.encode())]
    result = read(text)
    assert (result.frame.select("loc", "lastmod").rows(), result.findings) == (expected, ())


def test_the_fast_path_for_simple_entries_accepts_only_what_lxml_accepts():
    rng = random.Random(2)
    document = Document("urlset", namespaces={"": NAMESPACE})
    entries = [
        "<url><loc>a&amp;b</loc></url>\n",
        "<url> <lastmod>1</lastmod><loc> я </loc><loc/></url>",
    ]
    entries += ["<url><priority></priority><loc>b</loc><loc>c</loc></url>", "<url>bare</url>"]
    junk = [
        "<url>",
        "</url>",
        "<loc>",
        "</loc>",
        "<urlset>",
        "</urlset>",
        "&",
        "&#1;",
        "&x;",
        "&#97;",
    ]
    junk += ["\x00", "\x1f", "\ufffe", "\t", "<", ">", "]]>", "<loc", "<url<loc>a>", "", "", ""]
    proven = 0
    for _ in range(600):
        body = "".join(rng.choices(entries, [6, 1, 3, 1], k=3))
        at = rng.choice([n for n, char in enumerate(body) if char in "<>"]) + rng.randint(0, 1)
        xml = document.wrap((body[:at] + rng.choice(junk) + body[at:]).encode())
        tokens = tokenise_plain(xml)
        if tokens is not None and (bare := SimpleElements.if_simple(xml, tokens, 1, document)):
            proven += 1
            if not bare.bare_ampersands().is_empty():
                xml = re.sub(rb"&(?!amp;)", b"&amp;", xml)
            etree.fromstring(xml)
            full = Elements(xml, tokenise_any(xml), 1, document)
            assert (bare.names, bare.entries.rows()) == (full.names, full.entries.rows())
            assert bare.sources().equals(full.sources())
            assert all(bare.field(name).equals(full.field(name)) for name in ("loc", "priority"))
    assert 50 < proven < 300


def test_no_entity_or_dtd_is_loaded(site):
    secret = write("secret.txt", "hunter2").resolve()
    entities = f'<!ENTITY a SYSTEM "{secret.as_uri()}"><!ENTITY b "&a;&a;">'
    doctype = f'<!DOCTYPE urlset SYSTEM "{site.url}x.dtd" [{entities}]>'
    result = read(doctype + urlset([f"{BASE}&a;", f"{BASE}&b;", BASE]))
    assert (found(result), result.complete, site.requests) == ([BASE], False, [])


@pytest.mark.parametrize(
    "data",
    ["", "hello", "<!DOCTYPE html><html><a href='x'>", "<other/>", b"\x00\xff" * 50, b"\x1f\x8b"],
)
def test_what_is_no_sitemap_is_refused(cli, data):
    done = cli("urls", write("s.xml", data), "--output", "urls.csv")
    assert (done.exit_code, "s.xml" in done.stderr, Path("urls.csv").exists()) == (2, True, False)


def test_a_local_tree_finds_its_files_without_a_base_url():
    write(
        "site/sitemap.xml",
        index([f"{BASE}maps/{name}/sitemap.xml" for name in ("en", "ру", "gone")]),
    )
    write("site/en/sitemap.xml", urlset(URLS[:1]))
    write("site/ру/sitemap.xml", urlset(URLS[1:]))
    result = sitemapkit.urls("site")
    assert (found(result), rules(result)) == (URLS, {"file_unread": 1})
    assert result.frame["sitemap"][0] == f"{BASE}maps/en/sitemap.xml"


def test_a_folder_reached_through_a_link_keeps_its_meaning():
    write("releases/site/sitemap.xml", index([f"{BASE}a.xml"]))
    write("releases/site/a.xml", PLAIN)
    Path("releases/7").mkdir()
    Path("current").symlink_to("releases/7")
    assert found(sitemapkit.urls("current/../site")) == URLS


def test_an_index_cannot_reach_outside_its_folder_or_the_network(site):
    secret = write("secret.xml", urlset([f"{BASE}secret"])).resolve()
    site.routes["/a.xml"] = PLAIN
    write("site/ok.xml", urlset([BASE]))
    Path("site/link.xml").symlink_to(secret)
    listed = [
        "ok.xml",
        "../secret.xml",
        "..%2Fsecret.xml",
        "link.xml",
        str(secret),
        f"/{secret}",
        "%00",
    ]
    write(
        "site/sitemap.xml",
        index([*(BASE + name for name in listed), secret.as_uri(), f"{site.url}a.xml"]),
    )
    for base_url in (None, BASE):
        result = sitemapkit.urls("site", base_url=base_url)
        assert (found(result), result.complete, site.requests) == ([BASE], False, [])


def test_nested_and_looping_indexes_are_followed_once_and_reported():
    write("sitemap.xml", index([f"{BASE}posts.xml", f"{BASE}sitemap.xml", f"{BASE}a.xml"]))
    write("posts.xml", index([f"{BASE}a.xml", f"{BASE}sitemap.xml"]))
    write("a.xml", PLAIN)
    result = sitemapkit.urls(".")
    assert (found(result), rules(result), result.complete) == (URLS, {"nested_index": 3}, True)


def test_depth_and_number_of_files_are_limited(monkeypatch):
    for depth in range(12):
        write(f"{depth}.xml", index([f"{BASE}{depth + 1}.xml"]))
    assert rules(sitemapkit.urls("0.xml"))["over_limit"] == 1
    monkeypatch.setattr(faults, "MAX_FILES", 3)
    assert rules(read(index(f"{BASE}{n}.xml" for n in range(4)))) == {"over_limit": 1}


@pytest.mark.parametrize(
    ("name", "section"),
    [
        ("post-sitemap2.xml", "post"),
        ("product_cat-sitemap.xml", "product_cat"),
        ("wp-sitemap-taxonomies-category-1.xml", "category"),
        ("sitemap_products_1.xml?from=1&to=9", "products"),
        ("sitemap-iblock-7.part2.xml", "iblock-7"),
        ("sitemap-12.xml.gz", None),
        ("sitemaps-1-section-blog-1-sitemap-p2.xml", "section-blog"),
        ("sitemaps-1-section-blog-1-sitemap.xml", "section-blog"),
    ],
)
def test_sections_from_file_names(name, section):
    assert section_from_name(SitemapFile(BASE + name).name) == section


def test_filter_by_section():
    sitemapkit.build(pages("blog", 10) + pages("shop", 10), base_url=BASE, out="out")
    Path("out/sitemap-shop-1.xml.gz").unlink()
    result = sitemapkit.urls("out", section="blog")
    assert (found(result), result.complete) == (pages("blog", 10), True)
    assert found(read(urlset([*pages("a", 2), *URLS]), section="p")) == URLS


@pytest.mark.parametrize("format", ["text", "csv", "jsonl", "parquet"])
def test_output_builds_again(cli, format):
    urls = [*pages("a", 10), f"{BASE}b,c?d=1&e"]
    sitemapkit.build([(url, "2025-03-09", "daily", 0.5) for url in urls], base_url=BASE, out="out")
    piped = cli("urls", "out", "--format", format)
    assert cli("urls", "out", "--output", f"urls.{format}").exit_code == piped.exit_code == 0
    assert piped.stdout_bytes == Path(f"urls.{format}").read_bytes()
    result = sitemapkit.build(f"urls.{format}", base_url=BASE, out="out")
    assert (locs("out"), bool(result.files_written)) == (sorted(urls), format == "text")


def test_extensions_reach_the_table_and_text_stays_text(cli):
    extensions = "<i:image><i:loc>https://i.example/1</i:loc></i:image>"
    extensions += '<h:link href="/de?a&amp;b" hreflang="de"/>'
    entries = [f"<url><loc>{BASE}</loc>{extensions}</url>", "=1+1\x9b"]
    row, bare = read(urlset(entries, ' xmlns:i="urn:i" xmlns:h="urn:h"')).frame.iter_rows(
        named=True
    )
    assert (row["images"], bare["images"]) == (["https://i.example/1"], None)
    assert row["alternates"] == [{"hreflang": "de", "href": "/de?a&b"}]
    table = pl.read_csv(io.StringIO(cli("urls", "s.xml", "--format", "csv").stdout))
    assert (table["images"][0], table["loc"][1]) == ('["https://i.example/1"]', "'=1+1\x9b")
    assert cli("urls", "s.xml").stdout == f"{BASE}\n=1+1%C2%9B\n"


def test_entries_come_as_they_are_read(monkeypatch):
    monkeypatch.setattr(sharing, "BATCH_FILES", 2)
    sitemapkit.build(pages("p", 300), base_url=BASE, out="out", max_urls=10)
    stream = sitemapkit.UrlStream("out", columns=["loc"])
    frames = iter(stream)
    assert (next(frames).height, stream.result().files < 15) == (20, True)
    assert not stream.result().complete
    assert sum(frame.height for frame in frames) == 280
    assert stream.result().complete
