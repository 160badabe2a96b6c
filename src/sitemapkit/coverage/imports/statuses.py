"""Tables with a status for each URL: Screaming Frog's, Yandex Webmaster's and anyone's own."""

import re
from collections.abc import Callable
from datetime import date

import polars as pl

from sitemapkit.core.errors import SourceError
from sitemapkit.core.faults import Faults, breaches
from sitemapkit.core.findings import Rule
from sitemapkit.core.urltext import identity
from sitemapkit.coverage.imports import cells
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
    is_yandex, status = _is_yandex(table), _status_column(table)
    if status is None:
        return None
    name, urls = table.name, table["loc"]
    reasons, when = cells.named(table, _REASON_NAMES), cells.named(table, _DATE_NAMES)
    known_reasons = status.replace_strict(
        {text: text if classify(text) else "" for text in status.drop_nulls().unique()},
        default="",
        return_dtype=pl.String,
    )
    is_url = cells.matches(urls, cells.URL)
    rows = pl.DataFrame({"line": table.lines, "url": urls, "status": status}).with_columns(
        indexed=_verdicts(status),
        reason=known_reasons if reasons is None else reasons.fill_null(known_reasons),
        day=pl.lit(None, pl.Date) if when is None else cells.dates(table, when.set(~is_url, None)),
    )
    kept, used = [], [status, reasons, when]
    for field, (names, read) in _DETAILS.items():
        if (column := cells.named(table, names)) is not None:
            rows = rows.with_columns(read(column).alias(field))
            kept.append(field)
            used.append(column)
    if is_yandex:  # its list of reasons is open, and every one of them means out of search
        rows = rows.with_columns(indexed=status.str.to_lowercase() == "searchable", reason=status)

    url, indexed, day = pl.col("url"), pl.col("indexed"), pl.col("day")
    rows = rows.filter(pl.col("status").is_not_null(), url.ne_missing(urls.name))  # a header again
    rows = _without(
        rows, ~url.str.contains(cells.URL).fill_null(False), NOT_URL, "url", name, faults
    )
    rows = _without(rows, indexed.is_null(), STATUS_UNKNOWN, "status", name, faults)
    rows = whole_pages(rows, name, faults)
    if rows["url"].n_unique() < rows.height:
        rows = rows.filter(day.eq_missing(day.max().over("url")))
        if not is_yandex:  # its log of events has the newest first
            clash = indexed.n_unique().over("url") > 1
            rows = _without(rows, clash, STATUS_CONFLICT, "url", name, faults)
        rows = rows.unique("url", keep="first", maintain_order=True)
    if rows.is_empty():
        raise SourceError(f"{name}: no row has both a URL and a status.", faults.findings())
    newest = rows["day"].max()
    # An event in Yandex's log holds until the next one, but a check grows old.
    own_days = ["day"] if not is_yandex and rows["day"].drop_nulls().n_unique() > 1 else []
    return Export(
        name,
        "statuses",
        rows.select("url", "indexed", "reason", *own_days, *kept),
        engine="yandex" if is_yandex or cells.matches(status, _YANDEX_WORDS).any() else "google",
        day=newest if isinstance(newest, date) else None,
        by_outcome=is_yandex and cells.named(table, "event") is not None,
        facts={"used": list(dict.fromkeys(each.name for each in used if each is not None))},
    )


def whole_pages(rows: pl.DataFrame, name: str, faults: Faults) -> pl.DataFrame:
    """Normalise the URLs, and leave out those with a fragment that are not indexed."""
    is_fragment = ~pl.col("indexed") & pl.col("url").str.contains("#.")
    rows = _without(rows, is_fragment, FRAGMENT, "url", name, faults)
    return rows.with_columns(url=identity(rows["url"]))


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
    distinct = status.filter(~cells.matches(status, cells.URL)).drop_nulls().unique().head(10_000)
    known = {text: _verdict(text) for text in distinct}
    return status.replace_strict(known, default=None, return_dtype=pl.Boolean)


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
    rows: pl.DataFrame, wrong: pl.Expr, rule: Rule, value: str, name: str, faults: Faults
) -> pl.DataFrame:
    faults.add(*breaches(rule, name, rows.filter(wrong), value))
    return rows.filter(~wrong)
