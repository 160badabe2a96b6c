import itertools
import json
import sqlite3
import stat
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from support import BASE, pages, urlset, write
from support.google import BLOG, DECLINED, PRODUCTS, PROPERTY, TRUTH, asked, inspect, sections

import sitemapkit
from sitemapkit.coverage.clock import DAY
from sitemapkit.coverage.engines.google import calls
from sitemapkit.coverage.store import Store
from sitemapkit.demo.google import INDEXED, refusal

OPTIONS = ("--site", PROPERTY, "--credentials", "key.json", "--store", "store.db")
pytestmark = pytest.mark.usefixtures("tree")


def failing(google, fails, reply):
    google.trouble = lambda _, body: reply if fails(body.get("inspectionUrl", "")) else None


def test_the_share_is_that_of_the_urls_google_was_asked_about(google, cli):
    google.delay = 0.1
    assert cli("inspect", "public", "--budget", 160, *OPTIONS).exit_code == 0
    found = json.loads(cli("coverage", "public", *OPTIONS[4:], "--format", "json").stdout)
    assert len(set(asked(google))) == len(asked(google)) == 160
    for section in found["sections"]:
        answers = [TRUTH[url] == INDEXED for url in asked(google) if section["name"] in url]
        drawn = {"blog": 60, "products": 100}[section["name"]]  # half equally, half by size
        assert (section["sample"], section["method"]) == (drawn, "sample")
        assert section["share"] == pytest.approx(sum(answers) / drawn)
        assert section["low"] < {"blog": 0.4, "products": 0.9}[section["name"]] < section["high"]


def test_the_next_day_tightens_the_interval_and_repeats_nothing(google):
    first = inspect(google, 60).sections[1]
    google.clock.sleep(DAY)
    second = inspect(google, 60).sections[1]
    assert len(set(asked(google))) == 120
    assert second.high - second.low < first.high - first.low


def test_a_small_section_is_counted_whole_and_leaves_its_calls_to_the_others(google):
    sitemapkit.build(PRODUCTS + BLOG[75:90], base_url=BASE, out="small")
    blog, products = inspect(google, 100, "small").sections
    assert (blog.sample, products.sample) == (15, 85)
    assert blog.low == pytest.approx(1 / 3) == blog.high


def test_calls_are_under_way_at_once(google):
    gate = threading.Barrier(20, timeout=20)
    google.trouble = lambda *_: google.inspected and gate.wait() and None
    assert inspect(google, 21, workers=60).answered == 21


def test_both_quotas_hold_across_runs(google, monkeypatch):
    monkeypatch.setattr(calls, "CALLS_A_MINUTE", 30)
    monkeypatch.setattr(calls, "CALLS_A_DAY", 100)
    start = google.clock.now()
    inspect(google, 70, workers=1)
    google.clock.sleep(DAY / 2)
    result = inspect(google, 70, workers=1)
    times = [at for at, _ in google.inspected]
    assert len(times) == 100
    assert all(later - earlier > 60 for earlier, later in zip(times, times[30:], strict=False))
    assert result.come_back.timestamp() == pytest.approx(start + DAY, abs=60)
    google.clock.time = start + DAY - 1800  # the job starts half an hour earlier than yesterday
    assert inspect(google, 20).answered == 20


def test_a_full_day_stays_inside_googles_own_limits(google):
    sitemapkit.build(pages("products", 2100), base_url=BASE, out="large")
    arrivals = itertools.count(1)
    # The minute's last call is slow to arrive, and must not count for the next minute.
    google.trouble = lambda path, _: "inspect" in path and next(arrivals) == 600 and time.sleep(0.3)
    result = inspect(google, 5000, "large")
    assert (result.calls, result.answered, result.calls_left) == (2000, 2000, 0)
    assert list(Counter(at for at, _ in google.inspected).values()) == [600, 600, 600, 200]
    assert inspect(google, 5000, "large").calls == 0


def test_a_quota_that_others_spent_stops_the_run_cleanly(google, cli):
    google.daily_quota = 25
    result = cli("inspect", "public", *OPTIONS)
    assert result.exit_code == 0
    assert "Come back after" in result.stderr
    assert sum(each.sample for each in sections().values()) > 15


def test_a_minutes_limit_is_waited_out(google):
    replies = [refusal(429, "Too many requests.")] * 2
    google.trouble = lambda path, _: replies.pop() if replies and "inspect" in path else None
    result = inspect(google, 12)
    assert (result.answered, result.come_back) == (10, None)


