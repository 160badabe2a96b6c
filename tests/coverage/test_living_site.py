"""Sites that change between runs, through the real tree, sampler, store and report."""

import json
import random
import re
import time
from datetime import timedelta
from itertools import permutations
from pathlib import Path

import polars as pl
import pytest
from support import BASE, index, pages, urlset, write

import sitemapkit
from sitemapkit.core.progress import silent
from sitemapkit.coverage.clock import DAY, day_of
from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.inspection import SampleRun
from sitemapkit.coverage.store import Export, Observation, Store
from sitemapkit.coverage.survey import Survey
from sitemapkit.demo.google import PassingClock

DECLINED = "Crawled - currently not indexed"


class Site:
    """One sitemap, and an engine that knows the truth of each of its URLs."""

    def __init__(self, start=1_790_000_000, **sections):
        self.clock, self.chance, self.truth, self.added = (
            PassingClock(start),
            random.Random(1),
            {},
            0,
        )
        for name, (count, share) in sections.items():
            self.add(name, count, share)

    def add(self, name, count, share):
        urls = pages(name, count, start=self.added)
        self.added += count
        self.truth |= dict.fromkeys(urls, False)
        self.truth |= dict.fromkeys(self.chance.sample(urls, round(count * share)), True)

    def move(self, name, share):
        urls = [url for url in self.truth if f"/{name}/" in url]
        count = round(share * len(urls)) - sum(map(self.truth.get, urls))
        others = [url for url in urls if self.truth[url] != (count > 0)]
        self.truth |= dict.fromkeys(self.chance.sample(others, abs(count)), count > 0)

    def run(self, budget=300, days=1, fails=lambda url: False):
        self.clock.sleep(days * DAY)
        tree = write("site/sitemap.xml", urlset(self.truth))
        with Survey(tree, None, (), None, silent) as survey, Store(Path("store.db")) as store:
            survey.read(keep=None)
            now = self.clock.now()
            run = SampleRun(Context(survey, store, "google", now), budget, None, lambda _: True)
            answers = [(q, None if fails(q.url) else self.truth[q.url]) for q in run.questions]
            run.save([q._replace(value=value, at=now, reason=DECLINED) for q, value in answers])
            run.finish()
        return [question.url for question in run.questions]

    def report(self, **options):
        tree = write("site/sitemap.xml", urlset(self.truth))
        return sitemapkit.coverage(tree, store="store.db", clock=self.clock, **options)

    def section(self, name="blog", **options):
        return next(each for each in self.report(**options).sections if each.name == name)

    def import_table(self, statuses, days_ago=0, **options):
        rows = (f"{url},{'yes' if indexed else 'no'}" for url, indexed in statuses.items())
        day = day_of(self.clock.now()) - timedelta(days_ago)
        table = write("table.csv", "\n".join(["url,status", *rows]))
        sitemapkit.import_(table, store="store.db", date=day, clock=self.clock, **options)

    def import_totals(self, *days):
        """Each day is how long ago, the pages indexed and the others."""
        today = day_of(self.clock.now())
        rows = (f"{today - timedelta(ago)},{no},{yes},0" for ago, yes, no in days)
        chart = write("chart.csv", "\n".join(["Date,Not indexed,Indexed,Impressions", *rows]))
        sitemapkit.import_(chart, section="blog", store="store.db", clock=self.clock)


def test_a_fall_on_a_growing_site_shows_in_full_on_its_day_and_weeks_later():
    site = Site(blog=(4000, 0.9))
    for _ in range(9):
        site.add("blog", 40, 0.9)
        site.run()
    assert site.report(fail_under=0.8, fail_on_drop=True).ok
    site.move("blog", 0.6)
    site.run()
    result = site.report(fail_under=0.8)
    [blog] = result.sections
    assert (blog.low < 0.6 < blog.high, blog.high - blog.low < 0.12) == (True, True)
    assert (result.failing, result.ok) == (("blog",), False)
    fell = day_of(site.clock.now())
    for _ in range(3):
        site.add("blog", 280, 0.6)
        site.run(days=7)
    result = site.report(fail_on_drop=True)
    change = result.sections[0].change
    assert (change.verdict, change.low < -0.3 < change.high) == ("fall", True)
    assert (result.dropped, result.ok) == (("blog", "total"), False)
    assert [each.code for each in result.headline][:2] == ["total", "fall"]
    assert site.report(fail_on_drop=True, since=fell + timedelta(1)).ok


