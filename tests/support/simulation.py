"""Living sites with a known truth, run through the real sampler, store and estimator.

`python tests/support/simulation.py SCENARIO SITES` prints the figures in docs/coverage-method.md.
Sites are seeded by their number.
"""

import random
import sys
from bisect import bisect_left, insort
from collections import defaultdict
from pathlib import Path
from statistics import mean

import polars as pl

from sitemapkit.coverage.clock import DAY
from sitemapkit.coverage.headline import most_to_gain
from sitemapkit.coverage.keys import keys
from sitemapkit.coverage.results import SectionCoverage
from sitemapkit.coverage.stats import change, sample, sampler
from sitemapkit.coverage.stats.draws import Pool, latest
from sitemapkit.coverage.stats.estimator import Tally, estimate, total_of
from sitemapkit.coverage.store import Observation, Store

START = 1_800_000_000.0
DAYS_TO_INDEX = 7
WEEKLY_FLIPS = 0.02  # of a section's URLs, each way
DROP = 0.15


class Section:
    """A URL waits a week, and is then indexed with the chance `rate`. Some flip every day."""

    def __init__(self, site, name, size, rate):
        self.site, self.name, self.rate = site, name, rate
        self.keys = sorted(site.new_keys(size))
        self.indexed = {key for key in self.keys if site.chance.random() < rate}
        self.waiting = [set() for _ in range(DAYS_TO_INDEX)]
        self.truth = {}

    def live(self, turnover, flips):
        chance, size = self.site.chance, len(self.keys)
        new = self.site.new_keys(round(size * turnover))
        for _ in new:
            gone = self.keys.pop(chance.randrange(len(self.keys)))
            for some in (self.indexed, *self.waiting):
                some.discard(gone)
        for key in new:
            insort(self.keys, key)
        due = self.waiting.pop(0)
        self.waiting.append(set(new))
        redrawn = min(flips / 7 / (self.rate * (1 - self.rate)), 1)
        waiting = set().union(*self.waiting)
        for key in (*due, *chance.choices(self.keys, k=round(size * redrawn))):
            if key not in waiting:
                (self.indexed.add if chance.random() < self.rate else self.indexed.discard)(key)

    def drop(self, points):
        lost = round(points * len(self.keys))
        self.rate *= 1 - lost / len(self.indexed)
        self.indexed -= set(self.site.chance.sample(sorted(self.indexed), lost))

    def front(self, start, length):
        place = bisect_left(self.keys, start)
        front = self.keys[place : place + length]
        return front + self.keys[: min(length - len(front), place)]


class Site:
    def __init__(self, seed, sizes, rates=(0.45, 0.9), turnover=0.0, flips=WEEKLY_FLIPS):
        self.host, self.chance = f"{seed}.example", random.Random(seed)
        self.turnover, self.flips, self.now = turnover, flips, START
        self.urls, self._unused = {}, []
        self.sections = {
            f"s{n}": Section(self, f"s{n}", size, self.chance.uniform(*rates))
            for n, size in enumerate(sizes)
        }
        self.history = {name: [] for name in self.sections}
        self.store = Store(Path("no-such-file"), create=False)  # which is kept in memory
        self.live(DAYS_TO_INDEX if turnover else 0)

    def new_keys(self, count):
        if len(self._unused) < count:
            numbers = pl.int_range(len(self.urls), len(self.urls) + count + 20_000, eager=True)
            urls = f"https://{self.host}/" + numbers.cast(pl.String)
            self._unused = keys(urls).to_list()
            self.urls.update(zip(self._unused, urls.to_list(), strict=True))
        return [self._unused.pop() for _ in range(count)]

    def live(self, days=1):
        for _ in range(days):
            self.now += DAY
            for section in self.sections.values():
                section.live(self.turnover, self.flips)

    def inspect(self, budget=2_000, fails=lambda indexed: False):
        arc, store = sampler.next_arc(self.history), self.store
        sizes = {name: len(section.keys) for name, section in self.sections.items()}
        shares = sampler.allocate(sizes, sizes, budget, arc)
        fronts = {
            name: section.front(
                sampler.arc_start(arc),
                sampler.front_length(self.history[name], self.now, 2 * shares[name] + 2, None),
            )
            for name, section in self.sections.items()
        }
        picks = sampler.plan(sizes, fronts, self.history, self.now, budget)
        ids = store.add_draws("e", self.host, self.now, arc, {n: (sizes[n], 0) for n in sizes})
        answers = []
        for name, key, start in picks:
            indexed = key in self.sections[name].indexed
            value = None if fails(indexed) else indexed
            answers.append(
                Observation(self.urls[key], "sample", value, self.now, draw=ids[name], start=start)
            )
        store.add_observations("e", answers)
        for draw in store.draws("e", [self.host], [self.now]):
            self.history[draw.section].append(draw)
            sample.check_alarm(self.history[draw.section], len(sizes))
        for section in self.sections.values():
            section.truth[self.now] = len(section.indexed) / len(section.keys)

    def estimates(self):
        """Return each section's estimate, and its true mean over the dates that it states."""
        found = {}
        for name, section in self.sections.items():
            pool = Pool.of(latest(self.history[name]))
            drawn = pool.yes | pool.no | pool.unknown
            leavers = len(drawn.difference(section.keys)) if self.turnover else 0
            first, last = pool.draws[0].at, pool.draws[-1].at
            truth = mean(share for at, share in section.truth.items() if first <= at <= last)
            found[name] = (sample.share(pool, leavers).supported(), truth)
        return found

    def verdicts(self):
        """Return the verdict of each section and of the total, over the default period."""
        found = {}
        for name, draws in self.history.items():
            pools = sample.period(draws, self.now - change.PERIOD_DAYS * DAY)
            if pools and (moved := sample.period_difference(draws, *pools)):
                found[name] = moved
        if found:
            found["total"] = change.add_up(list(found.values()), len(self.sections))
        return {name: moved.verdict(len(self.sections)) for name, moved in found.items()}