def test_a_kill_loses_no_answer(google):
    stuck = threading.Event()
    google.trouble = lambda *_: len(google.inspected) == 12 and (stuck.set() or time.sleep(2))
    command = [sys.executable, "-m", "sitemapkit", "inspect", "public", "--workers", "1", *OPTIONS]
    with subprocess.Popen(command) as process:
        assert stuck.wait(60)
        process.kill()
    assert sum(each.sample for each in sections().values()) == 12


@pytest.mark.parametrize(
    "reply",
    [
        refusal(500, "Internal error."),
        refusal(403, "The caller does not have permission"),
        refusal(400, "Bad URL."),
        (200, {"inspectionResult": {"indexStatusResult": {"verdict": "VERDICT_UNSPECIFIED"}}}),
    ],
)
def test_a_failed_call_widens_the_interval_and_is_never_not_indexed(google, cli, reply):
    google.states = dict.fromkeys(TRUTH, INDEXED)
    failing(google, lambda url: url.endswith("7"), reply)
    assert cli("inspect", "public", "--budget", 120, "--workers", 2, *OPTIONS).exit_code == 1
    for section in sections().values():
        assert section.share in (1, None)
        assert (section.high, section.reasons) == (1, ())
        assert section.low < section.sample / (section.sample + section.unknown) < 1


def test_passing_errors_are_retried_within_the_budget(google):
    tries = Counter()
    failing(google, lambda url: tries.update([url]) or (url and tries[url] == 1), refusal(503, ""))
    result = inspect(google, 20, workers=1)
    assert (result.calls, result.answered, result.failed) == (20, 10, 0)


def test_an_outage_ends_the_run_early_and_leaves_no_trace(google, cli):
    failing(google, bool, refusal(500, "Internal error."))
    result = cli("inspect", "public", "--workers", 2, *OPTIONS)
    assert result.exit_code == 2
    assert "Internal error" in result.stderr
    failing(google, lambda _: False, None)
    healed = inspect(google, 40)
    assert healed.calls_left > 1800
    assert [(s.sample, s.unknown) for s in healed.sections] == [(15, 0), (25, 0)]


def test_an_outage_in_mid_run_does_not_count_its_urls_as_drawn(google):
    failing(google, lambda url: url and len(google.inspected) >= 20, refusal(400, "Down."))
    result = inspect(google, 200, workers=1)
    assert (result.answered, result.failed) == (20, calls.FAILURES_IN_A_ROW)
    assert [each.unknown for each in result.sections] == [0, 0]


def test_impressions_narrow_the_interval(google):
    google.states = dict.fromkeys(PRODUCTS[:300], INDEXED)
    sitemapkit.build(PRODUCTS, base_url=BASE, out="one")
    [plain] = inspect(google, 100, "one", store="plain.db").sections
    google.shown = PRODUCTS[:280]
    [section] = inspect(google, 100, "one").sections
    assert section.low < 0.5 < section.high
    assert section.high - section.low < 0.7 * (plain.high - plain.low)


def test_impressions_are_read_to_their_last_page(google):
    google.shown = pages("elsewhere", 25_000) + BLOG[:50]
    inspect(google, 0)
    assert sections()["blog"].low == 0.25


def test_it_goes_on_without_impressions(google):
    google.trouble = lambda path, _: refusal(403, "No.") if "Analytics" in path else None
    result = inspect(google, 10)
    assert result.answered == 10
    assert "impressions" in result.notes[0]


def test_urls_outside_the_property_cost_no_call(google):
    abroad = [url.replace(".com", ".org") for url in BLOG]
    result = inspect(google, 40, write("two.xml", urlset(PRODUCTS + abroad)), site=PROPERTY)
    assert [s.sample for s in result.sections] == [0, 40]
    assert result.outside


def test_each_host_is_inspected_under_its_own_property(google):
    abroad = [url.replace(".com", ".org") for url in BLOG]
    google.sites = {BASE: "siteOwner", "https://example.org/": "siteOwner"}
    tree = write("two.xml", urlset(PRODUCTS + abroad))
    result = inspect(google, 40, tree)
    assert (result.answered, result.failed, result.outside) == (40, 0, 0)
    assert [each.sample for each in result.sections] == [15, 25]
    assert result.calls_left == 2000 - (25 if result.site == BASE else 15)