def test_a_fall_in_the_first_week_is_not_averaged_away():
    site = Site(blog=(4000, 0.9))
    for _ in range(5):
        site.run()
    site.move("blog", 0.45)
    site.run()
    blog = site.section()
    assert (blog.sample, blog.low < 0.45 < blog.high, blog.change.real) == (300, True, True)


def test_weekly_runs_report_a_rise_with_the_count_of_pages():
    site = Site(blog=(4000, 0.39), shop=(4000, 0.9))
    for week in range(5):
        site.move("blog", 0.39 if week < 2 else 0.72)
        site.run(800, days=7)
    blog, shop = site.section(), site.section("shop")
    assert (blog.change.verdict, shop.change.verdict) == ("rise", "none")
    assert blog.change.shift == pytest.approx(0.33, abs=0.06)
    assert blog.change.indexed_shift == pytest.approx(1320, abs=250)
    assert site.section("default", by="language").change.verdict == "rise"


def test_pruning_is_no_gain_and_growth_is_no_fall():
    site = Site(blog=(4000, 0.39), shop=(2000, 0.9))
    site.run(1500)
    missing = [url for url, indexed in site.truth.items() if "/blog/" in url and not indexed]
    for url in missing[:2050]:
        del site.truth[url]
    site.add("shop", 2000, 0)
    assert site.section("shop").low < 0.45  # before any run has seen the new URLs
    site.run(1500, days=7)
    result = site.report(fail_on_drop=True)
    found = {s.name: (s.change.verdict, s.change.real) for s in result.sections}
    assert (found, result.ok) == ({"blog": ("pruned", False), "shop": ("grown", False)}, True)
    assert all(abs(each.change.indexed_shift) < 200 for each in result.sections)
    before, after = site.section().trend
    assert after.share - before.share > 0.35
    assert after.indexed == pytest.approx(before.indexed, rel=0.1)


def test_pruning_a_little_every_day_is_no_gain():
    site = Site(blog=(5000, 0.39))
    for day in range(13):
        if day > 5:
            site.truth = {
                u: yes for u, yes in site.truth.items() if yes or site.chance.random() > 0.1
            }
        site.run(200)
        change = site.section().change
        assert not (change and change.real)
    assert change.verdict == "pruned"
    assert site.section().indexed == pytest.approx(1950, abs=150)


def test_the_totals_trend_goes_on_when_an_export_joins_the_sample():
    site = Site(blog=(1000, 0.4), shop=(1000, 0.9))
    for _ in range(3):
        site.run(100)
    site.import_totals((0, 400, 600))
    total = site.report().total
    assert (total.method, len(total.trend)) == ("mixed", 3)


def test_the_total_counts_sections_that_came_or_went():
    site = Site(blog=(3000, 0.9), junk=(2000, 0.05))
    for _ in range(3):
        site.run()
    first = day_of(site.clock.now())
    site.truth = {url: yes for url, yes in site.truth.items() if "/blog/" in url}
    site.run()
    change = site.report().total.change
    assert (change.verdict, change.low < 0.34 < change.high) == ("pruned", True)
    site.add("tags", 3000, 0)
    site.run()
    site.run()
    change = site.report(since=first + timedelta(1)).total.change
    assert (change.verdict, change.low < -0.45 < change.high) == ("grown", True)


@pytest.mark.parametrize("bad_day", [1, 9])
def test_a_day_of_uneven_failures_makes_no_change(bad_day):
    site = Site(blog=(8000, 0.6))
    for day in range(bad_day + 2):
        is_bad = day == bad_day
        site.run(600, fails=lambda url, on=is_bad: on and not site.truth[url] and url[-1] < "6")
    result = site.report(since=day_of(site.clock.now() - DAY))
    with Store(Path("store.db")) as store:
        assert not any(store.runs("google", ["example.com"]).values())
    assert not result.dropped


