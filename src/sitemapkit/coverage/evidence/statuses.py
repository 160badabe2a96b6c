"""Tables with a status for each URL. A nearly full one gives a share, and any other only bounds."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from sitemapkit.coverage.clock import DAY, day_of
from sitemapkit.coverage.evidence.base import Context, Evidence, Source, TableRows
from sitemapkit.coverage.evidence.mismatch import mismatch_notes
from sitemapkit.coverage.evidence.status_tables import StatusTables, period_start
from sitemapkit.coverage.population import Counts
from sitemapkit.coverage.results import Point, Remark
from sitemapkit.coverage.spilled import Span, SpilledRows
from sitemapkit.coverage.stats import change
from sitemapkit.coverage.stats.draws import FRESH_DAYS
from sitemapkit.coverage.stats.estimator import Estimate

# A change needs statuses, not chosen by their outcome, for this part of the section at each date.
LEAST_NOW, LEAST_BEFORE = 0.8, 0.5
_ROWS = pl.Schema(
    {"key": pl.UInt64(), "indexed": pl.Boolean(), "reason": pl.Categorical(), "at": pl.Float64()}
    | {"dated": pl.Boolean(), "by_outcome": pl.Boolean()}
)
_FRESH = FRESH_DAYS * DAY
_KEY, _AT, _INDEXED, _URLS = map(pl.col, ("key", "at", "indexed", "urls"))
_IS_WHOLE = ~pl.col("by_outcome")
_IS_FIRST, _IS_LAST = _KEY.ne_missing(_KEY.shift()), _KEY.ne_missing(_KEY.shift(-1))  # if sorted


class Statuses(Source):
    """Judges a section on its histories: the number of `urls` that have the same statuses.

    A history has the latest status (`at`, `indexed`), the latest that was not chosen by its outcome
    (`at_now`, `indexed_now`), and the one to compare that with (`at_then`, `indexed_then`).
    """

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._all = context.store.exports("statuses", context.engine)
        self._ours = list(filter(context.survey.may_hold, self._all))
        self._start = period_start(context, self._ours) if self._ours else 0.0
        self._tables = StatusTables(context)

    def evidence(self, counts: Counts) -> Iterator[Evidence]:
        if not self._all:
            return
        survey, counted = self.context.survey, list[pl.DataFrame]()
        listed, latest = SpilledRows(survey.spill), SpilledRows(survey.spill)
        for keys, rows, histories in survey.population.map(self._in_span, self._tables.bytes):
            listed.add(keys)
            latest.add(rows)
            counted = [_counted(pl.concat([*counted, histories]), _URLS.sum())]
        self.notes += mismatch_notes(self.context, (self._ours or self._all)[-1], listed)
        for (name,), histories in (
            counted[0].sort("group").partition_by("group", as_dict=True).items()
        ):
            yield self._section(name, counts.sizes[name], histories, latest)

    def _in_span(
        self, span: Span, listed: pl.DataFrame
    ) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
        """Return the listed keys that a table has, their latest rows, and their histories."""
        rows = _ROWS.to_frame()
        for table in self._tables.each(span):
            rows = self._useful(pl.concat([rows, table[_ROWS.names()]]))
        rows = rows.join(listed, "key", maintain_order="left")
        known = rows.drop_nulls("indexed")
        latest, whole = known.filter(_IS_LAST), known.filter(_IS_WHOLE)
        # Of the earlier statuses, the last one up to the period's start counts, or else the first.
        earlier = whole.filter(~_IS_LAST)
        is_early = self._start >= _AT
        then = earlier.filter(is_early | _IS_FIRST).filter(_IS_LAST)
        histories = latest.select("key", "group", "at", "indexed", "dated", "by_outcome")
        for name, some in (("now", whole.filter(_IS_LAST)), ("then", then)):
            status = some.select("key", pl.col("at", "indexed").name.suffix(f"_{name}"))
            if status.height == histories.height:
                histories = histories.hstack(status.drop("key"))
            else:
                histories = histories.join(status, "key", how="left")
        return (
            rows.select("key").filter(_IS_LAST),
            latest.select("key", "place", "group", "at", "indexed", "reason"),
            _counted(histories.drop("key"), pl.len().cast(pl.Int64)),
        )

    def _useful(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Keep each URL's latest status, and those that its change can be taken from."""
        rows = rows.sort("key", maintain_order=True)
        is_next = _KEY.shift() == _KEY
        if not rows.select(is_next.any()).item():
            return rows
        if rows.select((is_next & (_AT.shift() >= _AT)).any()).item():
            rows = rows.sort("key", "at", _IS_WHOLE, maintain_order=True)
            # Lists of one day that disagree say nothing. If they agree, the later gives the reason.
            same_day = pl.struct("key", "at").rle_id()
            is_agreed = _INDEXED.cast(pl.Int8).fill_null(2)
            is_agreed = is_agreed.min().over(same_day) == is_agreed.max().over(same_day)
            is_later = pl.struct("key", "at", "by_outcome").rle_id().is_last_distinct()
            rows = rows.with_columns(pl.when(is_agreed).then(_INDEXED)).filter(is_later)
        is_early = _IS_WHOLE & (self._start >= _AT)
        is_first = _IS_WHOLE & _KEY.ne_missing(_key_where(_IS_WHOLE).forward_fill().shift())
        return rows.filter(_IS_LAST | is_first | _last_where(_IS_WHOLE) | _last_where(is_early))

    def _section(
        self, name: str, size: int, histories: pl.DataFrame, latest: SpilledRows
    ) -> Evidence:
        rows = histories.filter(_AT.max() - _FRESH <= _AT)
        known, yes = _total(rows), _total(rows.filter("indexed"))
        first, last, dated = rows.select(
            _AT.min().alias("first"), _AT.max(), pl.col("dated").all()
        ).row(0)
        found = Estimate.counted(size, yes, known - yes)
        whole = histories.filter(pl.col("at_now") >= first - _FRESH)
        # Rows that were chosen by their status say nothing of the URLs that have none.
        is_chosen = known < size and histories["by_outcome"].any()
        if is_chosen and Estimate.counted(size, _total(whole), 0).share is None:
            found = replace(found, share=None)
        remarks = []
        if overturned := _overturned(whole):
            # A list of the pages that moved one way does not show those that moved the other.
            low, high = sorted((0, -overturned / size))
            low, high = max(found.low + low, 0), min(found.high + high, 1)
            found = replace(found, least=low, most=high, low=low, high=high)
            remarks.append(Remark("chosen-statuses", {"urls": abs(overturned)}))
        if old := _total(histories) - known:
            remarks.append(Remark("old-statuses", {"urls": old, "days": FRESH_DAYS}))
        if known < size:
            code = "few-statuses" if found.share is None else "no-status"
            remarks.append(Remark(code, {"known": known, "unknown": size - known}))
        evidence = Evidence(
            name,
            "bounds" if found.share is None else "table",
            found,
            day_of(first),
            day_of(last),
            dated=dated,
            sample=known,
            exact=known == size and not overturned,
            trend=self.context.trend(name, "table"),
            table=TableRows(latest, first),
            remarks=remarks,
        )
        return evidence if found.share is None else self._with_change(evidence, size, histories)

    def _with_change(self, evidence: Evidence, size: int, histories: pl.DataFrame) -> Evidence:
        """Compare whole tables. Rows that were chosen by their outcome take no part."""
        at_now, at_then = pl.col("at_now"), pl.col("at_then")
        is_then = at_then.is_not_null()
        if histories.select((at_then <= self._start).any()).item():
            is_early = at_then <= self._start
            is_then = is_early & (at_then >= at_then.filter(is_early).max() - _FRESH)
        both = histories.with_columns(
            pl.when(at_now >= at_now.max() - _FRESH).then("indexed_now"),
            pl.when(is_then).then("indexed_then"),
        )
        then = both.drop_nulls("indexed_then")
        urls_now, urls_then = _total(both.drop_nulls("indexed_now")), _total(then)
        is_in_period = not self.context.since or evidence.date > self.context.since
        if urls_now < LEAST_NOW * size or urls_then < LEAST_BEFORE * size or not is_in_period:
            return evidence

        by_move = both.group_by("indexed_then", "indexed_now").agg(_URLS.sum())
        counted = {(before, after): urls for before, after, urls in by_move.rows()}
        moves = change.Moves(*(counted.get(statuses, 0) for statuses in change.STATUSES))
        since, yes = day_of(_median_time(then)), _total(then.filter("indexed_then"))
        # URLs that left the tree have no section any more, but that day's figures counted them.
        left_in = left_out = 0
        if saved := next((point for point in evidence.trend if point.date == since), None):
            left_in = max(saved.indexed - yes, 0)
            left_out = max(saved.urls - saved.indexed - (urls_then - yes), 0)
        left = change.Moves(leavers_in=left_in, leavers_out=left_out)
        moved = change.compare([moves, left], urls_then + left_in + left_out, urls_now)
        if moved is None:
            return evidence
        trend = list(evidence.trend)
        if not trend or since < trend[0].date:
            share = moved.before
            trend.insert(0, Point(since, urls_then, share, share, share, yes))
        return replace(evidence, difference=moved, since=since, trend=trend)


def _counted(histories: pl.DataFrame, urls: pl.Expr) -> pl.DataFrame:
    return histories.group_by(pl.exclude("urls")).agg(urls=urls)


def _total(histories: pl.DataFrame) -> int:
    return int(histories["urls"].sum())


def _median_time(then: pl.DataFrame) -> float:
    ordered = then.sort("at_then")
    ends, count = ordered["urls"].cum_sum(), _total(then)
    middle = (ends.search_sorted(place, "right") for place in ((count - 1) // 2, count // 2))
    return float(sum(ordered["at_then"][row] for row in middle) / 2)


def _overturned(histories: pl.DataFrame) -> int:
    """Return the net gain of indexed pages that rows chosen by their outcome make over the rest."""
    chosen = histories.filter("by_outcome")
    return _total(chosen.filter("indexed")) - _total(chosen.filter("indexed_now"))


def _key_where(condition: pl.Expr) -> pl.Expr:
    return pl.when(condition).then(_KEY)


def _last_where(condition: pl.Expr) -> pl.Expr:
    """Mark each key's last row among those that meet a condition. Rows are sorted by key."""
    return condition & _KEY.ne_missing(_key_where(condition).backward_fill().shift(-1))
