"""The URLs that `inspect` drew at random: an estimate with an interval."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import polars as pl

from sitemapkit.coverage.clock import DAY, day_of
from sitemapkit.coverage.evidence.base import (
    KNOWN,
    Context,
    Evidence,
    Source,
    difference_from,
    end_of,
    point_at,
)
from sitemapkit.coverage.population import Counts
from sitemapkit.coverage.results import Remark
from sitemapkit.coverage.stats import sample
from sitemapkit.coverage.stats.draws import ARCS, FRESH_DAYS, Draw, Pool, has_jumped, latest
from sitemapkit.coverage.stats.estimator import Estimate

# A run with fewer of its URLs in today's tree was made for another tree on the same host.
_LEAST_LISTED = 0.1
# A pool with more of its URLs in other sections today was drawn under other section rules.
_MOST_MOVED = 0.05
_RUNS_LOADED = 2 * ARCS + max(sample.ALARM_WINDOWS)


class Sample(Source):
    """Loads only the runs near the two ends of the period, and those that raised an alarm."""

    def __init__(self, context: Context, days: float = ARCS) -> None:
        """`days` is how far back from each end every run is needed."""
        super().__init__(context)
        self._draws = context.store.draws(context.engine, context.survey.hosts, self._runs(days))
        self.wanted = pl.Series("key", list({*_keys(self._draws)}), pl.UInt64)

    def history(self, counts: Counts) -> dict[str, list[Draw]]:
        """Return each section's draws, the oldest first."""
        listed = set(counts.groups.filter(pl.col("key").is_in(self.wanted.implode()))["key"])
        runs, history = defaultdict(list), defaultdict(list)
        for draw in self._draws:
            runs[draw.at].append(draw)
        for draws in runs.values():
            drawn = set(_keys(draws))
            if len(drawn & listed) >= _LEAST_LISTED * len(drawn):
                for draw in draws:
                    history[draw.section].append(draw)
        return dict(history)

    def evidence(self, counts: Counts) -> Iterator[Evidence]:
        history = self.history(counts)
        oldest = self.context.now - FRESH_DAYS * DAY
        pools = {
            name: Pool.of([draw for draw in latest(draws) if draw.at >= oldest])
            for name, draws in history.items()
        }
        expired = Remark("inspections-expired", {"days": FRESH_DAYS})
        self.remarks = {name: expired for name, pool in pools.items() if not pool.drawn}
        pools = {name: pool for name, pool in pools.items() if pool.yes or pool.no}
        if not pools:
            return
        reasons = self._reasons(min(pool.draws[0].at for pool in pools.values()))
        placed = counts.groups.filter(pl.col("key").is_in(self.wanted.implode()))
        listed = set(placed["key"])
        pool_of: dict[int, set[str]] = defaultdict(set)
        for name, pool in pools.items():
            for key in _keys(pool.draws):
                pool_of[key].add(name)

        for (name,), rows in placed.partition_by("group", as_dict=True).items():
            members = set(rows["key"])
            holders = _current(pools, {each for key in members for each in pool_of.get(key, ())})
            size = counts.sizes[name]
            if holders == [name] and not _has_moved(pools[name], members, listed):
                yield self._section(name, size, history[name], pools[name], members, reasons)
            elif holders:
                cells = [(history[each], pools[each].only(listed)) for each in holders]
                yield from self._regrouped(name, size, cells, members, listed, reasons)

    def _section(
        self,
        name: str,
        size: int,
        draws: Sequence[Draw],
        pool: Pool,
        members: set[int],
        reasons: dict[int, str],
    ) -> Evidence:
        listed = pool.only(members)
        remarks = []
        if len(listed.yes) + len(listed.no) == size:
            pool, found = listed, Estimate.counted(size, len(listed.yes), len(listed.no))
        else:
            found = sample.share(pool, leavers=pool.drawn - listed.drawn).with_size(size)
            if has_jumped(draws[-1].urls, size):
                found = found.with_size(draws[-1].urls).resized(size)
                remarks.append(Remark("list-changed", {"then": draws[-1].urls, "now": size}))
        # Where many URLs got no answer, the others' reasons do not speak for them.
        is_supported = found.supported().share is not None
        weight = size / (pool.drawn - len(pool.unknown) if is_supported else pool.drawn)
        evidence = _described(name, found, [(pool, weight)], reasons, remarks)
        evidence = replace(evidence, trend=self.context.trend(name, "sample"))

        start = self.context.period_start(evidence.date)
        pools = sample.period(draws, end_of(start))
        moved = sample.period_difference(draws, *pools) if pools else None
        if pools and moved:
            since = _since([pools[0]], end_of(start))
            evidence = replace(evidence, difference=moved, since=day_of(since))
        # A store of format 1 has figures from before the first draw.
        older = [point for point in evidence.trend if point.date < day_of(draws[0].at)]
        if older and draws[0].at > end_of(start) and not (moved and moved.alarm):
            then = point_at(older, start)
            evidence = replace(evidence, difference=difference_from(then, found), since=then.date)
        return evidence

    def _regrouped(
        self,
        name: str,
        size: int,
        cells: Sequence[tuple[Sequence[Draw], Pool]],
        members: set[int],
        listed: set[int],
        reasons: dict[int, str],
    ) -> Iterator[Evidence]:
        """Judge a language, or a section that was defined after its URLs were drawn."""
        weighted = [(pool.only(members), pool.urls / pool.drawn) for _, pool in cells]
        answered = [len(pool.yes) + len(pool.no) for pool, _ in weighted]
        if not any(answered):
            return
        found = sample.regrouped_share(size, weighted)
        if sum(answered) == size:
            yes = sum(len(pool.yes) for pool, _ in weighted)
            found = Estimate.counted(size, yes, size - yes)
        scale = size / sum(n * weight for n, (_, weight) in zip(answered, weighted, strict=True))
        evidence = _described(name, found, [(p, w * scale) for p, w in weighted], reasons, [])

        start = end_of(self.context.period_start(evidence.date))
        compared, alarm = [], 0
        for draws, _ in cells:
            then, now = (p.only(listed) for p in sample.period(draws, start) or [Pool([])] * 2)
            if then.drawn and now.drawn:
                compared.append((then, now))
                alarm = alarm or sample.alarm_between(draws, then)
        if len(compared) == len(cells) and (
            moved := sample.regrouped_difference(compared, members)
        ):
            since = day_of(_since([then for then, _ in compared], start))
            evidence = replace(evidence, difference=replace(moved, alarm=alarm), since=since)
        yield evidence

    def _runs(self, days: float) -> list[float]:
        runs = self.context.store.runs(self.context.engine, self.context.survey.hosts)
        times = [at for at in runs if at <= self.context.now + DAY]
        if not times:
            return []
        start = end_of(self.context.period_start(day_of(times[-1])))

        def last_of(some: list[float]) -> list[float]:
            return some[-_RUNS_LOADED:] + [at for at in some if at > some[-1] - days * DAY]

        before = [at for at in times if at <= start]
        first_week = [at for at in times if at < times[0] + ARCS * DAY]
        alarms = [at for at in times if at > start and runs[at]]
        return sorted({*last_of(times), *(last_of(before) or first_week), *alarms})

    def _reasons(self, since: float) -> dict[int, str]:
        context = self.context
        rows = context.store.observations(context.engine, context.survey.hosts, ["sample"], since)
        return dict(rows.filter(~pl.col("value")).select("key", "reason").rows())


