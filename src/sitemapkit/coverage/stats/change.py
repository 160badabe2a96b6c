"""Whether a section changed, judged on URLs that were asked about twice."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import erfc, exp, lgamma, log, nextafter, sqrt

from sitemapkit.coverage.clock import DAY
from sitemapkit.coverage.stats.sampler import Records, Sample, Stratum, sample, samples

FALSE_ALARMS = 0.05
BEYOND_DOUBT = 0.001
RUN_SECONDS = DAY / 2
_EXACT_UP_TO = 10_000


@dataclass(frozen=True)
class Pairs:
    """URLs with two answers, from a stratum of `size`."""

    size: int
    count: int
    gained: int
    lost: int


def current(strata: Iterable[Stratum], records: Records, now: float) -> dict[str, list[Sample]]:
    """Return each group's samples, without the answers from before a change."""
    found = samples(strata, records, now)
    return {name: _since_change(each, records) or each for name, each in found.items()}


def _since_change(found: Sequence[Sample], records: Records) -> list[Sample] | None:
    """Return the last run's stretch of the order, if its answers prove the older ones wrong.

    Any stretch is a random sample, just as the front is.
    """
    answers = [records[key] for each in found for key in each.answered]
    newest = max((record.at for record in answers), default=0)
    again = [r.at for r in answers if r.before is not None and r.at > newest - RUN_SECONDS]
    if not again:
        return None
    oldest, stretches = nextafter(min(again), 0), []
    for each in found:
        front = each.stratum.front
        recent = (key for key in each.answered if records[key].at > oldest)
        first = next((key for key in recent if records[key].before is not None), None)
        start = 0 if first is None else front.index(first)
        stretches.append(sample(replace(each.stratum, front=front[start:]), records, oldest))
    return stretches if p_value(paired(stretches, records)) < BEYOND_DOUBT else None


def paired(found: Iterable[Sample], records: Records) -> list[Pairs]:
    """Compare each sampled URL's answer with the one before. A new reason is no change."""
    pairs = []
    for each in found:
        twice = [records[key] for key in each.answered if records[key].before is not None]
        moves = [bool(record.indexed) - bool(record.before) for record in twice]
        if moves:
            pairs.append(Pairs(each.tally.size, len(moves), moves.count(1), moves.count(-1)))
    return pairs


def shift(pairs: Sequence[Pairs]) -> float:
    """Return by how much the share moved."""
    moved = sum(each.size * (each.gained - each.lost) / each.count for each in pairs)
    return moved / sum(each.size for each in pairs)


def p_value(pairs: Sequence[Pairs]) -> float:
    """Run McNemar's test, exact and then weighted by stratum, and return the weaker result."""
    gained, lost = sum(each.gained for each in pairs), sum(each.lost for each in pairs)
    moved = gained + lost
    if not moved:
        return 1
    spread = sqrt(sum((each.size / each.count) ** 2 * (each.gained + each.lost) for each in pairs))
    weighted = erfc(abs(shift(pairs)) * sum(each.size for each in pairs) / spread / sqrt(2))
    if moved > _EXACT_UP_TO:
        return weighted
    scale = lgamma(moved + 1) - moved * log(2)
    fewer = range(min(gained, lost) + 1)
    exact = 2 * sum(exp(scale - lgamma(n + 1) - lgamma(moved - n + 1)) for n in fewer)
    return min(max(exact, weighted), 1)


def real_changes(pairs: Mapping[str, Sequence[Pairs]]) -> set[str]:
    """Return the sections that changed, with Holm's correction for their number."""
    ranked = sorted((p_value(each), name) for name, each in pairs.items() if each)
    real = set()
    for place, (chance, name) in enumerate(ranked):
        if chance > FALSE_ALARMS / (len(ranked) - place):
            break
        real.add(name)
    return real
