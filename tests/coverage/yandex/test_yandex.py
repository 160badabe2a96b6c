import io
import logging
import re
import tarfile
import zipfile
from types import SimpleNamespace

import polars as pl
import pytest
import xlsxwriter
from support import BASE, pages

from sitemapkit.core.errors import SourceError
from sitemapkit.coverage.clock import DAY
from sitemapkit.coverage.engines.errors import (
    AccessError,
    CallError,
    NoCredentialsError,
    QuotaError,
)
from sitemapkit.coverage.engines.yandex import pages as listing
from sitemapkit.coverage.engines.yandex import sitemaps
from sitemapkit.coverage.engines.yandex.api import Api
from sitemapkit.coverage.engines.yandex.hosts import find_host, list_hosts
from sitemapkit.demo.google import PassingClock
from sitemapkit.demo.yandex import SEARCHABLE, host_entry, refusal

INDEXED, WEAK = pages("shop", 250), pages("blog", 120)


@pytest.fixture
def yandex(yandex, monkeypatch):
    yandex.states = dict.fromkeys(INDEXED, SEARCHABLE) | dict.fromkeys(WEAK, "LOW_QUALITY")
    yandex.clock, yandex.build_seconds = PassingClock(1_800_000_000), 10
    monkeypatch.setenv("SITEMAPKIT_YANDEX_TOKEN", f" {yandex.token}\n")
    return yandex


def fetch(yandex, site=BASE):
    with Api() as api:
        found = listing.fetch_pages(api, find_host(list_hosts(api), site), yandex.clock)
    return SimpleNamespace(
        **vars(found) | {"rows": pl.concat(found.rows).drop("key")},
        covering=lambda urls: pl.concat(found.covering([urls], None)),
    )


def verdicts(rows):
    return dict(rows.select("url", "indexed").iter_rows())


def answer(yandex, part, reply):
    yandex.trouble = lambda path, _: reply if part in path else None


TRUTH = dict.fromkeys(INDEXED, True) | dict.fromkeys(WEAK, False)


def test_the_archive_is_awaited_and_gives_every_status(yandex):
    found = fetch(yandex)
    assert (found.source, found.searchable, found.archive_error) == ("archive", 250, None)
    assert verdicts(found.covering(pl.Series([f"{BASE}new"]))) == TRUTH
    assert found.rows.row(-1) == (WEAK[-1], False, "LOW_QUALITY", "2027-01-14", None)
    assert yandex.clock.now() == 1_800_000_010


def zipped(text, name="pages.tsv"):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(name, text)
    return data.getvalue()


def test_an_archive_on_another_host_gets_no_token_and_may_be_a_zip(yandex, site):
    rows = [("%d1%8f", "SEARCHABLE"), ("b", "NEW_CODE"), ("c", "DUPLICATE"), ("d", "")]
    text = "".join(f"{BASE}{path}\t{status}\t28.02.2027\n" for path, status in rows)
    site.routes["/file"] = zipped(f"URL\tStatus\tlast_access\n{text}")
    site.routes["/link?signed"] = (302, {"Location": "/file"}, "")
    yandex.download_url = f"{site.url}link?signed"
    found = fetch(yandex).rows
    assert found["indexed"].to_list() == [True, False, False, None]
    assert found.row(0) == (f"{BASE}%D1%8F", True, "SEARCHABLE", "2027-02-28", None)
    assert [headers["Authorization"] for _, headers in site.requests] == [None, None]


def test_an_archive_may_come_in_parts_with_plain_words(yandex):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("readme.txt", "Pages of the site")
        archive.writestr("1.csv", f"url;status\n{BASE}a;IN_SEARCH\n")
        archive.writestr("2.csv", f"url;status\n{BASE}b;Не в поиске\n")
    yandex.archive = data.getvalue
    assert verdicts(fetch(yandex).rows) == {f"{BASE}a": True, f"{BASE}b": False}


def tarred(text):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as tar:
        for name, content in (("readme", b"Pages"), ("../pages.csv", text.encode())):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return data.getvalue()


def zipped_workbook(text):
    with xlsxwriter.Workbook(data := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for number, line in enumerate(text.splitlines()):
            sheet.write_row(number, 0, line.split(";"))
    return zipped(data.getvalue(), "pages.xlsx")


@pytest.mark.parametrize(
    "pack",
    [
        tarred,
        zipped_workbook,
        lambda text: text.replace(BASE, "/").encode(),
    ],
)
def test_other_forms_of_the_archive_give_the_same(yandex, pack):
    yandex.archive = lambda: pack(f"url;status\n{BASE}я;В поиске\n{BASE};DUPLICATE\n")
    assert verdicts(fetch(yandex).rows) == {f"{BASE}%D1%8F": True, BASE: False}


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (tarred("url,status\n" + "\n".join(INDEXED))[:-200], "is damaged or cut short."),
        (b"<html>Captcha</html>", "is XML or HTML, not a table."),
        (b"url,status\nhttps://other.example/,SEARCHABLE\n", f"lists no page of {BASE[:-1]}."),
    ],
    ids=["cut", "page", "other host"],
)
def test_a_refused_archive_brings_no_advice_that_cannot_be_followed(yandex, content, problem):
    yandex.archive = lambda: content
    found = fetch(yandex)
    assert (found.source, str(found.archive_error)) == ("list", f"Yandex's archive {problem}")


