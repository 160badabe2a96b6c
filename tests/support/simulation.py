"""Sites with a known truth, run through the real sampler and estimator.

`python tests/indexing/simulation.py` prints the table in docs/coverage-method.md.
"""

import random
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from statistics import mean

import polars as pl

from sitemapkit.core.spill import Spill
from sitemapkit.coverage.clock import DAY
from sitemapkit.coverage.keys import keys
from sitemapkit.coverage.stats import change, sampler
from sitemapkit.coverage.stats.estimator import combine
from sitemapkit.coverage.stats.population import Population

FIVE = ("products", "blog", "brands", "catalog", "help")


class Site:
    def __init__(self, name):
        self.name = name
        self.chance = random.Random(name)
        self.now = 1_800_000_000.0
        self.pages = defaultdict(list)
        self.truth, self.records, self.seen, self.failing = {}, {}, [], set()
        self._frames = []

    def add(self, section, count, share, by_position=False):
        """Add pages. By position, those early in the sitemap are the indexed ones."""
        start = len(self.truth)
        numbers = pl.int_range(start, start + count, eager=True).cast(pl.String)
        new = keys(f"https://{self.name}.example/{section}/" + numbers)
        self._frames.append(new.to_frame().with_columns(label=FIVE.index(section), file=0))
        self.pages[section] += (listed := new.to_list())
        indexed = round(count * share)
        self.truth |= dict.fromkeys(listed, False)
        chosen = listed[:indexed] if by_position else self.chance.sample(listed, indexed)
        self.truth |= dict.fromkeys(chosen, True)

    def add_five(self, lowest=0.3, highest=0.7, sizes=(2_000, 6_000), **options):
        for section in FIVE:
            size, share = self.chance.randint(*sizes), self.chance.uniform(lowest, highest)
            self.add(section, size, share, **options)

    def pick(self, indexed, others):
        """Return these shares of the indexed pages and of the others."""
        rates = {True: indexed, False: others}
        return [key for key, truth in self.truth.items() if self.chance.random() < rates[truth]]

    def strata(self, depth):
        with Spill() as spill:
            population = Population(spill)
            population.add(pl.concat(self._frames).cast({"label": pl.UInt64, "file": pl.UInt32}))
            population.section_of = pl.Series(FIVE).gather
            seen = pl.Series(self.seen, dtype=pl.UInt64).sort()
            return population.strata(seen, self.records, depth)[0]

    def inspect(self, budget):
        for wave in sampler.waves(self.strata(budget), self.records, self.now, budget):
            for key in wave:
                answer = None if key in self.failing else self.truth[key]
                self.records[key] = self.records.get(key, sampler.UNASKED).after(self.now, answer)

    def report(self, outcome):
        found = change.current(self.strata(sampler.LOOK_AHEAD), self.records, self.now)
        estimates = {name: sampler.estimated(each) for name, each in found.items()}
        for name, e in estimates.items():
            truth = sum(map(self.truth.get, self.pages[name])) / len(self.pages[name])
            outcome.held.append(e.low - 1e-9 <= truth <= e.high + 1e-9)
            outcome.margins.append(max(e.share - e.low, e.high - e.share))
            outcome.widths.append(e.high - e.low)
            outcome.errors.append(e.share - truth)
        total, truth = combine(estimates.values()), sum(self.truth.values()) / len(self.truth)
        outcome.totals_held.append(total.low - 1e-9 <= truth <= total.high + 1e-9)
        pairs = {name: change.paired(each, self.records) for name, each in found.items()}
        outcome.called.append(bool(change.real_changes(pairs)))


@dataclass
class Outcome:
    held: list = field(default_factory=list)
    totals_held: list = field(default_factory=list)
    margins: list = field(default_factory=list)
    widths: list = field(default_factory=list)
    errors: list = field(default_factory=list)
    called: list = field(default_factory=list)


def one_day(site):
    """Five sections at 30 to 70%, 2,000 calls"""
    site.add_five()
    site.inspect(2_000)


