"""Faults that the reader reads past, but an engine does not."""

import gzip
import json

import pytest
from support import BASE, NAMESPACE, index, rules, urlset, write

from sitemapkit.api.build import build
from sitemapkit.api.check import check
from sitemapkit.core.protocol import EXTENSION_NAMESPACES

DECLARED = "".join(f' xmlns:{name}="{url}"' for name, url in EXTENSION_NAMESPACES.items())
LOC = f"<loc>{BASE}a</loc>"
IMAGE_LOC = f"<image:loc>{BASE}a.jpg</image:loc>"
VIDEO = (
    f"<video:video><video:thumbnail_loc>{BASE}a.jpg</video:thumbnail_loc>"
    "<video:title>T</video:title><video:description>D</video:description>"
    f"<video:content_loc>{BASE}a.mp4</video:content_loc>{{}}</video:video>"
)
NEWS = (
    "<news:news><news:publication><news:name>N</news:name><news:language>en</news:language>{}"
    "</news:publication><news:publication_date>2026-03-10</news:publication_date>"
    "<news:title>T</news:title></news:news>"
)


def found(data, **options):
    write("sitemap.xml", data)
    result = check(".", base_url=BASE, ignore="news_too_old", **options)
    return {each.rule: [place.line for place in each.examples] for each in result.findings}


@pytest.mark.parametrize(
    ("entry", "rule"),
    [
        (f"<url>{LOC}Notice: undefined index</url>", "text_stray"),
        (f"<url>;{LOC}</url>", "text_stray"),
        (f"<url>{LOC}</url><![CDATA[a]]>", "text_stray"),
        (f"<url>{LOC}<image:image>{IMAGE_LOC}</image:image>,</url>", "text_stray"),
        (f'<url id="7">{LOC}</url>', "attribute_unknown"),
        (
            f'<url xmlns:x="urn:x"><loc xmlns:y="a=b" x:a="">{BASE}a</loc></url>',
            "attribute_unknown",
        ),
        (f"<url>{LOC}{NEWS.format('').replace('2026', '2226')}</url>", "news_date_future"),
        (f'<url xmlns="">{LOC}</url>', "element_namespace"),
        (f"<url xmlns = 'urn:x'>{LOC}</url>", "element_namespace"),
        (f'<url><loc xmlns="">{BASE}a</loc></url>', "element_namespace"),
        (f'<url>{LOC}<lastmod xmlns="">2020-01-01</lastmod></url>', "element_namespace"),
        (f"<image:url><image:loc>{BASE}a</image:loc></image:url>", "element_namespace"),
        (f'<url>{LOC}<lastMod xmlns="">2020-01-01</lastMod></url>', "element_unknown"),
        (f'<url>{LOC}<stock xmlns:x="urn:x">3</stock></url>', "element_unknown"),
        (f"<url>{LOC}<url><loc>{BASE}b</loc></url></url>", "unexpected_element"),
        (f"<url>{LOC}{IMAGE_LOC}</url>", "element_unknown"),
        (f"<url>{LOC}<image:Image>{IMAGE_LOC}</image:Image></url>", "element_unknown"),
        (f"<url>{LOC}</url><image:image>{IMAGE_LOC}</image:image>", "element_unknown"),
        (f"<url>{LOC}{NEWS.format('<news:lang>en</news:lang>')}</url>", "element_unknown"),
        (f"<url>{LOC}{NEWS.format('<news:name>M</news:name>')}</url>", "element_repeated"),
        (f"<url>{LOC}{VIDEO.format('<video:duration/>')}</url>", "element_empty"),
        (f"<url>{LOC}{VIDEO.format('<video:live> </video:live>')}</url>", "element_empty"),
        (f'<url xmlns="{NAMESPACE}" >{LOC}</url>', None),
        (f'<s:url xmlns:s="{NAMESPACE}"><s:loc>{BASE}a</s:loc></s:url>', None),
        (f'<url>{LOC}<stock xmlns="urn:x">3</stock></url>', None),
        (f"<url>{LOC}{NEWS.format('')}{VIDEO.format('<video:live>no</video:live>')}</url>", None),
    ],
)
@pytest.mark.parametrize("before", [0, 1])
def test_an_element_out_of_place(entry, rule, before):
    entries = [BASE] * before + [entry]
    assert found(urlset(entries, DECLARED)) == ({rule: [2 + before]} if rule else {})


