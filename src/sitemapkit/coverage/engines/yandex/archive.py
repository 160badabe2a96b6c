"""Yandex's archive of the sitemap's pages, which has no cap.

Yandex documents its columns, but not its container, separator or spelling of statuses.
"""

import re
import tempfile
from pathlib import Path
from urllib.parse import quote

import polars as pl

from sitemapkit.core.errors import SourceError
from sitemapkit.core.urltext import identity
from sitemapkit.coverage.clock import Clock
from sitemapkit.coverage.engines.errors import CallError
from sitemapkit.coverage.engines.yandex.api import Api, shaped
from sitemapkit.coverage.engines.yandex.hosts import Host, shown
from sitemapkit.coverage.engines.yandex.unpacking import unpack
from sitemapkit.coverage.reasons import INDEXED, classify
from sitemapkit.rules import dates
from sitemapkit.tables.table import Table, table_parts

POLL_SECONDS = 5.0
LONGEST_BUILD = 600.0  # Yandex says that it takes from 10 seconds to 3 minutes
_NAME = "Yandex's archive"
# The table reader advises people who made the file themselves. Nobody can remake this one.
_READERS_ADVICE = re.compile(r"\. (?!Its columns ).*", re.DOTALL)
_COLUMNS = {
    "reason": "status",
    "http_code": "httpcode",
    "last_crawl": "lastaccess",
    "canonical": "relcanonical",
}
_PLAIN_WORDS = {
    **dict.fromkeys(("впоиске", "insearch", "indexed"), True),
    **dict.fromkeys(("невпоиске", "notinsearch", "notindexed", "notsearchable", "excluded"), False),
}


def fetch_archive(api: Api, host: Host, clock: Clock) -> pl.DataFrame:
    """Have the archive built, and return `url`, `indexed`, `reason`, `last_crawl`, `canonical`.

    Raise `CallError` if it is not to be had, and `SourceError` if it is not understood.
    """
    link = _build(api, host, clock)
    with tempfile.TemporaryDirectory() as folder:
        api.download(link, path := Path(folder, "archive"))
        try:
            return _on_host(read_archive(path, Path(folder)), host)
        except SourceError as error:
            problem = re.sub(rf"{re.escape(folder)}[/\\]\w+", _NAME, str(error))
            raise SourceError(_READERS_ADVICE.sub(".", problem)) from None


def read_archive(path: Path, folder: Path) -> pl.DataFrame:
    """Read an archive by its documented columns. It is unpacked into `folder`."""
    parts, errors = [], []
    for file in unpack(path, folder):
        try:
            parts += list(map(_rows, table_parts(file)))
        except SourceError as error:
            errors.append(error)
    # Files that list no page, such as a readme, may be beside the tables. If a real part is lost
    # so, its pages are unknown, which `inspect` reports.
    if errors and not parts:
        raise errors[0]
    rows = pl.concat(parts) if parts else pl.DataFrame()
    if rows.is_empty():
        raise SourceError(f"{path} lists no page.")
    rows = rows.with_columns(
        indexed=_verdicts(rows["reason"]), last_crawl=dates.repair(rows["last_crawl"])
    )
    if 2 * rows["indexed"].count() <= rows.height:
        unknown = rows.filter(pl.col("indexed").is_null())["reason"].fill_null("").mode().sort()
        raise SourceError(f"{path} has statuses that are not known, such as {unknown[0][:60]!r}.")
    return rows.with_columns(reason=with_http_code(pl.col("reason"), pl.col("http_code")))


def with_http_code(reason: pl.Expr, code: pl.Expr) -> pl.Expr:
    """Add its code to an HTTP error: a missing page and a failing server need different fixes."""
    has_code = (reason == "HTTP_ERROR") & code.str.contains(r"^[45]\d\d$")
    return pl.when(has_code).then(reason + " " + code).otherwise(reason)


def _on_host(rows: pl.DataFrame, host: Host) -> pl.DataFrame:
    """Make paths into URLs, as Yandex's screens show pages by their path."""
    urls = identity(rows["url"].str.replace(r"^/([^/]|$)", f"{host.origin}/$1"))
    if not urls.str.starts_with(f"{host.origin}/").any():
        raise SourceError(f"{_NAME} lists no page of {shown(host.origin)}.")
    return rows.with_columns(url=urls)


def _rows(table: Table) -> pl.DataFrame:
    names = {_letters(name): name for name in table.cells.columns}
    if "status" not in names:
        found = ", ".join(table.cells.columns[:12])[:200]
        raise SourceError(f"{table.name} has no column named status. Its columns are {found}.")
    return table.cells.select(
        url=pl.col(table.fields["loc"]),
        **{
            field: pl.col(names[name]) if name in names else pl.lit(None, pl.String)
            for field, name in _COLUMNS.items()
        },
    ).drop_nulls("url")


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def _build(api: Api, host: Host, clock: Clock) -> str:
    path = f"{host.path}/indexing/archive/"
    with shaped():
        task = quote(str(api.call("POST", path)["task_id"]), safe="")
    for _ in range(int(LONGEST_BUILD / POLL_SECONDS)):
        reply = api.call("GET", path + task)
        if link := reply.get("download_url"):
            return str(link)
        if any(state in ("FAILED", "DONE") for state in reply.values()):  # its key is undocumented
            raise CallError(0, "Yandex could not build the archive")
        clock.sleep(POLL_SECONDS)
    raise CallError(0, f"Yandex did not build the archive in {LONGEST_BUILD / 60:.0f} minutes")


def _verdicts(statuses: pl.Series) -> pl.Series:
    distinct = statuses.drop_nulls().unique().head(1_000).to_list()
    # The list of reasons is open. A new code means "out of search" only if we know "in search".
    has_searchable = "SEARCHABLE" in distinct

    def verdict(status: str) -> bool | None:
        if _letters(status) in _PLAIN_WORDS:
            return _PLAIN_WORDS[_letters(status)]
        if not status.isdecimal() and (cause := classify(status)):
            return cause == INDEXED
        return False if has_searchable and re.fullmatch("[A-Z][A-Z0-9_]+", status) else None

    known = {status: verdict(status) for status in distinct}
    return statuses.replace_strict(known, default=None, return_dtype=pl.Boolean)
