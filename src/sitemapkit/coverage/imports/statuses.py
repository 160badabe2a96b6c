"""Tables with a status for each URL: Screaming Frog's, Yandex Webmaster's and anyone's own."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import date
from functools import lru_cache, partial

import polars as pl

from sitemapkit.core.errors import SourceError
from sitemapkit.core.faults import Breach, Faults, breaches
from sitemapkit.core.findings import Rule
from sitemapkit.core.table import copied
from sitemapkit.core.urltext import identity
from sitemapkit.coverage.imports import cells
from sitemapkit.coverage.imports.large_tables import UrlRows, by_url, map_parts, spill_of
from sitemapkit.coverage.keys import keys_of_identities
from sitemapkit.coverage.reasons import INDEXED, classify
from sitemapkit.coverage.store import Export
from sitemapkit.tables.crawler_columns import crawler_columns
from sitemapkit.tables.table import Table

NOT_URL = Rule(
    "import-not-url",
    "error",
    "Row left out: it has no full URL",
    "Write each URL from https:// on.",
)
STATUS_UNKNOWN = Rule(
    "import-status-unknown",
    "error",
    "Row left out: its status is not understood",
    "Write indexed or not indexed, or Search Console's own wording.",
)
STATUS_CONFLICT = Rule(
    "import-status-conflict",
    "error",
    "Row left out: its URL is listed as both indexed and not",
    "Keep one row for each URL, or add a column named date.",
)

FRAGMENT = Rule(
    "import_fragment",
    "warning",
    "Row left out: that a URL with a #fragment is not indexed says nothing of its page",
    "Nothing need be done. The page's status is that of its URL without the fragment.",
)

_YES = r"yes|y|true|1(?:[.,]0+)?|\+|да|истина|pass|in (?:the )?index|в индексе|в поиске|searchable"
_YES += r"|indexed|(?:про)?индексирован[аоы]?|ja|wahr|oui|s[ií]|indexiert|indexée?|indexad[ao]"
_NO = r"no|n|false|0(?:[.,]0+)?|нет|ложь|neutral|fail|excluded|исключен[аоы]?|nein|falsch|non"
_NO += rf"|(?:not|non|не|nicht|no|un|de) ?(?:{_YES})|(?:url is )?not on google.*"
_YANDEX_WORDS = r"(?i)^(?:searchable|low_demand|redirect_notsearchable)$"
_INDEX_WORDS = r"(?i)(?:\b|_)indexed|on google|индексе|проиндекс|searchable"
_STATUS_NAMES = (
    r"verdict|summary",
    r"(?:is |google |yandex )?(?:indexed|in index|index(?:ing|ation)?(?: ?status)?)\??"
    r"|в индексе|в поиске|searchable|(?:про)?индексирован[аоы]?|индексация|статус индексации",
    r"coverage(?: ?state)?",
    r"status|state|статус",
)
_REASON_NAMES = r"coverage(?: ?state)?|reason|issue|причина"
_DATE_NAMES = r"update ?date|date|checked(?: at| on)?|inspected(?: at| on)?|дата(?: проверки)?"
_DETAILS: dict[str, tuple[str, Callable[[pl.Series], pl.Series]]] = {
    "last_crawl": (r"last ?(?:crawl(?:ed| ?time)?|access)", cells.clear_dates),
    "canonical": (r"google[ -]?(?:selected )?canonical", pl.Series.clone),
}


def statuses(table: Table, faults: Faults) -> Export | None:
    """Read each URL's status, or return None if no column holds one."""
    status = _status_column(table)
    if status is None:
        return None
    reader, spill = _Reader(table, status.name), spill_of(table)
    table = replace(
        table, cells=table.cells.select(*dict.fromkeys([table.fields["loc"], *reader.used]))
    )
    frames = reported(map_parts(table, reader.rows), faults)
    rows, days = UrlRows(spill), set[date]()
    for part, conflicts in by_url(spill, frames, _fewest, partial(_settled, reader.is_yandex)):
        for found in breaches(STATUS_CONFLICT, table.name, conflicts, "url"):
            faults.merge([replace(faults.summary(found), count=int(conflicts["rows"].sum()))])
        rows.add(part)
        days.update(part["day"].drop_nulls().unique())
    if not rows.rows.height:
        raise SourceError(f"{table.name}: no row has both a URL and a status.", faults.findings())
    export = Export(
        table.name,
        "statuses",
        pl.DataFrame(),
        engine="yandex" if reader.is_yandex or reader.has_yandex_words else "google",
        day=max(days, default=None),
        by_outcome=reader.is_events,
        facts={"used": reader.used},
    )
    # An event in Yandex's log holds until the next one, but a check grows old.
    own_days = ["day"] if not reader.is_yandex and len(days) > 1 else []
    return rows.given_to(export, "url", "indexed", "reason", *own_days, *reader.details)