def test_failed_calls_that_small_sections_hide_leave_the_total_without_a_point():
    site = Site(**{f"part-{a}{b}": (200, 0.6) for a in "abcdef" for b in "abcde"})
    site.run(300, fails=lambda url: not site.truth[url] and url[-1] < "3")
    total = site.report().total
    assert (total.share, total.low < 0.6 < total.high) == (None, True)


def test_a_count_is_outdated_once_its_list_is_replaced():
    site = Site(blog=(2000, 0.95))
    site.import_totals((0, 1900, 100))
    assert site.section().remarks == ()
    site.clock.sleep(10 * DAY)
    site.truth = dict(list(site.truth.items())[800:])
    site.add("blog", 800, 0)
    blog = site.section()
    assert [each.code for each in blog.remarks] == ["totals-outdated"]
    assert not site.report(fail_under=0.8).ok
    assert (blog.share, blog.low) == (0.95, pytest.approx(0.55, abs=0.05))
    site.import_totals((0, 1140, 860))
    assert site.section().remarks == ()


@pytest.mark.parametrize(
    ("days_ago", "counted", "is_outdated"),
    [(3, 1900, False), (3, 1500, True), (60, 1900, True), (60, 1990, False)],
)
def test_a_count_of_a_list_of_another_size_may_be_outdated(days_ago, counted, is_outdated):
    site = Site(blog=(2000, 0.95))
    site.import_totals((days_ago, counted - 50, 50))
    assert ("totals-outdated" in [each.code for each in site.section().remarks]) == is_outdated


def test_answers_about_urls_that_have_left_still_count():
    site = Site(blog=(4000, 0.5))
    for url in site.run()[:30]:
        del site.truth[url]
    assert site.section().sample == 300


def test_runs_rotate_and_come_back_to_the_same_urls_after_a_week():
    site = Site(blog=(4000, 0.5))
    days = [site.run(50, days=0.98) for _ in range(8)]
    assert len({url for day in days for url in day}) == 350
    assert days[7] == days[0]


def test_hourly_runs_repeat_nothing_and_are_all_pooled():
    site = Site(blog=(4000, 0.5))
    asked = [url for _ in range(10) for url in site.run(30, days=1 / 24)]
    assert len(set(asked)) == site.section().sample == 300


def test_a_small_site_is_counted_whole_every_day():
    site = Site(blog=(60, 0.5))
    site.run()
    assert site.run(days=0.01) == []
    site.add("blog", 3, 0)
    assert not site.section().exact
    assert len(site.run()) == 63
    assert (site.section().exact, site.section().indexed) == (True, 30)


def test_no_point_is_shown_where_calls_fail_unevenly():
    site = Site(blog=(4000, 0.5))
    site.run(1000, fails=lambda url: not site.truth[url] and site.chance.random() < 0.3)
    result = site.report()
    for each in (*result.sections, result.total):
        assert (each.share, each.low < 0.5 < each.high) == (None, True)


def test_sections_may_be_defined_after_the_sample_was_drawn():
    site = Site(a=(3000, 0.9), b=(1000, 0.1), c=(500, 0.5))
    site.run(900)
    both = site.section("both", sections=[{"name": "both", "prefix": ["/a/", "/b/"]}])
    assert (both.urls, both.low < 0.7 < both.high, both.high - both.low < 0.1) == (4000, True, True)


def test_answers_that_were_not_drawn_at_random_enter_no_estimate():
    site = Site(blog=(400, 0.5))
    site.run(50)
    before = site.section()
    with Store(Path("store.db")) as store:
        asked = [Observation(url, "asked", True, site.clock.now()) for url in site.truth]
        store.add_observations("google", asked)
    assert site.section() == before


@pytest.mark.parametrize(("exported", "method"), [(0.92, "sample"), (0.38, "totals")])
def test_newer_evidence_wins_a_conflict(exported, method):
    site = Site(blog=(4000, 0.38))
    site.import_totals((6, round(4000 * exported), round(4000 * (1 - exported))))
    site.run()
    blog = site.section()
    assert (blog.method, blog.share) == (method, pytest.approx(0.38, abs=0.06))


