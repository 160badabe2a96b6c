"""Yandex's archive of the sitemap's pages, which has no cap.

Yandex documents its columns, but not its container, separator or spelling of statuses.
"""

import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import polars as pl

from sitemapkit.core.errors import SourceError
from sitemapkit.core.spill import Spill
from sitemapkit.core.table import patch
from sitemapkit.core.urltext import identity
from sitemapkit.coverage.clock import Clock
from sitemapkit.coverage.engines.errors import CallError
from sitemapkit.coverage.engines.yandex.api import Api, shaped
from sitemapkit.coverage.engines.yandex.hosts import Host, shown
from sitemapkit.coverage.engines.yandex.unpacking import unpack
from sitemapkit.coverage.reasons import INDEXED, classify
from sitemapkit.coverage.spilled import SpilledRows
from sitemapkit.rules import dates
from sitemapkit.tables.table import Table, table_parts

POLL_SECONDS = 5.0
LONGEST_BUILD = 600.0  # Yandex says that it takes from 10 seconds to 3 minutes
_STATUSES_READ = 1_000
_NAME = "Yandex's archive"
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


def fetch_archive(
    api: Api, host: Host, clock: Clock, spill: Spill | None
) -> Iterator[pl.DataFrame]:
    """Have the archive built, and yield `url`, `indexed`, `reason`, `last_crawl`, `canonical`.

    Raise `CallError` if it is not to be had, and `SourceError` if it is not understood, which may
    be only after the last rows.
    """
    link = _build(api, host, clock)
    with tempfile.TemporaryDirectory() as folder:
        api.download(link, path := Path(folder, "archive"))
        parts = _read(unpack(path, Path(folder), _NAME), spill)
    verdicts = _verdicts(parts)

    def finished(rows: pl.DataFrame) -> pl.DataFrame:
        reason, days = pl.col("reason"), rows["last_crawl"].unique()
        # Yandex's screens show pages by their path.
        is_path = rows["url"].str.contains("^/(?:[^/]|$)")
        return rows.with_columns(
            url=identity(patch(rows["url"], is_path, lambda paths: host.origin + paths)),
            indexed=reason.replace_strict(verdicts, default=None, return_dtype=pl.Boolean),
            reason=with_http_code(reason, pl.col("http_code")),
            last_crawl=pl.col("last_crawl").replace_strict(days, dates.repair(days)),
        )

    is_of_host = False
    for rows in parts.map(finished):
        is_of_host |= rows["url"].str.starts_with(f"{host.origin}/").any()
        yield rows
    if not is_of_host:
        raise SourceError(f"{_NAME} lists no page of {shown(host.origin)}.")


def _read(files: list[Path], spill: Spill | None) -> SpilledRows:
    """Read the tables of an archive by their documented columns."""
    parts, errors = SpilledRows(spill), []
    for file in files:
        try:
            for table in table_parts(file, name=_NAME):
                parts.add(_rows(table))
        except SourceError as error:
            errors.append(error)
    # Files that list no page, such as a readme, may be beside the tables. If a real part is lost
    # so, its pages are unknown, which `inspect` reports.
    if errors and not parts.height:
        raise SourceError(errors[0].problem)  # nobody can remake this file, so no remedy helps
    if not parts.height:
        raise SourceError(f"{_NAME} lists no page.")
    return parts


def with_http_code(reason: pl.Expr, code: pl.Expr) -> pl.Expr:
    """Add its code to an HTTP error: a missing page and a failing server need different fixes."""
    has_code = (reason == "HTTP_ERROR") & code.str.contains(r"^[45]\d\d$")
    return pl.when(has_code).then(reason + " " + code).otherwise(reason)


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


def _verdicts(parts: SpilledRows) -> dict[str, bool | None]:
    """Tell what each status means, unless most pages have one that is not known."""
    counts: Counter[str] = Counter()
    for rows in parts:
        common = rows["reason"].fill_null("").value_counts(sort=True).head(_STATUSES_READ)
        counts.update(dict(common.rows()))
    distinct = [status for status, _ in counts.most_common(_STATUSES_READ) if status]
    # The list of reasons is open. A new code means "out of search" only if we know "in search".
    has_searchable = "SEARCHABLE" in distinct

    def verdict(status: str) -> bool | None:
        if _letters(status) in _PLAIN_WORDS:
            return _PLAIN_WORDS[_letters(status)]
        if not status.isdecimal() and (cause := classify(status)):
            return cause == INDEXED
        return False if has_searchable and re.fullmatch("[A-Z][A-Z0-9_]+", status) else None

    known = {status: verdict(status) for status in distinct}
    if 2 * sum(counts[status] for status in known if known[status] is not None) <= parts.height:
        unknown = min(counts, key=lambda s: (known.get(s) is not None, -counts[s], s))
        raise SourceError(f"{_NAME} has statuses that are not known, such as {unknown[:60]!r}.")
    return known