class _Reader:
    """Knows the columns of a table of statuses, and reads its parts. Any thread may call `rows`."""

    def __init__(self, table: Table, status: str) -> None:
        def named(names: str) -> str | None:
            column = cells.named(table, names)
            return None if column is None else column.name

        self.is_yandex, self.has_yandex_words = _is_yandex(table), False
        self.is_events = self.is_yandex and named("event") is not None
        self._status, self._reason, self._date = status, named(_REASON_NAMES), named(_DATE_NAMES)
        self.details = {f: name for f, (names, _) in _DETAILS.items() if (name := named(names))}
        used = (status, self._reason, self._date, *self.details.values())
        self.used = list(dict.fromkeys(filter(None, used)))
        self._date_order = 0
        if self._date:
            deciding = pl.concat(map_parts(table, self._deciding_dates))
            dates = replace(table, lines=deciding["line"])
            self._date_order = cells.date_order(dates, deciding["date"])

    def rows(self, part: Table) -> tuple[pl.DataFrame, list[Breach]]:
        """Return the rows that have a URL and a status, and what is wrong with the others."""
        urls, status = part["loc"], part.cells[self._status]
        distinct = status.drop_nulls().unique()
        if cells.matches(distinct, _YANDEX_WORDS).any():
            self.has_yandex_words = True
        if self.is_yandex:  # its list of reasons is open, and every one of them means out of search
            indexed, reason = status.str.to_lowercase() == "searchable", status
        else:
            indexed = _verdicts(status)
            # Any other status is not understood, so its row is left out.
            known = {
                text: text
                for text in status.filter(indexed.is_not_null()).unique()
                if classify(text)
            }
            reason = status.replace_strict(known, default="", return_dtype=pl.String)
            if self._reason:
                reason = part.cells[self._reason].fill_null(reason)
        is_url, day = cells.matches(urls, cells.URL), pl.Series(dtype=pl.Date).clear(len(urls))
        if self._date:
            day = cells.in_both_orders(part.cells[self._date])[self._date_order]
        rows = pl.DataFrame(
            {"line": part.lines, "url": urls, "status": status, "is_url": is_url}
            | {"indexed": indexed, "reason": reason, "day": day}
            | {field: _DETAILS[field][1](part.cells[name]) for field, name in self.details.items()}
        )
        is_header = pl.col("url").eq_missing(urls.name)
        rows = rows.filter(pl.col("status").is_not_null(), ~is_header)
        found: list[Breach] = []
        rows = _without(rows, ~pl.col("is_url"), NOT_URL, "url", part.name, found)
        rows = _without(
            rows, pl.col("indexed").is_null(), STATUS_UNKNOWN, "status", part.name, found
        )
        rows = whole_pages(rows.drop("status", "is_url"), part.name, found)
        return rows.with_columns(rows=pl.lit(1, pl.UInt32)), found

    def _deciding_dates(self, part: Table) -> pl.DataFrame:
        dates = pl.DataFrame({"line": part.lines, "date": part.cells[self._date or ""]})
        dates = dates.filter(cells.matches(part["loc"], cells.URL))
        return copied(dates[cells.deciding_dates(dates["date"])])