def test_entries_that_lack_the_roots_prefix():
    assert found(f'<s:urlset xmlns:s="{NAMESPACE}">\n<url>{LOC}</url></s:urlset>') == {
        "element_namespace": [2]
    }


def test_a_roots_wrong_namespace_is_reported_once():
    assert found(f'<urlset><url xmlns:x="x">{LOC}</url></urlset>') == {"wrong_namespace": [1]}


def test_an_index_entry_outside_the_namespace():
    write("a.xml", urlset([BASE]))
    listed = index([f"{BASE}a.xml"]).replace("<sitemap>", '<sitemap xmlns="">')
    assert found(listed) == {"element_namespace": [2]}


@pytest.mark.parametrize(
    "text",
    [urlset([BASE, f"{BASE}é"]), index([f"{BASE}a.xml", f"{BASE}é"]), f"{BASE}\n\n{BASE}é\n"],
)
def test_an_undeclared_encoding_is_named(text):
    write("a.xml", urlset([BASE]))
    assert found(text.encode("latin-1"))["wrong_encoding"] == [3]


def test_junk_that_speaks_of_an_encoding_is_only_junk():
    assert found("Warning: bad UTF-8 encoding\n" + urlset([BASE])) == {"malformed_xml": [1]}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ('<?xml version=“1.0” encoding="UTF-8"?>', "", {"malformed_xml": [1]}),
        ('<?xml encoding="UTF-8"?>', "", {"malformed_xml": [1]}),
        ('<?XML version="1.0"?>', "", {"malformed_xml": [1]}),
        ('<?xml version="1.0"?>\n<?xml version="1.0"?>', "", {"malformed_xml": [2]}),
        ("\n<?xml version=1.0?>", "", {"malformed_xml": [2], "leading_whitespace": [1]}),
        ("<!-- a -- b -->", "", {"malformed_xml": [1]}),
        ('<?xml version="1.0" encoding="UTF-16"?>', "", {"wrong_encoding": [1]}),
        ('<?xml version="1.0" encoding="bogus"?>', "", {"wrong_encoding": [1]}),
        ("", '<?xml version="1.0"?>', {"malformed_xml": [4]}),
        ("<?xml version='1.0' encoding='utf-8' standalone='yes' ?><?a b?>", "<!-- c -->", {}),
        ("<!-- <?xml version -->", "", {}),
    ],
)
def test_what_stands_around_the_root(before, after, expected):
    assert found(before + urlset([BASE]) + after) == expected


def test_a_file_packed_twice():
    once = gzip.compress(urlset([BASE]).encode())
    assert (found(once), found(gzip.compress(once))) == ({}, {"gzip_twice": [None]})


def test_a_selected_rule_that_is_off_is_not_passed():
    write("sitemap.xml", urlset([BASE]))
    said = "Selected, but off without --engine yandex: yandex_feed."
    assert said in check(".", select="yandex_feed").unchecked
    assert said not in check(".", select="yandex_feed", engine="yandex").unchecked


def test_an_unescaped_link_is_an_error_that_build_never_writes():
    image = f"<image:image><image:loc>{BASE}a b.jpg</image:loc></image:image>"
    write("sitemap.xml", urlset([f"<url>{LOC}{image}</url>"], DECLARED))
    result = check(".")
    assert (rules(result), result.ok) == ({"link_unescaped": 1}, False)

    odd = 'a b"|%zz{}^`<>\\'
    links = {name: f"https://cdn.example/{odd}{name}" for name in ("thumbnail_loc", "content_loc")}
    links |= {"player_loc": f"https://cdn.example/?{odd}#{odd}", "uploader_info": BASE + odd}
    row = {
        "loc": BASE + odd,
        "images": [f"https://cdn.example/{odd}?{odd}#{odd}"],
        "alternates": [{"hreflang": "en", "href": BASE + odd}],
        "videos": [{"title": "T", "description": "D", "uploader": "U", "live": " ", **links}],
    }
    build(write("rows.jsonl", json.dumps(row)), base_url=BASE, out="out")
    result = check("out", base_url=BASE)
    assert (result.urls, rules(result)) == (1, {})