def check_estimates(site, outcome):
    for name, (e, truth) in site.estimates().items():
        outcome["held"].append(e.low - 1e-9 <= truth <= e.high + 1e-9)
        outcome["error"].append(e.share - truth)
        # A fixed panel has a week's calls, shared equally, and the same formula.
        size, asked = len(site.sections[name].keys), 14_000 / len(site.sections)
        panel = estimate(Tally(size, asked * e.share, asked * (1 - e.share)))
        outcome["width"].append((e.high - e.low) / (panel.high - panel.low))


def section_sizes(sections):
    return [10_000 if sections == 5 else 4_000] * sections


def living(seed, sections, turnover, outcome, looks=90, after=21):
    """Look at an unchanged site every day. Then every section falls by 15 points."""
    site = Site(f"living-{seed}", section_sizes(sections), turnover=turnover)
    false_alarm = False
    for day in range(looks):
        site.live()
        site.inspect()
        false_alarm |= any(each in ("rise", "fall") for each in site.verdicts().values())
        if day % 7 == 6:
            check_estimates(site, outcome)
    outcome["false alarm"].append(false_alarm)
    for section in site.sections.values():
        section.drop(DROP)
    for day in range(1, after + 1):
        site.live()
        site.inspect()
        if day in (1, 3, after):
            verdicts = site.verdicts()
            outcome[f"day {day}"] += [verdicts[name] == "fall" for name in site.sections]


def weekly(seed, outcome):
    """Five sections with 1% daily turnover, inspected every 3 to 11 days for three months."""
    site = Site(f"weekly-{seed}", [10_000] * 5, turnover=0.01)
    false_alarm = False
    for _ in range(13):
        site.live(site.chance.randint(3, 11))
        site.inspect()
        false_alarm |= any(each in ("rise", "fall") for each in site.verdicts().values())
        for e, truth in site.estimates().values():
            outcome["held"].append(e.low <= truth <= e.high)
            outcome["error"].append(e.share - truth)
    outcome["false alarm"].append(false_alarm)


def one_week(site):
    for _ in range(7):
        site.live()
        site.inspect()
    return site.estimates()


def intervals(seed, sections, turnover, outcome):
    """One interval for each section of a new site. Those of later weeks would repeat its URLs."""
    site = Site(f"intervals-{seed}", section_sizes(sections), turnover=turnover)
    one_week(site)
    check_estimates(site, outcome)


def zipf(seed, outcome):
    """The total of 400 sections with 200,000 URLs, after a week."""
    sizes = [round(30_400 / rank) for rank in range(1, 401)]
    found = one_week(Site(f"zipf-{seed}", sizes, rates=(0.3, 0.95))).values()
    total = total_of([e for e, _ in found], sum(sizes))
    truth = sum(e.size * truth for e, truth in found) / sum(sizes)
    outcome["margin"].append(max(total.share - total.low, total.high - total.share))
    outcome["held"].append(total.low <= truth <= total.high)
    outcome["error"].append(total.share - truth)


def equal(seed, outcome):
    """400 sections of 250 URLs that all have the same chance of 80%, reported daily for a week."""
    site = Site(f"equal-{seed}", [250] * 400, rates=(0.8, 0.8))
    for _ in range(7):
        site.live()
        site.inspect()
        sections = [
            SectionCoverage(
                *(name, 250, e.share, e.low, e.high),
                sample=Pool.of(latest(site.history[name])).drawn,
                method="sample",
                missing=round(250 * (1 - e.share)),
            )
            for name, (e, _) in site.estimates().items()
        ]
        outcome["named"].append(most_to_gain(sections) is not None)


def simulate(scenario, seeds, *arguments, **options):
    outcome = defaultdict(list)
    for seed in seeds:
        scenario(seed, *arguments, outcome, **options)
    return outcome


def main(name, sites, *places):
    """`places` choose rows of a table, counting from 0."""
    has_rows = name in ("intervals", "living")
    rows = [(n, turnover) for n in (5, 20) for turnover in (0, 0.002, 0.01)] if has_rows else [()]
    for place in map(int, places or range(len(rows))):
        row = rows[place]
        outcome = simulate(globals()[name], [f"{seed}-{place}" for seed in range(int(sites))], *row)
        figures = (f"{key}: {mean(each):.4f} of {len(each)}" for key, each in outcome.items())
        print(name, *row, *figures, sep=" | ", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