def large_sections(site):
    """Five sections of 20,000 URLs at 50%, 2,000 calls"""
    site.add_five(0.5, 0.5, sizes=(20_000, 20_000))
    site.inspect(2_000)


def extremes(site):
    """Shares within 3 points of 0 or 100%, 500 calls"""
    for section in FIVE:
        rare = 0.03 * site.chance.random() ** 2
        site.add(section, 3_000, site.chance.choice((rare, 1 - rare)))
    site.inspect(500)


def tiny(site):
    """Sections of 1 to 60 URLs, 60 calls"""
    site.add_five(0, 1, sizes=(1, 60))
    site.inspect(60)


def position(site):
    """Only the start of each sitemap is indexed, 2,000 calls"""
    site.add_five(by_position=True)
    site.inspect(2_000)


def good_impressions(site):
    """Impressions for 90% of indexed pages and 2% of others, 1,000 calls"""
    site.add_five()
    site.seen = site.pick(0.9, 0.02)
    site.inspect(1_000)


def useless_impressions(site):
    """Impressions for 30% of pages at random, 2,000 calls"""
    site.add_five()
    site.seen = site.pick(0.3, 0.3)
    site.inspect(2_000)


def failing_at_random(site):
    """Calls fail for 15% of pages at random, 2,000 calls"""
    site.add_five()
    site.failing = set(site.pick(0.15, 0.15))
    site.inspect(2_000)


def failing_when_missing(site):
    """Calls fail for 30% of the pages that are not indexed, 2,000 calls"""
    site.add_five()
    site.failing = set(site.pick(0, 0.3))
    site.inspect(2_000)


def growing(site):
    """Six weeks of new URLs at 20% beside old ones at 90%, 300 calls twice a week"""
    for section in FIVE[:2]:
        site.add(section, 2_000, 0.9)
    for _ in range(12):
        site.now += 3.5 * DAY
        for section in FIVE[:2]:
            site.add(section, 120, 0.2)
        site.inspect(300)


def grown_since(site):
    """A tenth more URLs, none indexed, since the last of 2,000 calls"""
    site.add_five(0.7, 0.95, sizes=(3_000, 3_000))
    site.inspect(2_000)
    for section in FIVE:
        site.add(section, 300, 0)


def unchanged(site):
    """No change, but a fifth of the pages come and go; 1,000 calls twice"""
    site.add_five(sizes=(2_000, 4_000))
    restless = site.pick(0.2, 0.2)
    for _ in range(2):
        site.now += 7 * DAY
        site.truth |= {key: site.chance.random() < 0.5 for key in restless}
        site.seen = site.pick(0.6, 0.05)
        site.inspect(1_000)


def sudden_drop(site):
    """Two sections lose a quarter of their pages after 9 days of 400 calls; one more day"""
    for section in FIVE[:2]:
        site.add(section, 4_000, 0.9)
    for day in range(10):
        if day == 9:
            site.truth |= dict.fromkeys(site.pick(0.25, 0), False)
        site.now += DAY
        site.inspect(400)


SCENARIOS = (
    *(one_day, large_sections, extremes, tiny, position, good_impressions, useless_impressions),
    *(failing_at_random, failing_when_missing, growing, grown_since, unchanged, sudden_drop),
)


def simulate(scenario, sites):
    outcome = Outcome()
    for number in range(sites):
        site = Site(f"{scenario.__name__}-{number}".replace("_", "-"))
        scenario(site)
        site.report(outcome)
    return outcome


def main(sites=1_000, *names):
    print("| Scenario | Held | Total held | Mean width | Widest margin | Bias | Change called |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for scenario in SCENARIOS:
        if not names or scenario.__name__ in names:
            o = simulate(scenario, int(sites))
            print(
                f"| {scenario.__doc__} | {mean(o.held):.1%} | {mean(o.totals_held):.1%} "
                f"| {mean(o.widths) * 100:.1f} | ±{max(o.margins) * 100:.1f} "
                f"| {mean(o.errors) * 100:+.1f} | {mean(o.called):.1%} |",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