def test_a_section_with_an_unread_file_is_not_sampled_for_a_week(google):
    inspect(google, 40)
    next(Path("public").glob("*products-1*")).unlink()
    google.clock.sleep(DAY)
    assert not inspect(google, 40).complete
    assert [("/blog/" in url) for url in asked(google)[40:]] == [True] * 40
    google.clock.sleep(8 * DAY)
    inspect(google, 40)
    assert any("/products/" in url for url in asked(google)[80:])


def test_only_a_real_fall_is_called_a_change(google):
    inspect(google, 200)
    google.clock.sleep(7 * DAY)
    google.states |= dict.fromkeys(PRODUCTS[:300], DECLINED)
    google.states |= dict.fromkeys(BLOG[80:], "URL is unknown to Google")
    inspect(google, 200)
    blog, products = (sections(google=google)[name] for name in ("blog", "products"))
    assert (products.change.real, products.change.size_moved) == (True, False)
    assert products.change.shift == pytest.approx(-0.5, abs=0.15)
    assert products.low < 0.4 < products.high  # last week's other answers no longer count
    assert blog.change.verdict == "none"
    assert len(products.trend) == 2


def test_answers_expire_after_30_days_and_are_then_renewed(google):
    inspect(google, 20)
    google.clock.sleep(31 * DAY)
    blog = sections(google=google)["blog"]
    assert (blog.share, blog.method) == (None, "not measured")
    assert "30 days" in blog.notes[0]
    assert sum(each.sample for each in inspect(google, 20).sections) == 20


def test_every_answer_is_kept_with_its_reason_last_crawl_and_canonical(google):
    tree = write("one.xml", urlset(BLOG[:1]))
    google.details = {BLOG[0]: {"lastCrawlTime": "2026-03-01T10:00:00Z", "googleCanonical": BASE}}
    for state in (DECLINED, "Soft 404", INDEXED):
        google.states = {BLOG[0]: state}
        google.clock.sleep(60)
        inspect(google, 5, tree, refresh_after=0)
    with Store(Path("store.db")) as store:
        kept = store.observations("google", ["example.com"], ["sample"], 0)
    assert kept.select("url", "value", "reason", "last_crawl", "canonical").rows() == [
        (BLOG[0], state == INDEXED, state, "2026-03-01T10:00:00Z", BASE)
        for state in (DECLINED, "Soft 404", INDEXED)
    ]


def test_one_store_keeps_two_sites_apart(google):
    other = [url.replace(".com", ".org") for url in BLOG]
    sitemapkit.build(other, base_url="https://example.org/", out="other")
    google.sites["sc-domain:example.org"] = "siteOwner"
    inspect(google, 40)
    assert sections("other")["blog"].share is None
    assert inspect(google, 10, "other").calls_left == 1990
    assert [point.share for point in sections("other")["blog"].trend] == [0]
    assert sections()["blog"].sample == 15


def test_the_store_is_private_and_never_published(google, cli):
    result = cli("inspect", "public", *OPTIONS[:4], "--store", "public/data/store.db")
    assert (result.exit_code, Path("public/data").exists()) == (2, False)
    table = write("a.csv", f"url,status\n{BLOG[0]},indexed")
    assert cli("import", table, "--store", "public/store.db").exit_code == 2
    inspect(google, 2)
    assert stat.S_IMODE(Path("store.db").stat().st_mode) == 0o600
    assert b"sample-token" not in Path("store.db").read_bytes()


@pytest.mark.parametrize(
    ("statement", "complaint"),
    [("PRAGMA user_version = 3", "newer"), ("PRAGMA application_id = 0", "another program")],
)
def test_a_store_that_is_not_ours_to_read_is_refused(google, cli, statement, complaint):
    inspect(google, 1)
    with closing(sqlite3.connect("store.db")) as db:
        db.execute(statement)
    assert complaint in cli("coverage", "public", "--store", "store.db").stderr
    assert cli("coverage", "public", "--store", "key.json").exit_code == 2


def test_runs_that_overlap_take_turns_and_repeat_nothing(google):
    google.delay = 0.05
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: inspect(google, 30), range(2)))
    assert len(set(asked(google))) == len(asked(google)) == 60


def test_a_home_that_cannot_hold_the_lock_stops_nothing(google, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", "key.json")
    assert inspect(google, 3).answered == 3
