"""Lists of links reach their pages, whether they are copied whole or compared link by link."""

import pytest
from support import rules
from support.written import build, links

from sitemapkit.build.hreflang import alternates
from sitemapkit.build.store import by_segment
from sitemapkit.core import spill
from sitemapkit.tables import objects


def member(loc, language, group, **more):
    return {"loc": loc, "language": language, "group": group, **more}


@pytest.fixture
def small_pieces(monkeypatch):
    """Send a small site through the steps that keep a large one out of memory."""
    monkeypatch.setattr(spill, "BUCKET_COUNT", 2)
    monkeypatch.setattr(spill, "MEMORY_BYTES", 300)
    monkeypatch.setattr(spill, "_PIECE_BYTES", 1_000)
    monkeypatch.setattr(by_segment, "BATCH_BYTES", 4_000)
    monkeypatch.setattr(objects, "CHUNK_ROWS", 25)


def test_a_list_is_the_same_copied_or_compared():
    copied = [member("/a?x&y", "en", "1"), member("/чай", "de", "1")]
    compared = [member("/c", "en", "2", alternates={"en": "/c"}), member("/d", "de", "2")]
    assert not build(copied + compared, x_default="en").findings
    first = {"de": "/%D1%87%D0%B0%D0%B9", "en": "/a?x&y", "x-default": "/a?x&y"}
    second = {"de": "/d", "en": "/c", "x-default": "/c"}
    assert links() == {"/a?x&y": first, first["de"]: first, "/c": second, "/d": second}


def test_an_x_default_that_is_given_outranks_one_that_is_added():
    rows = [member("/a", "en", "1"), member("/b", "de", "1")]
    rows += [member("/b", "de", "2"), member("/home", "x-default", "2")]
    build(rows, x_default="en")
    assert links()["/b"] == {"en": "/a", "de": "/b", "x-default": "/home"}


def test_translations_that_are_far_apart(small_pieces):
    groups = [{code: f"/{code}/{n}" for code in ("en", "de", "fr")} for n in range(24)]
    rows = []
    for code in ("en", "de", "fr"):
        rows += [member(g[code], code, g["en"]) for g in groups[:16]]
        rows += [{"loc": g[code], "alternates": g if code == "de" else {}} for g in groups[16:]]
    build(rows)
    assert links() == {path: group for group in groups for path in group.values()}


def test_a_page_that_very_many_link_to_takes_none_of_their_lists(small_pieces, monkeypatch):
    monkeypatch.setattr(alternates, "_MAX_LISTS", 2)
    own = {f"/{n}": {"en": f"/{n}", "x-default": "/"} for n in range(60)}
    rows = [{"loc": loc, "alternates": each | {"de": "/de/"}} for loc, each in own.items()]
    result = build([*rows, {"loc": "/"}, {"loc": "/de/"}])
    assert links() == own | {"/": {}, "/de/": {}}
    assert rules(result)["hreflang_unreturnable"] == 60


def test_pages_that_share_a_list_still_get_their_own_links():
    other = {"fr": "https://example.fr/"}
    rows = [{"loc": "/a", "language": "en"}, {"loc": "/b"}, {"loc": "/c", "language": "de"}]
    build([row | {"alternates": other} for row in rows])
    assert links() == {"/a": other | {"en": "/a"}, "/b": other, "/c": other | {"de": "/c"}}
