from itertools import product
from math import comb
from statistics import mean
from urllib.parse import quote

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import simulation

from sitemapkit.core import spill
from sitemapkit.coverage.keys import keys
from sitemapkit.coverage.stats import change
from sitemapkit.coverage.stats.estimator import Tally, estimate
from sitemapkit.coverage.stats.population import NO_KEYS, Population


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


def test_the_paired_test_is_the_exact_sign_test():
    for gained, lost in product(range(9), repeat=2):
        tail = sum(comb(gained + lost, n) for n in range(min(gained, lost) + 1))
        expected = min(2 * tail / 2 ** (gained + lost), 1)
        assert change.p_value([change.Pairs(1000, 100, gained, lost)]) == pytest.approx(expected)


def test_more_sections_need_stronger_proof():
    fell, still = [change.Pairs(1000, 100, 0, 7)], [change.Pairs(1000, 100, 1, 1)]
    assert change.real_changes({"a": fell}) == {"a"}
    assert change.real_changes({"a": fell} | dict.fromkeys("bcde", still)) == set()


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
    monkeypatch.setattr(spill, "ROWS_BEFORE_BUCKETING", 500)
    monkeypatch.setattr(spill, "MEMORY_BYTES", 1000)
    found = keys(pl.Series([f"https://example.com/{number}" for number in range(2000)]))
    with spill.Spill() as room:
        population = Population(room)
        for label, part in enumerate((found[:1200], found[1000:])):
            population.add(
                part.to_frame().with_columns(
                    label=pl.lit(label, pl.UInt64), file=pl.lit(0, pl.UInt32)
                )
            )
        a, b = population.strata(NO_KEYS, set(sorted(found[:1200])[:30]), 50)[0]
    assert (a.size, a.front) == (1200, sorted(found[:1200])[:110])
    assert (b.size, b.front) == (800, sorted(found[1200:])[:50])


@pytest.mark.parametrize("scenario", simulation.SCENARIOS, ids=lambda each: each.__name__)
def test_intervals_hold_the_truth_on_a_few_simulated_sites(scenario):
    outcome = simulation.simulate(scenario, 8)
    assert mean(outcome.held) >= 0.85  # the full run of 1,000 sites is held to 0.93
    if scenario in (simulation.large_sections, simulation.useless_impressions):
        assert max(outcome.margins) <= 0.055
    if scenario is simulation.good_impressions:
        assert mean(outcome.widths) <= mean(simulation.simulate(simulation.one_day, 8).widths)
    assert sum(outcome.called) in ((8,) if scenario is simulation.sudden_drop else (0, 1))
