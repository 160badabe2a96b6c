"""From a section's draws to its share, its change over a period and its daily alarm."""

from collections.abc import Sequence
from dataclasses import replace
from math import pow, sqrt

from sitemapkit.coverage.clock import DAY
from sitemapkit.coverage.stats import change
from sitemapkit.coverage.stats.change import Difference, Moves
from sitemapkit.coverage.stats.draws import Draw, Pool, Spans, earliest, latest
from sitemapkit.coverage.stats.estimator import Estimate, Tally, combine, estimate

ALARM_WINDOWS = (1, 2, 3)  # how many of the last draws are tested against the earlier ones
SMALLEST_STRATUM = 10
# The part of a section's statuses that is taken to be decided anew each day.
DAILY_RENEWAL = 0.03


def share(pool: Pool, leavers: int = 0) -> Estimate:
    """Estimate the mean share over the pool's dates. `leavers` of its URLs are no longer listed.

    URLs with and without impressions are weighed apart, if the pool has enough of both.
    """
    size = (pool.urls + leavers) / _persistence(pool)
    whole = Tally(size, len(pool.yes), len(pool.no), len(pool.unknown))
    found = estimate(whole)
    seen = {
        key
        for draw in pool.draws
        if draw.seen
        for key in draw.seen.intersection([*draw.yes, *draw.no, *draw.unknown])
    }
    part = sum(draw.seen_urls / draw.urls * draw.drawn for draw in pool.draws) / pool.drawn
    shown = Tally(size * part, *(len(seen & keys) for keys in (pool.yes, pool.no, pool.unknown)))
    others = Tally(
        size - shown.size, whole.yes - shown.yes, whole.no - shown.no, whole.unknown - shown.unknown
    )
    if min(shown.yes + shown.no, others.yes + others.no) >= SMALLEST_STRATUM:
        found = combine([estimate(shown), estimate(others)])
    return replace(found, size=pool.urls)


def regrouped_share(size: int, weighted: Sequence[tuple[Pool, float]]) -> Estimate:
    """Estimate a group from its parts of several pools, each with the weight of its URLs."""
    yes = no = unknown = squares = 0.0
    for pool, weight in weighted:
        counts = (len(pool.yes), len(pool.no), len(pool.unknown))
        yes += weight * counts[0]
        no += weight * counts[1]
        unknown += weight * counts[2]
        squares += weight**2 * sum(counts)
    scale = (yes + no + unknown) / squares  # to Kish's effective sample size
    return estimate(Tally(size, yes * scale, no * scale, unknown * scale))


