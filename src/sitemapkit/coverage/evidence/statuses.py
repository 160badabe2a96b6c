"""Tables with a status for each URL. A nearly full one gives a share, and any other only bounds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from sitemapkit.coverage.clock import DAY, day_of
from sitemapkit.coverage.engines.snapshots import usable_parts, without_replaced
from sitemapkit.coverage.evidence.base import KNOWN, Context, Evidence, Source, end_of
from sitemapkit.coverage.keys import among, keys
from sitemapkit.coverage.population import Counts
from sitemapkit.coverage.results import Point, Remark
from sitemapkit.coverage.stats import change
from sitemapkit.coverage.stats.draws import FRESH_DAYS
from sitemapkit.coverage.stats.estimator import Estimate
from sitemapkit.coverage.store import Store, StoredExport

# The newest tables are read whatever their age, since one section's may be older than another's.
TABLES_ALWAYS_READ = 12
# A change needs statuses, not chosen by their outcome, for this part of the section at each date.
LEAST_NOW, LEAST_BEFORE = 0.8, 0.5
_MISMATCHES_TRIED = 1_000
_ROWS = pl.Schema(
    {"key": pl.UInt64(), "indexed": pl.Boolean(), "reason": pl.Categorical(), "at": pl.Float64()}
    | {"dated": pl.Boolean(), "by_outcome": pl.Boolean()}
)
_URL = pl.col("url")
_RESPELLINGS = {
    "a final slash": pl.when(_URL.str.ends_with("/"))
    .then(_URL.str.strip_suffix("/"))
    .otherwise(_URL + "/"),
    "http and https": pl.when(_URL.str.starts_with("https"))
    .then(_URL.str.replace("https", "http"))
    .otherwise(_URL.str.replace("http", "https")),
    "www": pl.when(_URL.str.contains("^https?://www[.]"))
    .then(_URL.str.replace("//www[.]", "//"))
    .otherwise(_URL.str.replace("//", "//www.")),
    "letter case": _URL.str.to_lowercase(),
}


class Statuses(Source):
    """Reads one table at a time, and keeps only the rows of each URL that the report uses."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._all = context.store.exports("statuses", context.engine)
        self._ours = list(filter(context.survey.may_hold, self._all))
        self._start = _period_start(context, self._ours) if self._ours else 0.0
        self._rows = _ROWS.to_frame()
        for export in needed_tables(context):
            parts = (part[_ROWS.names()] for part in stored_rows(context.store, export))
            self._rows = self._useful(pl.concat([self._rows, *parts]))
        self.wanted = self._rows["key"]

    def evidence(self, counts: Counts) -> Iterator[Evidence]:
        listed = self._rows.join(counts.groups, "key", maintain_order="left")
        if self._all:
            self._note_mismatch(listed["key"])
        for (name,), rows in (
            listed.drop_nulls("indexed").partition_by("group", as_dict=True).items()
        ):
            yield self._section(name, counts.sizes[name], rows)

    def _useful(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Keep each URL's latest status, and those that its change can be taken from."""
        key, at, indexed = pl.col("key"), pl.col("at"), pl.col("indexed")
        rows = rows.sort("key", "at", "by_outcome", descending=[False, False, True])
        same_day = (key == key.shift()) & (at == at.shift())
        if rows.select(same_day.any()).item():  # lists of one day that disagree say nothing
            agreed = pl.when(indexed.n_unique().over("key", "at") == 1).then(indexed)
            rows = rows.with_columns(agreed).unique(
                ["key", "at", "by_outcome"], maintain_order=True
            )
        is_whole = ~pl.col("by_outcome")
        is_early = is_whole & (at <= self._start)
        return rows.filter(
            key.is_last_distinct()
            | (is_whole & (_last_where(is_whole) | pl.when(is_whole).then(key).is_first_distinct()))
            | (is_early & _last_where(is_early))
        )

    def _section(self, name: str, size: int, history: pl.DataFrame) -> Evidence:
        at = pl.col("at")
        latest = history.filter(pl.col("key").is_last_distinct())
        rows = latest.filter(at >= at.max() - FRESH_DAYS * DAY)
        yes, first, last, dated = rows.select(
            pl.sum("indexed"), at.min().alias("first"), at.max(), pl.col("dated").all()
        ).row(0)
        found = Estimate.counted(size, yes, rows.height - yes)
        if rows.height < size and history["by_outcome"].any():
            # Rows that were chosen by their status say nothing of the URLs that have none.
            whole = history.filter(~pl.col("by_outcome"), at >= first - FRESH_DAYS * DAY)
            if Estimate.counted(size, whole["key"].n_unique(), 0).share is None:
                found = replace(found, share=None)
        remarks = []
        if overturned := _overturned(history, first):
            # A list of the pages that moved one way does not show those that moved the other.
            low, high = sorted((0, -overturned / size))
            low, high = max(found.low + low, 0), min(found.high + high, 1)
            found = replace(found, least=low, most=high, low=low, high=high)
            remarks.append(Remark("chosen-statuses", {"urls": abs(overturned)}))
        if old := latest.height - rows.height:
            remarks.append(Remark("old-statuses", {"urls": old, "days": FRESH_DAYS}))
        if rows.height < size:
            code = "few-statuses" if found.share is None else "no-status"
            remarks.append(Remark(code, {"known": rows.height, "unknown": size - rows.height}))
        evidence = Evidence(
            name,
            "bounds" if found.share is None else "table",
            found,
            day_of(first),
            day_of(last),
            dated=dated,
            sample=rows.height,
            exact=rows.height == size and not overturned,
            trend=self.context.trend(name, "table"),
            rows=rows.with_columns(pl.col("reason").cast(pl.String), weight=1.0)[KNOWN.names()],
            remarks=remarks,
        )
        return evidence if found.share is None else self._with_change(evidence, size, history)

    def _with_change(self, evidence: Evidence, size: int, history: pl.DataFrame) -> Evidence:
        """Compare whole tables. Rows that were chosen by their outcome take no part."""
        key, at = pl.col("key"), pl.col("at")
        whole = history.filter(~pl.col("by_outcome"))
        now = whole.filter(key.is_last_distinct(), at >= at.max() - FRESH_DAYS * DAY)
        earlier = whole.filter(~key.is_last_distinct())
        early = earlier.filter(at <= self._start)
        if early.height:
            then = early.filter(key.is_last_distinct(), at >= at.max() - FRESH_DAYS * DAY)
        else:
            then = earlier.filter(key.is_first_distinct())
        is_in_period = not self.context.since or evidence.date > self.context.since
        if now.height < LEAST_NOW * size or then.height < LEAST_BEFORE * size or not is_in_period:
            return evidence

        both = now.join(then, "key", how="full", suffix="_then")
        counted = {(a, b): n for a, b, n in both.group_by("indexed_then", "indexed").len().rows()}
        moves = change.Moves(*(counted.get(statuses, 0) for statuses in change.STATUSES))
        since = day_of(then.select(at.median()).item())
        # URLs that left the tree have no section any more, but that day's figures counted them.
        left_in = left_out = 0
        if saved := next((point for point in evidence.trend if point.date == since), None):
            yes = then["indexed"].arg_true().len()
            left_in = max(saved.indexed - yes, 0)
            left_out = max(saved.urls - saved.indexed - (then.height - yes), 0)
        left = change.Moves(leavers_in=left_in, leavers_out=left_out)
        moved = change.compare([moves, left], then.height + left_in + left_out, now.height)
        if moved is None:
            return evidence
        trend = list(evidence.trend)
        if not trend or since < trend[0].date:
            share = moved.before
            trend.insert(
                0, Point(since, then.height, share, share, share, then["indexed"].arg_true().len())
            )
        return replace(evidence, difference=moved, since=since, trend=trend)

    def _note_mismatch(self, listed: pl.Series) -> None:
        """Say if the last table's URLs miss the tree's only by their spelling."""
        export = (self._ours or self._all)[-1]
        urls = next(self.context.store.parts(export)).select("url")
        unmatched = urls.filter(~among(keys(urls["url"]), listed))
        if unmatched.is_empty():
            return
        tried = unmatched.gather_every(unmatched.height // _MISMATCHES_TRIED + 1)
        others = {why: keys(tried.select(url)[:, 0]) for why, url in _RESPELLINGS.items()}
        population = self.context.survey.population
        found = population.count(pl.concat(others.values()).sort()).groups["key"].sort()
        fresh = found.filter(~among(found, listed))  # a twin that has its own status is no miss
        matches = {why: among(respelled, fresh) for why, respelled in others.items()}
        why = max(matches, key=lambda each: matches[each].sum())
        if count := round(matches[why].sum() / tried.height * unmatched.height):
            self.notes.append(
                f"About {count:,} URLs in {export.name} differ from the tree's only by {why}, such "
                f"as {tried['url'].filter(matches[why])[0]}. They are other URLs to a search "
                "engine, and are not counted."
            )
        elif listed.is_empty():
            self.notes.append(
                f"No imported URL is in this tree. Compare {urls['url'][0]} with "
                f"{self.context.survey.examples[0]}: scheme, host and final slash all count."
            )


def needed_tables(context: Context) -> list[StoredExport]:
    """Return the site's tables near the two ends of the period, and its newest few."""
    exports = context.store.exports("statuses", context.engine)
    exports = sorted(filter(context.survey.may_hold, exports), key=lambda each: each.moment)
    if not exports:
        return []
    newest, start = exports[-1].moment, _period_start(context, exports)
    exports = without_replaced(exports, start)
    whole = [each.moment for each in exports if not each.by_outcome] or [newest]
    then = max((moment for moment in whole if moment <= start), default=whole[0])
    return [
        each
        for place, each in enumerate(exports, -len(exports))
        if place >= -TABLES_ALWAYS_READ
        or any(0 <= end - each.moment <= FRESH_DAYS * DAY for end in (newest, then))
    ]


def stored_rows(store: Store, export: StoredExport) -> Iterator[pl.DataFrame]:
    """Yield a table's parts with a key in place of each URL, and the time of each status."""
    for rows in usable_parts(store, export):
        at = pl.lit(export.moment, pl.Float64)
        if "day" in rows.columns:
            at = (pl.col("day").cast(pl.Float64) * DAY).fill_null(at)
        yield rows.with_columns(
            keys(rows["url"]),
            pl.col("reason").fill_null("").cast(pl.Categorical),
            at=at,
            dated=bool(export.day),
            by_outcome=export.by_outcome,
        ).drop("url")


def _period_start(context: Context, exports: Sequence[StoredExport]) -> float:
    return end_of(context.period_start(day_of(max(each.moment for each in exports))))


def _overturned(history: pl.DataFrame, since: float) -> int:
    """Return the net gain of indexed pages that rows chosen by their outcome make over the rest."""
    rows = history.filter(pl.col("at") >= since - FRESH_DAYS * DAY)
    is_last = pl.col("key").is_last_distinct()
    chosen = rows.filter(is_last, "by_outcome")
    both = chosen.join(rows.filter(~pl.col("by_outcome")).filter(is_last), "key")
    return int(both["indexed"].sum()) - int(both["indexed_right"].sum())


def _last_where(condition: pl.Expr) -> pl.Expr:
    """Mark each key's last row among those that meet a condition."""
    return pl.when(condition).then("key").is_last_distinct()
