import random
from math import comb
from statistics import mean
from urllib.parse import quote

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import simulation

from sitemapkit.core import spill
from sitemapkit.coverage import spilled
from sitemapkit.coverage.keys import keys
from sitemapkit.coverage.population import Population
from sitemapkit.coverage.stats import change, sampler
from sitemapkit.coverage.stats.estimator import Tally, combine, estimate


def test_an_interval_matches_newcombes_published_example():
    found = estimate(Tally(10**9, yes=81, no=182))
    assert (found.low, found.high) == pytest.approx((0.2535, 0.3682), abs=1e-4)


@pytest.mark.parametrize(("size", "drawn"), [(5, 2), (30, 25), (60, 10), (400, 100), (1000, 30)])
def test_the_exact_chance_of_holding_the_truth_is_high_for_every_truth(size, drawn):
    found = [estimate(Tally(size, yes, drawn - yes)) for yes in range(drawn + 1)]
    for indexed in range(size + 1):
        ways = sum(
            comb(indexed, yes) * comb(size - indexed, drawn - yes)
            for yes, e in enumerate(found)
            if e.low - 1e-12 <= indexed / size <= e.high + 1e-12
        )
        assert ways / comb(size, drawn) >= 0.94


@pytest.mark.parametrize("truth", [0.5, 0.8, 0.95])
@pytest.mark.parametrize("drawn", [[1] * 60, [2] * 60, [5] * 40, [30, 30], [100, 3, 3]])
def test_a_total_of_small_samples_misses_rarely_on_either_side(drawn, truth):
    chance, trials = random.Random(0), 400
    tallies = {n: [estimate(Tally(10**6, yes, n - yes)) for yes in range(n + 1)] for n in drawn}
    totals = [
        combine(tallies[n][sum(chance.random() < truth for _ in range(n))] for n in drawn)
        for _ in range(trials)
    ]
    misses = [sum(e.high < truth for e in totals), sum(e.low > truth for e in totals)]
    assert (max(misses) <= 0.05 * trials, sum(misses) <= 0.07 * trials) == (True, True)


def test_on_the_same_urls_the_test_is_mcnemars():
    found = change.compare([change.Moves(500, 400, gained=30, lost=70)], 1000, 1000)
    assert (found.shift / found.error) ** 2 == pytest.approx((70 - 30) ** 2 / (70 + 30))


def test_on_different_urls_it_is_at_least_as_strict_as_the_test_of_two_proportions():
    moves = change.Moves(leavers_in=60, leavers_out=40, entrants_in=40, entrants_out=60)
    assert change.compare([moves], 1000, 1000).error == pytest.approx((0.25 * 2 / 100) ** 0.5)
    moves = change.Moves(leavers_in=582, leavers_out=18, entrants_in=100)
    assert not change.compare([moves], 1000, 1000).exceeds(2)


@pytest.mark.parametrize("steady_urls", [2_000, 20_000])
def test_new_urls_that_age_do_not_turn_pruning_into_a_gain(steady_urls):
    steady = change.Difference(0.84, 0.84, 0.001, steady_urls, steady_urls, 1500, paired_shift=0.07)
    pruned = change.Difference(0.4, 0.8, 0.001, 500, 250, 250)
    assert change.add_up([steady, pruned], 2).verdict(2) in ("pruned", "none")
    both = change.Difference(0.8, 0.9, 0.001, 900, 800, 600, paired_shift=0.07)
    fixed = change.Difference(0.39, 0.72, 0.001, 1000, 700, 600, paired_shift=0.33)
    assert (both.verdict(1), fixed.verdict(1)) == ("pruned", "rise")


def test_more_sections_need_stronger_proof():
    fell = change.compare([change.Moves(80, 0, gained=0, lost=16)], 1000, 1000)
    assert (fell.verdict(1), fell.verdict(100)) == ("fall", "none")


@given(
    st.lists(st.integers(1, 5000), min_size=1, max_size=30),
    st.integers(0, 3000),
    st.integers(0, 99),
)
def test_every_call_is_given_to_a_section_that_has_room(sizes, budget, run):
    sizes = {str(n): size for n, size in enumerate(sizes)}
    calls = sampler.allocate(sizes, sizes, budget, run)
    assert sum(calls.values()) == min(budget, sum(sizes.values()))
    assert all(0 <= calls[name] <= sizes[name] for name in sizes)


def test_a_budget_smaller_than_the_number_of_sections_reaches_them_all_in_turn():
    sizes = {str(n): 1000 for n in range(50)}
    runs = [sampler.allocate(sizes, sizes, 10, run) for run in range(10)]
    assert all(any(calls[name] for calls in runs) for name in sizes)


def test_keys_never_change():
    assert keys(pl.Series(["https://example.com/"])).item() == 3950877945493742769


@given(st.text("aZ9-чЁй (),'~中", min_size=1).map(str.strip))
def test_every_spelling_of_a_url_has_one_key(path):
    encoded = quote(path, safe="")
    lower = "".join(f"%{b:02x}" if b > 127 else chr(b) for b in path.encode())
    spellings = [
        f"https://пример.рф/{path}",
        f"https://xn--e1afmkfd.xn--p1ai/{encoded}",
        f"HTTPS://XN--E1AFMKFD.xn--p1ai:443/{lower}#top",
    ]
    different = [f"https://пример.рф/{path}/", f"http://пример.рф/{path}"]
    assert keys(pl.Series(spellings)).n_unique() == 1
    assert keys(pl.Series(spellings + different)).n_unique() == 3


def test_a_population_on_disk_has_each_url_once_and_in_order(monkeypatch):
    monkeypatch.setattr(spilled, "PART_BYTES", 20_000)
    found = keys(pl.Series([f"https://example.com/{number}" for number in range(2000)]))
    with spill.Spill() as room:
        frames = (
            part.to_frame()
            .with_columns(label=pl.lit(label, pl.UInt64), file=pl.lit(0, pl.UInt32))
            .with_row_index("place")
            for label, part in enumerate((found[:1200], found[1000:]))
        )
        population = Population(room, frames)
        start = sampler.arc_start(6)
        fronts = population.fronts(start, {"0": 400, "1": 900})
        assert population.count().sizes == {"0": 1200, "1": 800}

    def around(some):
        return sorted(some, key=lambda key: (key - start) % 2**64)

    assert fronts == {"0": around(found[:1200])[:400], "1": around(found[1200:])}


def test_a_living_site_has_true_intervals_no_false_alarm_and_a_drop_found_at_once():
    outcome = simulation.simulate(simulation.living, [0], 5, 0.01, looks=35, after=3)
    assert abs(mean(outcome["error"])) < 0.005
    assert mean(outcome["held"]) >= 0.92  # of only 25 intervals
    assert mean(outcome["width"]) <= 1.1
    assert (outcome["false alarm"], outcome["day 1"]) == ([False], [True] * 5)


def test_a_drop_in_any_of_twenty_sections_is_found_by_the_third_day():
    outcome = simulation.simulate(simulation.living, [0], 20, 0.002, looks=14, after=3)
    assert (outcome["false alarm"], mean(outcome["day 3"]) >= 0.8) == ([False], True)


def test_the_total_of_400_sections_is_within_a_point_after_a_week():
    outcome = simulation.simulate(simulation.zipf, [0])
    assert (outcome["margin"][0] <= 0.01, outcome["held"]) == (True, [True])