@pytest.mark.parametrize("kind", ["totals", "table"])
def test_a_fall_from_an_export_to_a_later_sample_is_a_drop(kind):
    site = Site(blog=(2000, 0.9))
    site.import_totals((6, 1800, 200)) if kind == "totals" else site.import_table(site.truth, 6)
    exported = day_of(site.clock.now()) - timedelta(6)
    assert site.report(fail_on_drop=True).ok
    site.move("blog", 0.6)
    for _ in range(2):  # on the second day, the sample has a change of its own, which is none
        site.run()
        assert sitemapkit.overview(store="store.db", clock=site.clock).sites[0].fell
        result = site.report(fail_on_drop=True)
        change = result.sections[0].change
        assert (result.ok, change.since, change.low < -0.3 < change.high) == (False, exported, True)
    assert site.report(fail_on_drop=True, since=day_of(site.clock.now()) - timedelta(1)).ok


def test_totals_give_the_share_and_a_sample_still_gives_the_cause():
    site = Site(**{"blog/long": (1000, 0.8), "blog/short": (1000, 0.1)})
    site.run()
    site.import_totals((0, 900, 1100))
    result = site.report(fail_on_drop=True)
    [blog] = result.sections
    assert (blog.method, blog.drivers, result.ok) == ("totals", ("subfolder",), True)
    assert [part.name for part in blog.parts] == ["/blog/short/", "/blog/long/"]
    assert any("unindexed there – Folder: " in line for line in result.summary)


def test_a_total_with_unmeasured_urls_is_not_called_googles_count():
    site = Site(blog=(1000, 0.4), shop=(15, 0.4))
    site.import_totals((0, 400, 600))
    opening = site.report().summary[0]
    assert ("about" in opening, "Google's count" in opening) == (True, False)


def test_totals_are_for_their_own_day_and_never_exact(cli):
    site = Site(blog=(320, 0.4))
    site.import_totals((40, 77, 49), (10, 139, 181))
    result = site.report(fail_on_drop=True)
    [blog] = result.sections
    assert (blog.indexed, blog.exact, blog.change.indexed_shift) == (139, False, 62)
    assert (blog.change.verdict, result.ok) == ("grown", True)
    shown = cli("coverage", "site/sitemap.xml", "--store", "store.db").stdout
    assert ("exact" in shown, "+62 indexed pages" in shown, "-18 pts" in shown) == (
        False,
        True,
        True,
    )


def test_a_nearly_full_table_gives_a_share_and_the_total_is_over_all_urls():
    site = Site(blog=(2000, 0.3), shop=(50, 0.98))
    site.import_totals((300, 1900, 100))
    site.import_table(site.truth)
    site.add("blog", 1, 0)
    result = site.report()
    blog, total = result.sections[0], result.total
    assert (blog.method, blog.share, blog.exact) == ("table", 0.3, False)
    assert (blog.low, blog.high) == pytest.approx((600 / 2001, 601 / 2001))
    assert (total.urls, total.share) == (2051, pytest.approx(0.3166, abs=1e-3))
    site.add("help", 2000, 0)
    assert (site.report().total.share, site.report().total.high > 0.65) == (None, True)


@pytest.mark.parametrize("by_outcome", [True, False])
def test_rows_chosen_by_their_outcome_are_never_extrapolated(by_outcome):
    site = Site(blog=(2000, 0.8))
    site.import_table(site.truth, days_ago=7)
    lost = [url for url, indexed in site.truth.items() if indexed][:40]
    rows = pl.DataFrame({"url": lost, "indexed": False, "reason": DECLINED})
    with Store(Path("store.db")) as store:
        day = day_of(site.clock.now())
        store.add_export("x", Export("x", "statuses", rows, day=day, by_outcome=by_outcome))
    blog = site.section()
    assert (blog.share, blog.change) == (0.78, None)
    assert blog.high == pytest.approx(0.8 if by_outcome else 0.78)


