"""Which URLs form the sample, and which to inspect next.

Each stratum is ordered by key, which is as good as a shuffle and never changes. Its sample is a
run from the front of that order. The work here grows with the quota, not with the site.
"""

import heapq
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from math import sqrt

from sitemapkit.coverage.clock import DAY
from sitemapkit.coverage.stats.estimator import Estimate, Tally, Z, combine, estimate

FRESH_DAYS = 30
REFRESH_DAYS = 7
FAILURES_BEFORE_REST = 2
PILOT_SHARE = 0.25
LOOK_AHEAD = 100  # unasked URLs that a report reads past, in search of the end of a sample


@dataclass(frozen=True, slots=True)
class Record:
    """One URL's latest answer, the answer before it, and the calls that have failed since."""

    indexed: bool | None = None
    reason: str = ""
    at: float = 0
    before: bool | None = None
    before_at: float = 0
    failures: int = 0
    failed_at: float = 0

    def after(self, at: float, indexed: bool | None, reason: str = "") -> "Record":
        """Add the outcome of a call; None is a failure."""
        if indexed is None:
            return replace(self, failures=self.failures + 1, failed_at=at)
        return Record(indexed, reason, at, self.indexed, self.at)


Records = Mapping[int, Record]
UNASKED = Record()


@dataclass
class Stratum:
    """A section's URLs with or without impressions. `group` is what it is reported under."""

    section: str
    group: str
    seen: bool
    size: int = 0
    front: list[int] = field(default_factory=list)
    """The first keys of its order."""


@dataclass(frozen=True)
class Sample:
    """A stratum's sample: its counts, and the keys that have a fresh answer."""

    stratum: Stratum
    tally: Tally
    answered: list[int]


def sample(stratum: Stratum, records: Records, oldest: float) -> Sample:
    """Return the run from the front that promises the narrowest interval.

    A URL in it with no answer after `oldest`, such as a new one, counts as unknown. What the
    answers say plays no part in where the run ends.
    """
    length, narrowest, gaps = 0, float("inf"), 0
    for drawn, key in enumerate(stratum.front, 1):
        record = records.get(key, UNASKED)
        gaps += record.at <= oldest and record.failed_at <= oldest
        width = gaps / drawn + Z * sqrt(1 / drawn - 1 / stratum.size)
        if width <= narrowest and gaps < drawn:
            length, narrowest = drawn, width
        elif gaps > narrowest * len(stratum.front):  # no longer run can make up for them
            break
    answered = [key for key in stratum.front[:length] if records.get(key, UNASKED).at > oldest]
    yes = sum(bool(records[key].indexed) for key in answered)
    tally = Tally(stratum.size, yes, len(answered) - yes, length - len(answered))
    return Sample(stratum, tally, answered)


def samples(strata: Iterable[Stratum], records: Records, now: float) -> dict[str, list[Sample]]:
    """Return each group's samples."""
    found = defaultdict(list)
    for stratum in strata:
        found[stratum.group].append(sample(stratum, records, now - FRESH_DAYS * DAY))
    return dict(found)


def estimated(found: Iterable[Sample]) -> Estimate:
    """Estimate a group from its samples."""
    return combine(estimate(each.tally) for each in found)


def waves(
    strata: Sequence[Stratum],
    records: Records,
    now: float,
    budget: int,
    refresh_days: float = REFRESH_DAYS,
    skip: Container[int] = (),
) -> Iterator[list[int]]:
    """Yield the keys to inspect, the most useful first. Record each wave before the next.

    Where there are two strata, a first small wave shows which of them needs the calls.
    """
    pilot = round(budget * PILOT_SHARE) if any(each.seen for each in strata) else 0
    planned: set[int] = set()

    def due(key: int) -> bool:
        record, oldest = records.get(key, UNASKED), now - refresh_days * DAY
        resting = record.failures >= FAILURES_BEFORE_REST and record.failed_at > oldest
        return record.at <= oldest and not (resting or key in planned or key in skip)

    def queue(stratum: Stratum, part: float) -> Iterator[tuple[float, int]]:
        # Sections advance in step, and newcomers near the front come before all else.
        return (((place + 0.5) / part, key) for place, key in enumerate(stratum.front) if due(key))

    for count in (pilot, budget - pilot):
        if count:
            queues = [queue(*each) for each in _parts(strata, records, now)]
            wave = [key for _, key in islice(heapq.merge(*queues), count)]
            planned.update(wave)
            yield wave


def _parts(
    strata: Sequence[Stratum], records: Records, now: float
) -> Iterator[tuple[Stratum, float]]:
    """Split each section's calls by Neyman's rule: by size times standard deviation."""
    split = {each.group for each in strata if each.seen}
    yield from ((each, 1) for each in strata if each.group not in split)
    for found in samples((each for each in strata if each.group in split), records, now).values():
        weights = []
        for tally in (each.tally for each in found):
            share = (tally.yes + 2) / (tally.yes + tally.no + 4)  # a few answers prove little
            weights.append(tally.size * sqrt(share * (1 - share)))
        for each, weight in zip(found, weights, strict=True):
            yield each.stratum, weight / sum(weights)