def test_a_message_shows_a_host_in_its_own_letters():
    with pytest.raises(AccessError, match=r"does not have https://пример\.рф\."):
        find_host([], "https://xn--e1afmkfd.xn--p1ai/")


def test_a_redirect_from_the_api_does_not_carry_the_token_along(site, yandex, tmp_path):
    site.routes["/file"] = (302, {"Location": f"{yandex.url}download"}, "")
    with Api(api=site.url) as api, pytest.raises(CallError, match="401"):
        api.download("/file", tmp_path / "archive")
    assert site.requests[0][1]["Authorization"] == f"OAuth {yandex.token}"


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (f"url,state\n{BASE},1\n", "Yandex's archive has no column named status"),
        (f"url,status\n{BASE},IN_BASE\n{BASE}a,DUPLICATE\n", "not known, such as 'IN_BASE'"),
        (f"url,status\n{BASE},404\n", "not known, such as '404'"),
        ("<html>Sign in</html>", "Yandex's archive"),
    ],
)
def test_an_archive_that_is_not_understood_is_refused_for_the_lists(yandex, content, complaint):
    answer(yandex, "/download", (200, content.encode()))
    found = fetch(yandex)
    assert isinstance(found.archive_error, SourceError)
    assert complaint in str(found.archive_error)
    assert (found.source, verdicts(found.rows)) == ("list", TRUTH)


@pytest.mark.parametrize(
    ("part", "reply"),
    [
        ("archive", refusal(404, "RESOURCE_NOT_FOUND")),
        ("archive", refusal(403, "ACCESS_FORBIDDEN")),
        ("archive/task", (200, {"status": "FAILED"})),
        ("archive/task", (200, {"state": "IN_PROGRESS"})),
        ("/download", (404, b"")),
    ],
)
def test_without_an_archive_a_complete_list_settles_every_url(yandex, part, reply):
    answer(yandex, part, reply)
    found = fetch(yandex)
    rows = found.covering(pl.Series([*TRUTH, f"{BASE}я"]))
    assert verdicts(rows) == TRUTH | {f"{BASE}%D1%8F": False}
    assert found.rows["reason"][-1] == "LOW_QUALITY"
    assert re.fullmatch(r"2027-01-14T11:..:..\.000\+03:00", found.rows["last_crawl"][-1])
    assert found.archive_error


@pytest.mark.parametrize("has_summary", [True, False])
def test_a_list_that_stops_short_leaves_the_rest_unknown(yandex, monkeypatch, has_summary):
    yandex.has_archive, yandex.cap = False, 200
    if not has_summary:
        monkeypatch.setattr(listing, "LIST_CAP", 200)
        answer(yandex, "summary", refusal(500, "INTERNAL_ERROR"))
    found = fetch(yandex)
    assert (found.source, found.searchable) == ("partial_list", 250 if has_summary else None)
    assert verdicts(found.covering(pl.Series(INDEXED))).keys() == {*INDEXED[:200], *WEAK}


def test_a_list_that_shifts_while_it_is_paged_is_not_complete(yandex):
    yandex.has_archive = False
    again = 200, {"count": 250, "samples": [{"url": url} for url in INDEXED[199:249]]}
    yandex.trouble = lambda _, query: again if query.get("offset") == "200" else None
    assert fetch(yandex).source == "partial_list"


def test_only_the_latest_event_counts_and_the_list_outranks_it(yandex):
    def event(url, day, reason=None):
        kind = "REMOVED_FROM_SEARCH" if reason else "APPEARED_IN_SEARCH"
        when = f"2027-01-0{day}T00:00:00" + (",000+0300" if day % 2 else ".000+03:00")
        return {"url": url, "event": kind, "event_date": when, "excluded_url_status": reason}

    events = [
        event(WEAK[0], 1, "HTTP_ERROR"),
        event(WEAK[0], 2, "NOT_CANONICAL") | {"target_url": BASE},
        event(WEAK[1], 2, "NO_INDEX"),
        event(WEAK[1], 3),
        event(INDEXED[0], 1, "OTHER"),
    ]
    yandex.has_archive = False
    answer(yandex, "events", (200, {"count": 5, "samples": events}))
    out = fetch(yandex).rows.filter(~pl.col("indexed"))
    assert out.rows() == [(WEAK[0], False, "NOT_CANONICAL", None, BASE)]