def test_weekly_tables_give_the_change_over_any_period_and_only_those_needed_are_read(monkeypatch):
    site = Site(blog=(500, 0.3))
    for week in range(30):
        site.move("blog", 0.3 + 0.02 * week)
        site.import_table(site.truth, days_ago=7 * (29 - week))
    read, parts = set(), Store.parts
    monkeypatch.setattr(Store, "parts", lambda s, e, c: read.add(e.digest) or parts(s, e, c))
    assert site.section().change.shift == pytest.approx(0.08)
    assert len(read) == 12
    since = day_of(site.clock.now()) - timedelta(7 * 25)
    change = site.section(since=since).change
    assert (change.shift, change.since, change.real) == (pytest.approx(0.5), since, True)


def test_urls_match_in_any_spelling_and_a_near_miss_is_named():
    site = Site(blog=(50, 1))
    site.truth[f"{BASE}blog/a-b"] = True
    site.import_table({f"{BASE}blog/a%2Db": True} | {f"{u}/": True for u in list(site.truth)[:50]})
    result = site.report()
    assert result.sections[0].sample == 1
    assert re.match("About 50 URLs .* only by a final slash", result.notes[0])


def test_no_section_is_named_unless_the_data_tell_it_apart():
    site = Site(**{f"s{n}": (200, 0.8) for n in range(20)})
    site.run(100)
    assert [each.code for each in site.report().headline] == ["total", "none-stands-out"]
    site.add("blog", 3000, 0.4)
    site.run(400)
    summary = site.report().summary
    assert re.search(r"most to gain is blog: .* about 1,\d00 are not", summary[-3])
    assert "thin" not in " ".join(summary)


@pytest.mark.parametrize("extra", ["recent", "image", "picks"])
def test_a_url_in_several_files_has_one_section_whatever_their_order(extra):
    posts = pages("blog", 30)
    files = {
        extra: posts if extra == "image" else posts[:10],
        "post": posts,
        "page": pages("p", 12),
    }
    for name, urls in files.items():
        write(f"site/{name}-sitemap.xml", urlset(urls))
    for order in permutations(files):
        write("site/sitemap.xml", index(f"{BASE}{name}-sitemap.xml" for name in order))
        found = sitemapkit.coverage("site", store="store.db").sections
        assert {each.name: each.urls for each in found} == {"post": 30, "page": 12}


def test_excluded_urls_are_left_out_and_counted(cli):
    write("site/sitemap.xml", urlset(pages("blog", 30) + pages("private", 12)))
    write("sitemapkit.toml", '[[exclude]]\nprefix = "/private/"')
    found = json.loads(cli("coverage", "site", "--store", "store.db", "--format", "json").stdout)
    assert (found["urls"], found["excluded"], len(found["sections"])) == (30, 12, 1)


def test_the_daily_alarm_sets_the_exit_code(cli):
    site = Site(start=time.time() - 2 * DAY, blog=(400, 0.9))
    command = ("coverage", "site/sitemap.xml", "--store", "store.db", "--fail-on-drop")
    site.run(400)
    assert cli(*command).exit_code == 0
    site.move("blog", 0.7)
    site.run(400)
    result = cli(*command, "--format", "json")
    assert (result.exit_code, "A real fall: blog" in result.stderr) == (1, True)
    change = json.loads(result.stdout)["total"]["change"]
    assert change["low"] < change["shift"] == pytest.approx(-0.2)
    assert cli(*command, "--since", "2999-01-01").exit_code == 2


def test_yandex_has_its_own_evidence_words_and_advice():
    site = Site(blog=(20, 0.5))
    shown = write("shown.csv", "\n".join(["URL,Показы", *(f"{u},3" for u in list(site.truth)[:5])]))
    sitemapkit.import_(shown, engine="yandex", store="store.db", clock=site.clock)
    result = site.report(engine="yandex")
    assert (site.section().method, result.sections[0].low) == ("not measured", 0.25)
    assert "inspect --engine yandex" in result.summary[-1]
    assert not re.search("inspect(?! --engine yandex)|Google", " ".join(result.summary))
    rows = (f"{url},{'SEARCHABLE' if yes else 'LOW_DEMAND'}" for url, yes in site.truth.items())
    table = write("all.csv", "\n".join(["url,status", *rows]))
    sitemapkit.import_(table, store="store.db", clock=site.clock)
    assert site.section(engine="yandex").reasons[0].counts == {"Low-value or low-demand": 10}
