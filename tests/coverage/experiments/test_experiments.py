"""Set SIMULATION_TRIALS to run the simulations longer, and pass -s to see their rates."""

import os
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from support import pages

from sitemapkit.core.errors import ConfigError
from sitemapkit.coverage.experiments import pairs as splitting
from sitemapkit.coverage.experiments.calls import EARLY_SHARE
from sitemapkit.coverage.experiments.outcome import Outcome, outcome
from sitemapkit.coverage.experiments.pairs import ANSWERS, next_urls
from sitemapkit.coverage.experiments.sequence import WINDOWS, Window, best_window, detectable

TRIALS = int(os.environ.get("SIMULATION_TRIALS", 200))
LIVE = date(2027, 3, 1)
LAGS = {
    "all on day 10": lambda days: days >= 10,
    "evenly over 10 days": lambda days: np.minimum(days / 10, 1),
    "10 days on average": lambda days: 1 - np.exp(-days / 10),
}


def split(urls, key):
    return pl.concat(splitting.split([urls], key))


def daily_looks(random, gain, last_day, calls=2_000, lag="all on day 10"):
    """Yield each day's window, on a large section that gains a point a week by itself."""
    days = np.arange(last_day + 1)
    held = 0.45 + days / 700
    fixed = held + gain * LAGS[lag](days)
    win, loss = fixed * (1 - held), held * (1 - fixed)
    counts = random.multinomial(calls // 2, np.stack([win, loss, 1 - win - loss], axis=1))
    before = [[0, 0, 0], *counts.cumsum(axis=0).tolist()]
    for day in range(last_day + 1):
        wins, losses, _ = before[day + 1]
        yield best_window(
            [
                Window(n, 10**6, calls // 2 * (day + 1 - n), wins - then[0], losses - then[1])
                for n in WINDOWS
                if n <= day and (then := before[n])
            ]
        )


def rate_of_worked(*settings):
    random = np.random.default_rng(1)
    looks = (daily_looks(random, *settings) for _ in range(TRIALS))
    worked = sum(any(window.verdict == "worked" for window in each) for each in looks)
    print(f"{settings}: worked in {worked} of {TRIALS}")
    return worked / TRIALS


def test_drift_and_ninety_daily_looks_rarely_say_worked():
    assert rate_of_worked(0, 90) <= 0.05


@pytest.mark.parametrize(
    ("lag", "least"),
    [("all on day 10", 0.85), ("evenly over 10 days", 0.85), ("10 days on average", 0.65)],
)
def test_five_points_are_found_by_day_14(lag, least):
    alone, one_of_two = (int(2_000 * EARLY_SHARE / experiments) for experiments in (1, 2))
    rate = rate_of_worked(0.05, 14, alone, lag)
    assert rate >= least
    assert rate > rate_of_worked(0.05, 14, one_of_two, lag)


def test_the_promised_gain_is_found_about_as_often_as_promised():
    gain = detectable(10**6, 500, 28, share=0.47)
    assert 0.8 <= rate_of_worked(gain, 28, 500) <= 0.97
    assert detectable(10**6, 2_000, 9) is None
    assert detectable(20, 2_000, 56, share=0.9) is None
    assert detectable(300, 2_000, 14) == detectable(300, 2_000, 56) > gain


def test_the_interval_holds_the_gain_at_every_look_after_the_lag():
    random, missed = np.random.default_rng(2), 0
    for _ in range(TRIALS):
        windows = [each for each in daily_looks(random, 0.05, 40) if each.start >= 10]
        missed += any(abs(each.effect - 0.05) > each.margin for each in windows)
    print(f"interval missed in {missed} of {TRIALS}")
    assert missed <= 0.05 * TRIALS


def test_the_split_is_even_and_depends_only_on_the_urls_and_the_key():
    urls = pl.Series(pages("блог", 1_001))
    pairs = split(urls, "titles")
    assert pairs.equals(split(urls.reverse().append(urls), "titles"))
    assert pairs.group_by("pair").agg(pl.col("fix").sum())["fix"].to_list() == [1] * 500
    fixed = set(pairs.filter("fix")["loc"])
    assert 200 < len(fixed & set(split(urls, "links").filter("fix")["loc"])) < 300
    assert 200 < len(fixed & set(urls[:500])) < 300


def test_two_spellings_of_a_url_are_one_page_and_too_few_are_refused():
    urls = pages("я", 39) + pages("%d1%8f", 39)
    with pytest.raises(ConfigError, match="at least 40 URLs, and this one has 39"):
        split(pl.Series(urls), "key")


def run(pairs, answer, days, calls):
    """Inspect each day's URLs. `answer` is given the URL, whether it is fixed, and the day."""
    is_fixed = dict(pairs.select("loc", "fix").iter_rows())
    answers = ANSWERS.to_frame()
    for number in days:
        day = LIVE + timedelta(number)
        urls = next_urls(pairs, answers, live=LIVE, today=day, calls=calls)
        rows = [(url, day, answer(url, is_fixed[url], number)) for url in urls]
        answers = pl.concat([answers, pl.DataFrame(rows, ANSWERS, orient="row")])
    return answers


@pytest.mark.parametrize(("gain", "verdict"), [(0.2, "worked"), (-0.2, "harmed"), (0, "undecided")])
def test_a_lagging_fix_is_measured_despite_failed_calls(gain, verdict):
    random = np.random.default_rng(3)

    def answer(url, is_fixed, day):
        share = 0.4 + day / 100 + gain * (is_fixed and day >= 10)
        return None if random.random() < 0.05 else random.random() < share

    pairs = split(pl.Series(pages("blog", 10_000)), "key")
    answers = run(pairs, answer, range(-2, 15), 401)
    assert answers.height == answers["loc"].n_unique() == 15 * 400
    found = outcome(pairs, answers, live=LIVE)
    assert (found.verdict, found.since) == (verdict, LIVE + timedelta(10))
    assert found.low < gain < found.high < found.low + 0.2
    assert found.holdout == pytest.approx(0.52, abs=0.05)
    assert found.fixed - found.holdout == pytest.approx(found.effect)
    assert 200 < found.incomplete < 400


def test_a_small_section_is_asked_once_in_each_window_and_a_slow_fix_is_still_found():
    pairs = split(pl.Series(pages("blog", 100)), "key")
    answers = run(pairs, lambda url, is_fixed, day: is_fixed and day > 15, range(23), 2_000)
    assert [(day - LIVE).days for day in answers["day"].unique().sort()] == [0, 3, 7, 10, 14, 21]
    found = outcome(pairs, answers, live=LIVE)
    assert (found.verdict, found.effect, found.high, found.pairs) == ("worked", 1, 1, 50)


def test_asking_again_does_not_turn_a_lucky_split_into_proof():
    pairs = split(pl.Series(pages("blog", 200)), "key")
    lucky = pl.when("fix").then(pl.col("pair") < 55).otherwise(pl.col("pair") >= 55)
    days = pl.date_range(LIVE, LIVE + timedelta(60), eager=True).to_frame("day")
    answers = pairs.select("loc", indexed=lucky).join(days, how="cross")
    found = outcome(pairs, answers, live=LIVE)
    assert (found.verdict, found.effect, found.pairs) == ("undecided", 0.1, 100)


def test_a_failed_pair_waits_for_the_next_day_and_behind_fresh_pairs():
    pairs = split(pl.Series(pages("blog", 40)), "key")
    broken = pairs["loc"][0]
    answers = run(pairs, lambda url, *_: None if url == broken else True, [0, 0, 1], 16)
    assert answers["loc"].head(40).n_unique() == 40
    assert set(answers["loc"][40:]) == set(pairs["loc"][:2])


def test_answers_from_before_the_fix_or_from_different_days_prove_nothing():
    pairs = split(pl.Series(pages("blog", 400)), "key")
    early = pairs.select("loc", day=LIVE - timedelta(1), indexed="fix")
    assert outcome(pairs, early, live=LIVE) == Outcome()
    apart = early.with_columns(day=pl.when("indexed").then(LIVE + timedelta(9)).otherwise(LIVE))
    assert outcome(pairs, apart, live=LIVE) == Outcome(incomplete=400)


def test_the_windows_share_the_whole_error_and_no_more():
    assert sum(WINDOWS.values()) == pytest.approx(1)