def period(draws: Sequence[Draw], since: float) -> tuple[Pool, Pool] | None:
    """Return the pools at `since` and now. A history that starts later gives its first week."""
    now = latest(draws)
    then = latest([draw for draw in draws if draw.at <= since])
    if not then:
        first = earliest(draws)
        then = [draw for draw in first if draw.at < now[0].at]
        if not then:  # nothing is older than the pool, so its first half stands for the start
            then = first[: max(min(len(first), len(draws) // 2), 1)]
    now = [draw for draw in now if draw.at > then[-1].at]
    return (Pool.of(then), Pool.of(now)) if now else None


def difference(then: Pool, now: Pool) -> Difference | None:
    """Compare two pools of a section: on the spans that both cover, unless all are more precise."""
    whole = _compared(then, now, then, now)
    unknown = max(len(pool.unknown) / max(pool.drawn, 1) for pool in (then, now))
    found = [whole and whole.with_unknown(unknown), _paired(then, now)[0]]
    return min(filter(None, found), key=lambda each: each.error, default=None)


def period_difference(draws: Sequence[Draw], then: Pool, now: Pool) -> Difference | None:
    """Compare the two pools of a period, and note any alarm between them."""
    found = difference(then, now)
    return found and replace(found, alarm=alarm_between(draws, then))


def regrouped_difference(
    cells: Sequence[tuple[Pool, Pool]], members: set[int]
) -> Difference | None:
    """Compare a group that is no section of the draws, on its members in each pair of pools."""
    moves, urls_before, urls_after = [], 0.0, 0.0
    for then, now in cells:
        sets = [keys & members for keys in (then.yes, then.no, now.yes, now.no)]
        before, after = then.urls / then.drawn, now.urls / now.drawn
        moves.append(Moves.between(*sets)._replace(weight_before=before, weight_after=after))
        urls_before += before * (len(sets[0]) + len(sets[1]))
        urls_after += after * (len(sets[2]) + len(sets[3]))
    return change.compare(moves, urls_before, urls_after)


def alarm_between(draws: Sequence[Draw], then: Pool) -> int:
    """Return the direction of the last alarm since a pool, or 0."""
    alarms = [draw.alarm for draw in draws if draw.alarm and draw.at > then.draws[-1].at]
    return alarms[-1] if alarms else 0


def check_alarm(draws: Sequence[Draw], sections: int) -> Draw | None:
    """Test whether the last few draws contradict those before. If so, mark and return the first.

    The alarm is not raised again for the same change: a window stops at the last restart.
    """
    threshold = change.threshold(sections * len(ALARM_WINDOWS))
    windows, alarm = [], None
    for count in ALARM_WINDOWS:
        earlier, window = draws[:-count], draws[-count:]
        if not earlier or window[0].restart:
            break
        then, now = Pool.of(latest(earlier)), Pool.of(window)
        if found := difference(then, now):
            windows.append((window[0], found.shift * sqrt(now.drawn)))
            is_near = found.exceeds(threshold / 2)
            if found.exceeds(threshold) or (is_near and _unusual(earlier, now) > threshold):
                alarm = alarm or found
    if alarm is None:
        return None
    # The change most likely began with the window that has the largest shift for its size.
    first, _ = max(windows, key=lambda each: each[1] * alarm.shift)
    first.restart = True
    first.alarm = 0 if alarm.is_due_to_size() else 1 if alarm.shift > 0 else -1
    return first


def _persistence(pool: Pool) -> float:
    """Return the mean correlation of a URL's status between any two of the pool's runs.

    An answer settles its URL only for its own day. So the correction for finite size must be that
    of a section that is larger by this factor.
    """
    weighted = [(draw.at / DAY, draw.drawn / pool.drawn) for draw in pool.draws]
    kept = 1 - DAILY_RENEWAL
    return sum(a * b * pow(kept, abs(one - other)) for one, a in weighted for other, b in weighted)


def _unusual(earlier: Sequence[Draw], now: Pool) -> float:
    """Return a paired shift in standard errors of the section's usual moves from week to week.

    The plain test counts the change's own moves as noise. This one takes the noise from the week
    before, or from today's opposite moves if those are more. It adds a third of the change, as
    Bernstein's inequality does for small counts.
    """
    last_week = latest(earlier)
    then = Pool.of(last_week)
    week_before = Pool.of(latest(earlier[: -len(last_week)]))
    (found, count), (usual, usual_count) = _paired(then, now), _paired(week_before, then, least=0)
    if not found or not usual or usual_count < count:
        return 0
    own_moves = abs(found.shift) / count
    noise = max(usual.error**2 * usual_count / count, found.error**2 - own_moves)
    return abs(found.shift) / sqrt(noise + own_moves / 3)


def _paired(then: Pool, now: Pool, least: float = 0.5) -> tuple[Difference | None, int]:
    """Compare two pools on the spans that both cover, and count the URLs there.

    A small overlap may look precise only by chance, so it must be `least` of the smaller pool.
    """
    a, b = then.within(Spans.of(now.draws)), now.within(Spans.of(then.draws))
    if unknown := a.unknown | b.unknown:  # calls may fail more for one status than the other
        a, b = (pool.only((pool.yes | pool.no) - unknown) for pool in (a, b))
    count = min(a.drawn, b.drawn)
    is_enough = count >= least * min(then.drawn, now.drawn)
    return _compared(a, b, then, now) if is_enough else None, count


def _compared(a: Pool, b: Pool, then: Pool, now: Pool) -> Difference | None:
    return change.compare([Moves.between(a.yes, a.no, b.yes, b.no)], then.urls, now.urls)
