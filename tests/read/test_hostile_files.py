"""Files past a limit are refused, and files that are merely absurd are read to their end."""

import gzip
import random
import re

import pytest
from lxml import etree
from support import BASE, NAMESPACE, NS, rules, urlset, write

import sitemapkit
from sitemapkit.read import faults

HEAD = f'<urlset xmlns="{NAMESPACE}">\n'.encode()
OPEN = f"<url><loc>{BASE}a</loc>".encode()
ENTRY = OPEN + b"</url>\n"
END = b"</urlset>"
MIB = 1 << 20


def read(data):
    return sitemapkit.urls(write("s.xml", data))


def packed(unit, mebibytes, head=HEAD):
    return gzip.compress(head) + gzip.compress(unit * (MIB // len(unit))) * mebibytes


def refusal(data):
    try:
        result = read(data)
        assert not result.complete
    except sitemapkit.SourceError as error:
        result = error
    return {each.rule: each.examples[0].value for each in result.findings}["over_limit"]


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: packed(ENTRY, 1000), "250 times"),
        (lambda: packed(ENTRY + b" " * 9000, 1000), "500 times"),
        (lambda: gzip.compress(packed(ENTRY, 1000)), "times its size"),
        (lambda: packed(b"a", 1000, head=b"\x1f\x8b\x08\x08" + bytes(6)), "500 times"),
        (lambda: packed(gzip.compress(b""), 1000, head=gzip.compress(HEAD)), "empty gzip members"),
    ],
    ids=["entries", "spaces", "twice", "endless name", "empty members"],
)
def test_a_bomb_is_refused(monkeypatch, make, words):
    monkeypatch.setattr(faults, "MAX_PACKING_RATIOS", {8 * MIB: 500, 16 * MIB: 250})
    assert words in refusal(make())


@pytest.mark.parametrize(
    "start", [BASE.encode(), HEAD + OPEN, HEAD + OPEN + b'<a b="', HEAD + ENTRY + b"<!--"]
)
def test_a_huge_line_entry_attribute_or_comment_is_refused(start):
    assert "no entry ends" in refusal(start + b"a" * (faults.MAX_ENTRY_BYTES + 12 * MIB))


def test_malformed_places_are_limited(monkeypatch):
    monkeypatch.setattr(faults, "MAX_MALFORMED_PLACES", 50)
    broken = OPEN + b"<br></url>"
    assert rules(read(HEAD + broken * 50 + END)) == {"malformed_xml": 50}
    assert "50 malformed" in refusal(HEAD + broken * 51 + END)


@pytest.mark.parametrize(
    ("inside", "rule"),
    [
        (b"<a>" * 100_000 + b"</a>" * 100_000, "malformed_xml"),
        (b"<a>" * 20_000, "malformed_xml"),
        (b"<!--" * 20_000, "malformed_xml"),
        (b"<a>" + b"&" * 100_000 + b"</a>", "bare_ampersand"),
        (b"".join(b"<p%d:a/>" % n for n in range(20_000)), "undeclared_prefix"),
        (b"<p:a/>" * 300 + b"<br>", "malformed_xml"),
    ],
    ids=["deep", "unclosed", "open comments", "ampersands", "prefixes", "a fault after many"],
)
def test_an_absurd_entry_costs_no_other(inside, rule):
    result = read(HEAD + ENTRY + OPEN + inside + b"</url>" + ENTRY + END)
    assert (result.count, rule in rules(result)) == (3, True)


def test_entities_are_not_expanded():
    entities = "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(30))
    result = read(f'<!DOCTYPE urlset [<!ENTITY a0 "a">{entities}]>' + urlset([BASE, "&a30;"]))
    assert (result.frame["loc"].to_list(), result.complete) == ([BASE], False)


def test_each_line_may_be_a_gzip_member():
    start, entry, end = map(gzip.compress, (b'<?xml version="1.0"?>', ENTRY, END))
    result = read(start + gzip.compress(HEAD) + entry * 5000 + end)
    assert (result.count, result.findings) == (5000, ())


@pytest.mark.parametrize("name", ["idna", "punycode", "hex", "utf-7", "unicode_escape"])
def test_a_codec_that_is_no_encoding_does_no_harm(name):
    result = read(f'<?xml version="1.0" encoding="{name}"?>' + urlset([BASE, r"+2AA-\ud800"]))
    assert (result.frame["loc"][0], "wrong_encoding" in rules(result)) == (BASE, True)


def test_mutants_are_read_as_lxml_reads_them_or_reported():
    rng = random.Random(5)
    seeds = [
        f"<url><loc>{BASE}a?b&amp;c</loc><lastmod>2025-01-01</lastmod></url>",
        f"<!-- <url> --><url><loc> <![CDATA[{BASE}я&]]></loc></url>",
        f'<url><loc>{BASE}b</loc><x:a b="c"><![CDATA[<p>]]></x:a></url>',
    ]
    junk = '< > & " <!-- --> -- <!--a--> <![CDATA[ ]]> <![CDATA[]]> <? <?a?> <! \x01 \r &#65; <a/>'
    well_formed = 0
    for _ in range(200):
        body = "".join(rng.choices(seeds, [2, 2, 1], k=3))
        for _ in range(rng.randint(1, 2)):
            at = rng.choice([m.start() for m in re.finditer(r"[<>\]]", body)]) + rng.randint(0, 1)
            body = body[:at] + rng.choice(junk.split(" ")) + body[at:]
        data = urlset([f"<url><loc>{BASE}</loc></url>{body}"], ' xmlns:x="urn:x"').encode()
        result = read(data)
        try:
            found = etree.fromstring(data).iterfind("s:url/s:loc", NS)
        except etree.XMLSyntaxError:
            assert not result.complete, data
            continue
        well_formed += 1
        text = [each.xpath("string()").strip() for each in found if each.find("*") is None]
        assert result.frame["loc"].to_list() == text, data
    assert well_formed > 25
