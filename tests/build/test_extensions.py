"""Images, video and news, written and read."""

import json
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import BASE, assert_valid, rules, snapshot, walk, write
from support.written import PREFIXES, build, elements, links, texts

import sitemapkit
from sitemapkit.rules.extensions import ITEM_RULES
from sitemapkit.rules.items import EXAMPLE_LOC, EXAMPLE_NOW

CDN = "https://cdn.example.net/"
VIDEO = {
    "thumbnail_loc": f"{CDN}t.jpg",
    "title": "Tea <b>&</b> “cake”",
    "description": "Line one\r\nline two ]]>",
    "content_loc": "ftp://example.com/tea.mp4",
    "player_loc": f"{CDN}play?a=1&b=2#t=30",
    "duration": "600",
    "expiration_date": "2031-01-01T00:00:00+03:00",
    "rating": "4.5",
    "view_count": "12",
    "publication_date": "2026-03-04",
    "tags": ["tea & cake", "чай"],
    "family_friendly": "yes",
    "restriction": "RU KZ",
    "restriction_relationship": "allow",
    "requires_subscription": "no",
    "uploader": "Ann",
    "uploader_info": f"{BASE}ann?a&b",
    "platform": "web tv",
    "platform_relationship": "deny",
    "live": "no",
}
NEWS = {
    "publication_name": "Tea Times",
    "publication_language": "en",
    "publication_date": "2026-03-10T09:00:00Z",
    "title": "=First & flush",
}
FULL = {
    "loc": f"{BASE}a",
    "section": "-sale",
    "images": [f"{CDN}1.jpg?w=1&h=2", f"{CDN}%d1%87.jpg"],
    "alternates": [
        {"hreflang": "en", "href": f"{BASE}a"},
        {"hreflang": "de-AT", "href": "https://example.at/a?x&y"},
    ],
    "videos": [VIDEO, dict.fromkeys(VIDEO) | dict(list(VIDEO.items())[:4])],
    "news": NEWS,
}


@pytest.fixture(autouse=True)
def clock(isolated, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(int(EXAMPLE_NOW.timestamp())))


def test_every_field_is_written_and_passes_the_schemas(shared):
    assert build([FULL, {"loc": "/plain"}]).findings == ()
    assert_valid("out", shared)
    page = elements()["/a"]
    assert texts(page, "image:image/image:loc") == FULL["images"]
    assert texts(page, "news:news//news:title") == [NEWS["title"]]
    video = page.find("video:video", PREFIXES)
    for name, value in VIDEO.items():
        element, _, attribute = name.partition("_")
        if attribute in ("relationship", "info"):
            assert video.find(f"video:{element}", PREFIXES).get(attribute) == value
        elif name == "tags":
            assert texts(video, "video:tag") == value
        else:
            assert texts(video, f"video:{name}") == [value]
    read = sitemapkit.urls("out").frame.filter(loc=FULL["loc"]).row(0, named=True)
    assert {key: read[key] for key in FULL} == FULL


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet", "frame", "tree"])
def test_what_urls_reads_builds_again_unchanged(form):
    build([FULL, {"loc": "/plain"}, {"loc": "/b", "images": ["/b.png"]}])
    before = snapshot("out")
    source = {"frame": sitemapkit.urls("out").frame, "tree": "out"}.get(form, f"urls.{form}")
    if form not in ("frame", "tree"):
        sitemapkit.urls("out", output=source)
    assert build(source).findings == ()
    assert snapshot("out") == before


def test_flat_columns(shared):
    cells = {
        "URL": "/a",
        "Images": f"/1.jpg, {CDN}w_1,h_2/2.jpg|/чай 3.jpg",
        "Image 2": "/5.jpg",
        "Image 1": "/4.jpg",
        "hreflang_en": "/a",
        "hreflang de-at": "https://example.at/a",
        "alternates": "fr=https://example.fr/a; x-default: /a",
        "Video title": "Tea",
        "video_description": "Hot",
        "video_thumbnail_url": "/t.jpg",
        "video_content_loc": "/v.mp4",
        "video_duration": "1:02:03",
        "video_rating": "4,5",
        "video_tags": "a, b",
        "video_live": "FALSE",
        "news_name": "Tea Times",
        "news_language": "en-US",
        "news_date": "10.03.2026",
        "news_title": "Flush",
    }
    rows = pl.DataFrame([cells, {"URL": "/b", "news_name": "Tea Times"}])
    assert build(write("rows.csv", rows.write_csv(separator=";"))).findings == ()
    assert_valid("out", shared)
    page = elements()["/a"]
    assert texts(page, "image:image/image:loc") == [
        *(f"{BASE}1.jpg", f"{CDN}w_1,h_2/2.jpg", f"{BASE}%D1%87%D0%B0%D0%B9%203.jpg"),
        *(f"{BASE}4.jpg", f"{BASE}5.jpg"),
    ]
    assert texts(page, "video:video/*") == [
        *(f"{BASE}t.jpg", "Tea", "Hot", f"{BASE}v.mp4", "3723", "4.5", "a", "b", "no")
    ]
    assert list(page.find("news:news", PREFIXES).itertext()) == [
        "Tea Times",
        "en",
        "2026-03-10",
        "Flush",
    ]
    assert links()["/a"] == {
        "fr": "https://example.fr/a",
        "x-default": "/a",
        "en": "/a",
        "de-AT": "https://example.at/a",
    }
    assert len(elements()["/b"]) == 1


