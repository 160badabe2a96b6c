"""The user's own list of URLs: reading it, and asking an engine about it."""

from collections.abc import Callable, Iterator

import polars as pl

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import SourceError
from sitemapkit.core.faults import Faults, breaches
from sitemapkit.core.findings import Rule
from sitemapkit.core.table import copied
from sitemapkit.core.urltext import repair
from sitemapkit.coverage.clock import DAY, day_of
from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.keys import hosts, keys
from sitemapkit.coverage.results import UrlAnswer
from sitemapkit.coverage.store import Observation
from sitemapkit.tables.streams import source_name
from sitemapkit.tables.table import table_parts

KIND = "listed"
NOT_URL = Rule(
    "list_not_url",
    "error",
    "Row left out: it has no URL",
    "Write each URL from https:// on, or as a path that starts with /.",
)


def read_list(path: Address, home: str, faults: Faults) -> pl.DataFrame:
    """Return the `loc`, `key` and `line` of each page in a table, once and in the table's order."""

    def once_each(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.unique("key", keep="first", maintain_order=True)

    keyed = (rows.with_columns(keys(rows["loc"])) for rows in list_parts(path, home, faults))
    return once_each(pl.concat(copied(once_each(rows)) for rows in keyed))


def list_parts(path: Address, home: str, faults: Faults) -> Iterator[pl.DataFrame]:
    """Yield the `loc` and `line` of each row of a table that names a page."""
    count = 0
    for table in table_parts(path, keep=lambda _: ()):
        given = table["loc"]
        rows = pl.DataFrame({"given": given, "line": table.lines}).filter(given.is_not_null())
        # Any other text would pass for a relative path, such as a last row that says "Total".
        is_address = rows["given"].str.contains("(?i)^(?:https?:)?/")
        locs = repair(rows["given"].set(~is_address, None), home).str.replace("#.*", "")
        rows = rows.with_columns(loc=locs)
        faults.add(*breaches(NOT_URL, table.name, rows.filter(locs.is_null()), "given"))
        count += locs.count()
        yield rows.drop_nulls("loc").select("loc", "line")
    if not count:
        raise SourceError(f"{source_name(path)} lists no URL. {NOT_URL.advice}")


class ListRun:
    """Questions about a list. The user chose its URLs, so the answers enter no estimate.

    The URLs that were asked about longest ago come first, so that daily runs work through a list
    that is longer than the quota.
    """

    def __init__(
        self,
        context: Context,
        listed: pl.DataFrame,
        budget: int,
        refresh_days: float | None,
        can_ask: Callable[[str], bool],
    ) -> None:
        self._context, self._listed = context, listed
        self.questions: list[Observation] = []
        self.outside = 0
        oldest = context.now - (refresh_days or 0) * DAY
        is_recent = pl.col("value").is_not_null() & (pl.col("at") > oldest)
        due = self._with_last_answers().filter(~is_recent).sort("at", maintain_order=True)
        for url in due["loc"]:
            if not can_ask(url):
                self.outside += 1
            elif len(self.questions) < budget:
                self.questions.append(Observation(url, KIND, None, 0))

    def answers(self) -> tuple[UrlAnswer, ...]:
        """Return the last answer about each URL of the list, in its order."""
        rows = self._with_last_answers()
        columns = ("loc", "value", "reason", "at", "last_crawl", "canonical")
        return tuple(
            UrlAnswer(
                loc,
                "unknown" if value is None else "indexed" if value else "not-indexed",
                reason,
                None if at is None else day_of(at),
                *details,
            )
            for loc, value, reason, at, *details in rows.select(columns).iter_rows()
        )

    def _with_last_answers(self) -> pl.DataFrame:
        store, named = self._context.store, hosts(self._listed["loc"]).drop_nulls().unique()
        asked = store.observations(self._context.engine, named.to_list(), [KIND], 0)
        last = asked.unique("key", keep="last")
        return self._listed.join(last, on="key", how="left", maintain_order="left")
