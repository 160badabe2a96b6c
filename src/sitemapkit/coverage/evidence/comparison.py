"""Change across kinds of evidence, such as from last week's export to today's sample."""

import datetime
from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import hypot

from sitemapkit.coverage.evidence import totals
from sitemapkit.coverage.evidence.base import Context, Evidence, difference_from, point_at
from sitemapkit.coverage.results import Point
from sitemapkit.coverage.stats.draws import FRESH_DAYS


def with_earlier_kind(
    context: Context, best: Evidence, others: Iterable[Evidence], sections: int
) -> Evidence:
    """Compare with another kind's figure, if the evidence's own history starts within the period.

    The own change stands if it is real, or if the other is not.
    """
    start, own_start = context.period_start(best.date), best.since or best.first_date
    now = _point(best)
    if not now or own_start <= start or (best.difference and _is_real(best, sections)):
        return best
    oldest = start - datetime.timedelta(FRESH_DAYS)
    earlier = {p.date: p for p in _points(context, best, others) if oldest <= p.date < own_start}
    if not earlier:
        return best
    then = point_at([earlier[day] for day in sorted(earlier)], start)
    moved = difference_from(then, best.estimate)
    assert moved
    # Two counts have no sampling error, but pages come and go by chance.
    moved = replace(moved, error=hypot(moved.error, totals.difference(then, now).error))
    compared = replace(best, difference=moved, since=then.date)
    return compared if _is_real(compared, sections) or not best.difference else best


def _points(context: Context, best: Evidence, others: Iterable[Evidence]) -> Iterator[Point]:
    for method in ("sample", "table"):
        yield from context.trend(best.name, method) if method != best.method else ()
    for each in others:
        if each.method != best.method and (point := _point(each)):
            yield from (*each.trend, point)


def _point(evidence: Evidence) -> Point | None:
    """Return the figure of a dated share. An import's day may be long after that of its table."""
    e = evidence.estimate
    if e.share is None or not evidence.dated:
        return None
    urls = evidence.counted_urls or round(e.size)
    return Point(evidence.date, urls, e.share, e.low, e.high, round(urls * e.share))


def _is_real(evidence: Evidence, sections: int) -> bool:
    return bool(evidence.difference and evidence.difference.verdict(sections) in ("rise", "fall"))