@pytest.mark.parametrize("as_file", [False, True])
def test_values_of_other_shapes(as_file):
    video = dict(list(VIDEO.items())[:4]) | {"duration": 60.0, "live": True, "tags": "a,b"}
    rows = [
        {"loc": "/a", "images": "/1.jpg", "alternates": {"en": "/a"}, "videos": video},
        {"loc": "/b", "images": [{"loc": "/1.jpg"}, None], "news": [NEWS]},
        {"loc": "/c", "images": [7], "alternates": ["de"], "videos": "none", "news": True},
    ]
    result = build(write("rows.jsonl", "\n".join(map(json.dumps, rows))) if as_file else rows)
    assert {"image_not_url", "hreflang_invalid", "video_incomplete", "news_incomplete"} <= {
        *rules(result)
    }
    assert {path: len(page) for path, page in elements().items()} == {"/a": 4, "/b": 3, "/c": 1}
    assert texts(elements()["/a"], "video:video/*")[4:] == ["60", "a", "b", "yes"]


@pytest.mark.parametrize("rule", ITEM_RULES, ids=lambda rule: rule.id)
def test_a_faulty_extension_is_reported_and_its_page_stays(rule, shared):
    result = build([{"loc": EXAMPLE_LOC, rule.column: rule.bad}])
    assert (rules(result), result.written) == ({rule.id: 1}, 1)
    assert result.findings[0].examples[0].value
    assert_valid("out", shared)
    given = len(rule.bad) if isinstance(rule.bad, list) else 1
    [page] = elements().values()
    assert len(page) - 1 == given - (rule.fix is None)


@settings(max_examples=15)
@given(
    st.text(min_size=1, max_size=20), st.text("a\x00\x0b\ufffe\x85\u2028\n<&\"'[ я%#", max_size=8)
)
def test_no_text_breaks_a_file(tmp_path_factory, shared, anything, nasty):
    out, words = tmp_path_factory.mktemp("out"), f"x{anything}{nasty}x"
    row = {
        "loc": "/a",
        "images": [f"/{words}", f"{CDN}{nasty}", f"https://{nasty}/"],
        "alternates": [
            {"hreflang": "de", "href": f"{CDN}{words}"},
            {"hreflang": words, "href": CDN},
        ],
        "videos": [VIDEO | {"title": words, "tags": [nasty], "player_loc": f"{CDN}#{words}"}],
        "news": NEWS | {"title": words},
    }
    build([row], out)
    assert_valid(out, shared)
    allowed = "".join(c for c in words if c in "\t\n\r" or (c >= " " and c not in "\ufffe\uffff"))
    assert texts(elements(out)["/a"], ".//news:title") == [allowed]
    assert not build([row], out).files_written


def test_news_files_close_at_a_thousand():
    build({"loc": f"/news/{n}", "news": NEWS} for n in range(1001))
    assert sorted(map(len, walk("out").values())) == [1, 1000]


def test_an_update_lets_untouched_news_grow_old(monkeypatch):
    later = NEWS | {"publication_date": "2026-03-12"}
    build([{"loc": "/old", "news": NEWS, "images": ["/1.jpg"]}, {"loc": "/new", "news": later}])
    monkeypatch.setenv("SOURCE_DATE_EPOCH", str(int(EXAMPLE_NOW.timestamp()) + 2 * 86_400))
    assert build(update=["/other"]).rows == 1
    assert {path: len(page) for path, page in elements().items()} == {
        "/old": 2,
        "/new": 2,
        "/other": 1,
    }
    assert texts(elements()["/old"], ".//news:title") == []


def test_news_is_aged_by_the_real_clock(monkeypatch):
    monkeypatch.delenv("SOURCE_DATE_EPOCH")
    ages = {f"/{hours}": datetime.now(UTC) - timedelta(hours=hours) for hours in (47, 49)}
    result = build({"loc": loc, "news": NEWS | {"publication_date": t}} for loc, t in ages.items())
    assert (rules(result), result.ok) == ({"news_too_old": 1}, True)
    assert {path: len(page) for path, page in elements().items()} == {"/47": 2, "/49": 1}
