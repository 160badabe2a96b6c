"""Alternates are completed over the whole set."""

import random

import pytest
from support import assert_valid, pages, rules
from support.written import build, links

from sitemapkit.build.store import by_segment
from sitemapkit.core import spill
from sitemapkit.tables import objects

BOTH = {"en": "/a", "de": "/b"}


def page(loc, **alternates):
    return {"loc": loc, "alternates": [{"hreflang": c, "href": h} for c, h in alternates.items()]}


def member(loc, language, group="1", **more):
    return {"loc": loc, "language": language, "group": group, **more}


@pytest.mark.parametrize(
    "rows",
    [
        [page("/a", **BOTH), page("/b", **BOTH)],
        [page("/a", **BOTH), page("/b")],
        [page("/a", de="/b"), page("/b", en="/a")],
        [page("/a", de="/b") | {"language": "en"}, page("/b")],
        [member("/a", "en"), member("/b", "de")],
        [member("/a", "en"), member("/b", "de"), {"loc": "/b", "lastmod": "2026-01-01"}],
    ],
)
def test_self_and_return_links_are_completed(rows, shared):
    result = build(rows)
    assert (links(), result.findings, result.written) == ({"/a": BOTH, "/b": BOTH}, (), 2)
    assert_valid("out", shared)
    assert not build(rows[::-1]).files_written


def test_a_folder_tells_the_language_only_where_the_site_names_folders_so():
    result = build(
        [page("/de/a", en="/en/a"), page("/en/a"), page("/uk/a", de="https://example.de/")]
    )
    both = {"en": "/en/a", "de": "/de/a"}
    assert links() == {"/de/a": both, "/en/a": both, "/uk/a": {"de": "https://example.de/"}}
    assert rules(result) == {"hreflang_self_unknown": 1}


@pytest.mark.parametrize(
    "rows", [[member("/a", "en"), member("/b", "de")], [page("/a", **BOTH), page("/b")]]
)
def test_x_default_on_request(rows):
    build(rows, x_default="EN")
    assert links() == dict.fromkeys(("/a", "/b"), BOTH | {"x-default": "/a"})


def test_links_to_urls_that_were_left_out_go_and_other_hosts_stay():
    others = {"fr": "https://example.fr/a", "it": "/not-in-the-list"}
    dead = {"de": "/gone", "es": "/private/a", "pl": "http://example.com/a", "pt": "/private/b"}
    rows = [page("/a", en="/a", **others, **dead), page("/private/a"), page("http://example.com/a")]
    rows += [{"loc": "/gone", "status_code": 404}, page("https://example.fr/a"), page("/c")]
    result = build(rows, exclude=[{"prefix": "/private/"}])
    assert links() == {"/a": {"en": "/a", **others}, "/c": {}}
    assert rules(result)["hreflang_target_left_out"] == 4


def test_a_group_spans_hosts_but_not_excluded_rows():
    rows = [member("/a", "en_GB"), member("https://example.de/a", "de"), member("/old", "fr")]
    build(rows, exclude=[{"prefix": "/old"}])
    assert links() == {"/a": {"en-GB": "/a", "de": "https://example.de/a"}}


def test_faulty_groups_cost_links_and_no_page():
    rows = [member("/a", "en"), member("/b", "de"), member("/c", "fr"), member("/d", "fr")]
    result = build([*rows, member("/e", "english"), member("/f", "en", "")])
    assert links() == {"/a": BOTH, "/b": BOTH, "/c": {}, "/d": {}, "/e": {}, "/f": {}}
    assert rules(result) == {"hreflang_group_conflict": 2, "hreflang_invalid": 1}


def test_a_fallback_for_many_pages_is_no_ones_translation():
    rows = [page(f"/{n}", en=f"/{n}", de="/de/", **{"x-default": "/"}) for n in (1, 2)]
    result = build([*rows, page("/de/"), page("/")])
    own = {f"/{n}": {"en": f"/{n}", "x-default": "/"} for n in (1, 2)}
    assert links() == own | {"/de/": {}, "/": {}}
    assert rules(result) == {"hreflang_unreturnable": 2}


def test_an_update_keeps_untouched_pages_links_true(monkeypatch):
    monkeypatch.setattr(by_segment, "BATCH_BYTES", 500)
    build([member("/a", "en"), member("/b", "de"), member("/c", "fr"), *pages("p", 3)])
    result = build(update=[page("/d", it="/d", en="/a")], remove=["/c"])
    found = {loc: each for loc, each in links().items() if each}
    assert found == dict.fromkeys(("/a", "/b", "/d"), BOTH | {"it": "/d"})
    assert (result.rows, sum(each.urls for each in result.sections)) == (1, 6)


def test_sections_by_language():
    rows = [{"loc": f"/{code}/shop/{n}"} for code in ("de", "en") for n in range(6)]
    rows += [member("/shop/x", "ru"), page("/about", fr="/about"), {"loc": "/"}]
    sections = {each.name: each.urls for each in build(rows, split_languages=True).sections}
    assert sections == {"shop-de": 6, "shop-en": 6, "shop-ru": 1, "other-fr": 1, "other": 1}
    assert not build("out", split_languages=True).files_written
    fewer = build(rows[4:], split_languages=True).sections
    assert {each.name for each in fewer} == sections.keys()


_CODES = ("en", "de", "fr")


@pytest.mark.parametrize(("seed", "sets"), [(0, 1), (1, 1), (2, 3), (3, 100)])
def test_any_links_end_up_returned_whatever_the_order(monkeypatch, seed, sets):
    """Each set has six pages that link to one another at random. One of them is excluded."""
    monkeypatch.setattr(objects, "CHUNK_ROWS", 4 * sets)
    rng, rows = random.Random(seed), []
    for number in range(sets):
        paths = [*(f"/{number}/{n}" for n in range(5)), f"/gone/{number}"]
        for path in paths:
            codes = rng.sample(_CODES, rng.randint(0, 3))
            rows.append(page(path, **{code: rng.choice(paths) for code in codes}))
    options = {"exclude": [{"prefix": "/gone/"}]}
    build(rows, **options)
    found = links()
    for path, each in found.items():
        assert all(path in found[target].values() for target in each.values())
    rng.shuffle(rows)
    assert not build(rows, **options).files_written


def test_many_groups_on_disk(monkeypatch):
    monkeypatch.setattr(spill, "MEMORY_BYTES", 5_000)
    monkeypatch.setattr(objects, "CHUNK_ROWS", 150)
    groups = [{code: f"/{code}/{n}" for code in _CODES} for n in range(100)]
    rows = [member(g[code], code, g["en"]) for code in _CODES for g in groups[:50]]
    rows += [page(g[code], **(g if code == "en" else {})) for code in _CODES for g in groups[50:]]
    assert build(rows).written == 300
    assert links() == {path: group for group in groups for path in group.values()}