def test_a_spent_quota_loses_only_the_reasons_or_else_stops_the_run(yandex):
    yandex.has_archive = False
    answer(yandex, "events", refusal(429, "QUOTA_EXCEEDED"))
    found = fetch(yandex)
    assert (found.rows.height, type(found.events_error)) == (250, QuotaError)
    answer(yandex, "in-search", refusal(429, "QUOTA_EXCEEDED"))
    with pytest.raises(QuotaError):
        fetch(yandex)


def test_too_many_requests_are_tried_again(yandex):
    yandex.has_archive = False
    replies = iter([None, *[refusal(429, "TOO_MANY_REQUESTS_ERROR")] * 3])
    yandex.trouble = lambda path, _: next(replies, None) if "in-search" in path else None
    assert verdicts(fetch(yandex).rows) == TRUTH


@pytest.mark.parametrize("reply", [(200, b"<html>"), (200, {}), (200, b"[]")])
def test_a_strange_reply_is_no_empty_list(yandex, reply):
    yandex.has_archive = False
    answer(yandex, "in-search", reply)
    with pytest.raises(CallError, match="not in Yandex's form"):
        fetch(yandex)


def test_a_site_with_nothing_in_search_has_a_complete_empty_list(yandex):
    yandex.has_archive, yandex.states = False, {}
    assert verdicts(fetch(yandex).covering(pl.Series([BASE]))) == {BASE: False}


def test_a_missing_mistyped_or_expired_token_is_explained_and_never_shown(yandex, caplog):
    caplog.set_level(logging.DEBUG)
    secret = yandex.token
    answer(yandex, "user", refusal(500, "INTERNAL_ERROR", f"bad header OAuth {secret}"))
    with pytest.raises(CallError, match="INTERNAL_ERROR") as failed:
        fetch(yandex)
    answer(yandex, "user", None)
    yandex.token = "newer"
    with pytest.raises(AccessError, match="six months") as expired:
        fetch(yandex)
    with pytest.raises(AccessError, match="Copy it again") as mistyped:
        Api(f"{secret}\nя")
    logged = [vars(record) for record in caplog.records]
    assert secret not in f"{failed.value} {expired.value} {mistyped.value} {logged}"
    with pytest.raises(NoCredentialsError, match="SITEMAPKIT_YANDEX_TOKEN"):
        Api(" ")


@pytest.mark.parametrize("site", ["https://Пример.рф/я", "xn--e1afmkfd.xn--p1ai"])
def test_an_idn_host_is_found_in_either_spelling(yandex, site):
    yandex.hosts = [host_entry("http://пример.рф"), host_entry("https://пример.рф")]
    yandex.states = {"https://пример.рф/я": SEARCHABLE}
    assert verdicts(fetch(yandex, site).rows) == {"https://xn--e1afmkfd.xn--p1ai/%D1%8F": True}


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        (host_entry(BASE, verified=False), "is not verified"),
        (host_entry("http://www.example.com"), "It has http://www.example.com"),
        (host_entry(BASE, main_mirror="https://www.example.com"), "mirror of https://www.example"),
    ],
)
def test_a_host_that_cannot_answer_says_why(yandex, entry, complaint):
    yandex.hosts = [entry]
    with pytest.raises(AccessError, match=complaint):
        fetch(yandex)


def test_a_host_with_no_data_yet_is_not_called_unindexed(yandex):
    answer(yandex, "443/", refusal(404, "HOST_NOT_LOADED"))
    with pytest.raises(AccessError, match=r"no data on https://example\.com yet"):
        fetch(yandex)


def test_sitemaps_are_submitted_listed_and_withdrawn(yandex):
    index, files = f"{BASE}sitemap.xml", [f"{BASE}sitemap-{n}.xml" for n in range(205)]
    yandex.children, yandex.counts = {index: files}, {files[-1]: 7}
    with Api() as api:
        host = find_host(list_hosts(api), BASE)
        assert [sitemaps.submit(api, host, index) for _ in range(2)] == [True, False]
        assert sitemaps.known(api, host) == []
        yandex.clock.sleep(DAY)
        (top,) = sitemaps.known(api, host)
        children = sitemaps.known(api, host, top)
        assert (top.children, [each.url for each in children]) == (205, files)
        assert (children[-1].urls, children[-1].last_read) == (7, "2027-01-15T23:00:00.000+0300")
        yandex.submitted |= dict.fromkeys(files, 0)
        added = sitemaps.submitted(api, host)
        assert [each.url for each in added] == [index, *files]
        sitemaps.withdraw(api, host, added[0])
        assert index not in yandex.submitted


def test_submitted_sitemaps_are_also_paged_by_number(yandex):
    records = [{"sitemap_id": f"id{n}", "sitemap_url": f"{BASE}{n}.xml"} for n in range(150)]

    def by_number(path, query):
        if not (offset := query.get("offset", "0")).isdecimal():
            return refusal(400, "FIELD_VALIDATION_ERROR")
        return (200, {"sitemaps": records[int(offset) :][:100]}) if "sitemaps" in path else None

    yandex.trouble = by_number
    with Api() as api:
        assert len(sitemaps.submitted(api, find_host(list_hosts(api), BASE))) == 150