def _described(
    name: str,
    found: Estimate,
    weighted: Sequence[tuple[Pool, float]],
    reasons: dict[int, str],
    remarks: list[Remark],
) -> Evidence:
    rows = [
        (key, key in pool.yes, "" if key in pool.yes else reasons.get(key, ""), weight)
        for pool, weight in weighted
        for key in sorted(pool.yes | pool.no)
    ]
    times = [draw.at for pool, _ in weighted for draw in pool.draws]
    unknown = sum(len(pool.unknown) for pool, _ in weighted)
    if unknown:
        remarks = [*remarks, Remark("no-answer", {"urls": unknown})]
    return Evidence(
        name,
        "sample",
        found.supported(),
        day_of(min(times)),
        day_of(max(times)),
        sample=len(rows),
        unknown=unknown,
        exact=found.low == found.high and len(rows) == found.size,
        rows=pl.DataFrame(rows, KNOWN, orient="row"),
        remarks=remarks,
    )


def _keys(draws: Iterable[Draw]) -> Iterator[int]:
    return (key for draw in draws for keys in (draw.yes, draw.no, draw.unknown) for key in keys)


def _current(pools: dict[str, Pool], names: set[str]) -> list[str]:
    """Leave out the pools that ended before another began: their sections were replaced."""
    start = max((pools[name].draws[0].at for name in names), default=0)
    return sorted(name for name in names if pools[name].draws[-1].at >= start)


def _has_moved(pool: Pool, members: set[int], listed: set[int]) -> bool:
    still_listed = listed.intersection(_keys(pool.draws))
    return len(still_listed - members) > _MOST_MOVED * len(still_listed)


def _since(pools: Sequence[Pool], start: float) -> float:
    """Return the time of the last draw up to `start` or, if all are later, of the first."""
    times = [draw.at for pool in pools for draw in pool.draws]
    return max((at for at in times if at <= start), default=min(times))