def _latest(rows: pl.DataFrame) -> pl.DataFrame:
    day = pl.col("day")
    return rows.filter(day.eq_missing(day.max().over("key")))


def _fewest(rows: pl.DataFrame) -> pl.DataFrame:
    """Keep the first row of each status on a URL's last day, with the number of such `rows`."""
    same = ("key", "indexed")
    counted = _latest(rows).with_columns(pl.col("rows").sum().over(same))
    return counted.filter(pl.struct(same).is_first_distinct())


def _settled(is_yandex: bool, rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return one row for each URL, and the rows of the URLs that are both indexed and not."""
    conflicts = rows.clear()
    if rows["key"].n_unique() < rows.height:
        rows = _latest(rows)
        if not is_yandex:  # its log of events has the newest first
            clash = pl.col("indexed").n_unique().over("key") > 1
            rows, conflicts = rows.filter(~clash), rows.filter(clash)
        rows = copied(rows.filter(pl.col("key").is_first_distinct()))
    return rows.drop("rows"), conflicts


def reported(
    parts: Iterable[tuple[pl.DataFrame, list[Breach]]], faults: Faults
) -> Iterator[pl.DataFrame]:
    """Yield the rows of each part, and report what was left out of it."""
    for rows, found in parts:
        faults.add(*found)
        yield rows


def whole_pages(rows: pl.DataFrame, name: str, found: list[Breach]) -> pl.DataFrame:
    """Normalise and key the URLs, and leave out those with a fragment that are not indexed."""
    is_fragment = ~pl.col("indexed") & pl.col("url").str.contains("#.")
    rows = _without(rows, is_fragment, FRAGMENT, "url", name, found)
    urls = identity(rows["url"])
    return rows.with_columns(keys_of_identities(urls), url=urls)


def _is_yandex(table: Table) -> bool:
    return all(cells.named(table, name) is not None for name in ("http ?code", "last ?access"))


def _status_column(table: Table) -> pl.Series | None:
    if _is_yandex(table):
        return cells.named(table, "status")

    def is_understood(status: pl.Series) -> bool:
        return cells.mostly(_verdicts(status.drop_nulls()).is_not_null())

    def mentions_index(status: pl.Series) -> bool:
        return cells.matches(status, _INDEX_WORDS).any()

    # A crawler's Status and Indexability Status are about HTTP and tags, not about any index.
    is_crawl = crawler_columns(table.cells.columns).keys() & {"status_code", "indexability"}
    for names in _STATUS_NAMES[: -1 if is_crawl else None]:
        status = cells.named(table, names)
        if status is not None and (is_understood(status) or mentions_index(status)):
            return status
    others = (x for x in table.cells if x.name != table.fields["loc"])
    return next((x for x in others if mentions_index(x) and is_understood(x)), None)


def _verdicts(status: pl.Series) -> pl.Series:
    distinct = status.drop_nulls().unique()
    distinct = distinct.filter(~cells.matches(distinct, cells.URL)).head(10_000)
    known = {text: _verdict(text) for text in distinct}
    return status.replace_strict(known, default=None, return_dtype=pl.Boolean)


@lru_cache(maxsize=10_000)
def _verdict(text: str) -> bool | None:
    words = " ".join(text.lower().rstrip(".").replace("_", " ").replace("-", " ").split())
    if re.fullmatch(_YES, words):
        return True
    if re.fullmatch(_NO, words):
        return False
    # A bare number may be an HTTP code, and an API's error is no status.
    is_reason = not re.search(r"(?i)^\d+$|^other$|\bapi\b|^(?:error|http)[ :]*\d|quota", text)
    cause = classify(text) if is_reason else None
    return None if cause is None else cause == INDEXED


def _without(
    rows: pl.DataFrame, wrong: pl.Expr, rule: Rule, value: str, name: str, found: list[Breach]
) -> pl.DataFrame:
    found += breaches(rule, name, rows.filter(wrong), value)
    return rows.filter(~wrong)
