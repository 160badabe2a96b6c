"""Simulated sites, through the real plan of `inspect`, the store and `experiment show`.

Only the HTTP calls are left out. Set WHOLE_PATH_TRIALS for more sites, and pass -s to see rates.
"""

import os
import random
from pathlib import Path

import polars as pl
import pytest
from support import pages, urlset, write

import sitemapkit
from sitemapkit.core.progress import silent
from sitemapkit.coverage.clock import DAY
from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.inspection import DailyRun
from sitemapkit.coverage.store import Store
from sitemapkit.coverage.survey import Survey
from sitemapkit.demo.google import PassingClock

TRIALS = int(os.environ.get("WHOLE_PATH_TRIALS", 1))
URLS = pages("blog", 30_000)


@pytest.fixture
def survey():
    with Survey(write("site/sitemap.xml", urlset(URLS)), None, (), None, silent) as survey:
        survey.read(keep=None)
        yield survey


def ever_worked(survey, seed, gain, days):
    """The share starts at 45% and drifts up a point a week. Pages are recrawled over ten days."""
    chance, clock = random.Random(seed), PassingClock(1_790_000_000 + seed)
    saved = {"store": Path(f"{seed}.db"), "clock": clock}
    sitemapkit.experiment_start("fix", "site", section="blog", output="fix.csv", **saved)
    luck = {url: chance.random() for url in URLS}
    recrawled = {url: chance.randint(1, 10) for url in pl.read_csv("fix.csv")["loc"]}
    for day in range(days + 1):
        with Store(saved["store"]) as store:
            context = Context(survey, store, "google", clock.now())
            run = DailyRun(context, 2_000, None, lambda _: True)
            answers = []
            for question in run.questions:
                share = 0.45 + day / 700 + gain * (recrawled.get(question.url, days + 1) <= day)
                answers.append(question._replace(value=luck[question.url] < share, at=clock.now()))
            run.save(answers)
        if sitemapkit.experiment_show("fix", **saved).verdict == "worked":
            return True
        clock.sleep(DAY)
    return False


def test_five_points_are_found_by_day_14(survey):
    found = sum(ever_worked(survey, seed, 0.05, 14) for seed in range(TRIALS))
    print(f"+5 points: found in {found} of {TRIALS}")
    assert found >= 0.85 * TRIALS


def test_a_drift_is_not_called_a_gain(survey):
    found = sum(ever_worked(survey, seed, 0, 14) for seed in range(TRIALS))
    print(f"no effect: worked in {found} of {TRIALS}")
    assert found <= 0.05 * TRIALS


def test_the_daily_alarm_goes_on_during_an_experiment():
    urls = [url for name in "abcde" for url in pages(name, 6_000)]
    chance, clock = random.Random(1), PassingClock(1_790_000_000)
    luck, saved = {url: chance.random() for url in urls}, {"store": Path("s.db"), "clock": clock}
    falling = set(pages("b", 6_000))
    with Survey(write("site/sitemap.xml", urlset(urls)), None, (), None, silent) as survey:
        survey.read(keep=None)
        for day in range(12):
            if day == 7:
                sitemapkit.experiment_start("fix", "site", section="a", output="fix.csv", **saved)
            if day == 9:
                assert sitemapkit.coverage("site", **saved).dropped == ()
                luck |= {url: luck[url] + 0.15 for url in falling}
            with Store(saved["store"]) as store:
                context = Context(survey, store, "google", clock.now())
                run = DailyRun(context, 2_000, None, lambda _: True)
                run.save(
                    [q._replace(value=luck[q.url] < 0.8, at=clock.now()) for q in run.questions]
                )
                run.sample.finish()
            assert run.experiments["fix"] == (1_600 if day >= 7 else 0)
            clock.sleep(DAY)
    assert "b" in sitemapkit.coverage("site", **saved).dropped
