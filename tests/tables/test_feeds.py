"""Product feeds, tables at an address, and query parameters."""

import gzip
from urllib.parse import parse_qsl, urlencode
from xml.sax.saxutils import escape

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from support import BASE, locs, rules, urlset, write
from support.written import build, elements, texts

from sitemapkit import ConfigError, SourceError
from sitemapkit.tables import feeds, files, lines
from sitemapkit.tables.chunk import Reading
from sitemapkit.tables.parameters import ParameterStripper

TEA = f"{BASE}tea?utm_source=market&amp;size=1&amp;yclid=7"
YML = f"""<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE yml_catalog SYSTEM "shops.dtd">
<yml_catalog date="2026-03-04 05:06"><shop><url>{BASE}</url><picture>/logo.png</picture><offers>
<!-- <offer><url>{BASE}old</url></offer> -->
<offer id="1" available="false"><url>{TEA}</url>
  <picture>{BASE}1.jpg</picture><picture><![CDATA[{BASE}2.jpg]]></picture>
  <description>Чай & кофе&nbsp;<![CDATA[</offer><url>/no</url>]]></description></offer>
<offer id="2"><url>
  {BASE}coffee</url></offer>
</offers></shop></yml_catalog>"""
GOOGLE = 'xmlns:g="http://base.google.com/ns/1.0"'
IMAGES = f"<g:image_link>{BASE}1.jpg</g:image_link>"
IMAGES += f"<g:additional_image_link>{BASE}2.jpg</g:additional_image_link>"
RSS = f"<rss {GOOGLE}><channel><link>{BASE}</link><item><g:link>{TEA}</g:link>{IMAGES}</item>"
RSS += f"<item><link>{BASE}coffee</link></item></channel></rss>"
ROW = f"{TEA.replace('&amp;', '&')}\t{BASE}1.jpg"
FEEDS = {
    "yml": YML.encode(),
    "windows-1251": YML.replace("UTF-8", "windows-1251").encode("cp1251"),
    "utf-16": YML.replace("UTF-8", "UTF-16").encode("utf-16"),
    "gzip": gzip.compress(YML.encode("utf-8-sig")),
    "rss": RSS.encode(),
    "another prefix": RSS.replace("g:", "b:").replace(":g=", ":b=").encode(),
    "atom": f'<feed {GOOGLE}><link href="{BASE}"/><entry><link rel="self" href="/no"/>'
    f'<link href="{TEA}"/>{IMAGES}</entry><entry><g:link>/coffee</g:link></entry></feed>'.encode(),
    "merchant table": f"id\tlink\timage link\tadditional_image_link\tmobile_link\n"
    f"1\t{ROW}\t{BASE}2.jpg\t/m\n2\t/coffee\t\t\t/m\n".encode(),
    "yml table": f"price\turl\tpicture\n9\t{ROW},{BASE}2.jpg\n9\t/coffee\t\n".encode(),
}


@pytest.mark.parametrize("is_remote", [False, True])
@pytest.mark.parametrize("form", FEEDS)
def test_a_feed_gives_clean_urls_and_images(site, form, is_remote):
    site.routes["/shop.php?key=1"] = FEEDS[form]
    result = build(
        f"{site.url.rstrip('/')}/shop.php?key=1" if is_remote else write("f", FEEDS[form])
    )
    assert (locs("out"), result.findings) == ([f"{BASE}coffee", f"{BASE}tea?size=1"], ())
    assert texts(elements()["/tea?size=1"], ".//image:loc") == [f"{BASE}1.jpg", f"{BASE}2.jpg"]
    assert len(site.requests) == is_remote


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (YML[:-30], "cut short"),
        (YML.partition('<offer id="2"')[0], "cut short"),
        (YML.replace("</description></offer>", "</description>"), "do not pair up"),
        (YML.replace(f"{BASE}coffee", "&site;coffee"), "f:9: .*&site;"),
    ],
    ids=range(4),
)
def test_a_broken_feed_stops_the_run(text, words):
    with pytest.raises(SourceError, match=words):
        build(write("f", text))


def test_an_offer_with_no_url_is_reported():
    result = build(write("f", YML.replace(f"{BASE}coffee", "")))
    assert (result.written, rules(result)) == (1, {"feed_item_without_url": 1})


PIECES = ("a", "я", " ", "\n", "&", "<", "]]", "--", "</offer>", "<offer>", "<url>", "&#38;", "&x;")
TEXT = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)
CONTENT = st.lists(
    TEXT.map(escape)
    | TEXT.map("<![CDATA[{}]]>".format)
    | TEXT.map(lambda text: f"<!--{text.replace('--', '-a')}-->")
    | st.sampled_from(["&#1103;", "&#x26;"]),
    max_size=3,
).map("".join)


@given(st.lists(st.tuples(CONTENT, CONTENT, CONTENT), max_size=3), st.integers(40, 200))
def test_a_feed_reads_as_in_lxml(monkeypatch, offers, block):
    for module in (lines, files):
        monkeypatch.setattr(module, "BLOCK_BYTES", block)
    body = "".join("{}<offer><name>{}</name><url>/{}</url></offer>".format(*x) for x in offers)
    data = f"<yml_catalog>{body}</yml_catalog>".encode()
    expected = [url.xpath("string()").strip() for url in etree.fromstring(data).iter("url")]
    assert feeds.feed_in(data)
    chunks = files.read_file(write("f", data), Reading())
    assert [url for chunk in chunks for url in chunk.load()["loc"]] == expected


def test_an_address_may_hold_a_table_or_a_sitemap(site):
    url = site.url.rstrip("/")
    site.routes |= {"/a.csv": b"url;n\n/a?utm_id=1;1\n", "/b.xml": urlset([f"{BASE}b"])}
    build(f"{url}/a.csv")
    assert locs("out") == [f"{BASE}a?utm_id=1"]
    build(f"{url}/b.xml", allow_shrink=True)
    assert locs("out") == [f"{BASE}b"]
    with pytest.raises(SourceError, match="404") as caught:
        build(f"{url.replace('//', '//ann:SECRET@')}/none.csv?key=SECRET")
    assert "SECRET" not in str(caught.value)


@given(st.lists(st.tuples(st.sampled_from(["sid", "SID", "xsid", "sid2", "utm_a", "f[]"]), TEXT)))
def test_parameters_are_stripped_by_their_whole_name(pairs):
    url = f"/a?{urlencode(pairs)}#b?sid=1"
    found = ParameterStripper(["sid", "utm_*,f[]"])(pl.DataFrame({"loc": [url]})).item()
    start, _, fragment = found.partition("#")
    kept = [pair for pair in pairs if pair[0] in ("xsid", "sid2")]
    assert parse_qsl(start.partition("?")[2], keep_blank_values=True) == kept
    assert (fragment, start.endswith(("?", "&"))) == ("b?sid=1", False)


def test_alternates_are_stripped_too_and_a_regex_is_refused():
    rows = pl.DataFrame({"loc": ["/a?s=1"], "alternates": [[{"href": "/b?s=1&t"}, {"href": "/c"}]]})
    assert ParameterStripper("s")(rows).row(0) == ("/a", [{"href": "/b?t"}, {"href": "/c"}])
    with pytest.raises(ConfigError, match="only a parameter's name"):
        ParameterStripper("^utm_.*")


def test_urls_that_differ_by_a_stripped_parameter_are_one():
    result = build(["/a?sid=1", "/a?sid=2", "/b?x=1&sid=3"], strip_params="sid")
    assert (locs("out"), result.duplicates) == ([f"{BASE}a", f"{BASE}b?x=1"], 1)
