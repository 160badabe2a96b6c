"""The work of `import`: name, date and save the exports that the readers found."""

import datetime
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sitemapkit.core.addresses import Address, origin_of
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.faults import Faults, breach
from sitemapkit.core.findings import Example, Finding, Rule
from sitemapkit.coverage.clock import DAY, day_of
from sitemapkit.coverage.crawls.importing import CrawlReader
from sitemapkit.coverage.crawls.reading import Crawl
from sitemapkit.coverage.crawls.stored import ANY_ENGINE, as_export, shown_columns
from sitemapkit.coverage.engines import engine_named
from sitemapkit.coverage.engines.google import properties
from sitemapkit.coverage.imports.bundles import bundles
from sitemapkit.coverage.imports.digests import digest_of
from sitemapkit.coverage.logs.detection import is_access_log
from sitemapkit.coverage.logs.ranges import read_ranges
from sitemapkit.coverage.logs.reading import Logs, read_logs
from sitemapkit.coverage.logs.requests import Site
from sitemapkit.coverage.logs.stored import save_logs
from sitemapkit.coverage.spilled import new_spill
from sitemapkit.coverage.store import Export, Store
from sitemapkit.coverage.store.location import run_lock

UNFILTERED = Rule(
    "import-unfiltered",
    "warning",
    "Counted for the site and not for the section: the export is not filtered to a sitemap",
    "In the Page indexing report, choose the section's sitemap in place of All known pages.",
)
FUTURE = Rule(
    "import-future",
    "warning",
    "Dated in the future. A table's dates are then set aside, but those of totals stand",
    "Check the file's dates and this machine's clock.",
)
BROKEN_LINE = Rule(
    "import-broken-line",
    "warning",
    "Line of a log passed over: it could not be read",
    "A few are usual. If there are many, check that the file has one format throughout.",
)
_TABLE_SUFFIXES = (".csv", ".tsv", ".xls", ".xlsx", ".ods", ".zip")


@dataclass(frozen=True)
class Imported:
    """One export. `rows` counts its URLs, the days of its totals, or a log's lines.

    `new` is false if the store had it already. Totals with neither a `sitemap` nor a `section`
    count for the whole site. `columns` are those kept of a `crawl` or of any other `table`.
    """

    file: str
    kind: str
    engine: str
    rows: int
    date: datetime.date | None
    sitemap: str | None
    section: str | None
    new: bool
    columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class ImportedLogs:
    """What the logs held together: each crawler's `visits`, on this many `days`.

    `broken` lines were passed over. `impostors` came from outside their crawler's addresses.
    """

    visits: Mapping[str, int]
    days: int
    broken: int
    impostors: int


@dataclass(frozen=True)
class ImportResult:
    """`findings` names the rows that were left out."""

    store: Path
    imports: tuple[Imported, ...]
    findings: tuple[Finding, ...]
    logs: ImportedLogs | None = None


def import_files(
    paths: Iterable[Address],
    path: Path,
    now: float,
    section: str | None,
    site: str | None,
    engine: str | None,
    date: datetime.date | None,
    bot_ranges: Sequence[Address] = (),
) -> ImportResult:
    """Read every file, and only then save them all in the store at `path`."""
    if engine:
        engine_named(engine)
    if site and re.fullmatch(r"[\w-]+(?:\.[\w-]+)+/?", site.strip()):  # a bare host
        site = properties.DOMAIN + site.strip().rstrip("/")
    given_site, site, faults = site, site and properties.checked(site), Faults()
    address = Site.parse(given_site) if given_site else None
    latest = day_of(now + DAY)  # it is tomorrow somewhere
    if date and date > latest:
        raise ConfigError(f"--date {date} is in the future. Give the day that the table was made.")
    log_paths, table_paths = _logs_and_tables(paths)
    ranges = [read_ranges(each) for each in bot_ranges if log_paths]
    origin = f"{address.scheme}://{address.host}/" if address else None
    reader = CrawlReader(faults, origin, bool(section))

    def save(export: Export, store: Store) -> Imported:
        is_unfiltered = export.sitemap == ""
        if section and is_unfiltered:
            faults.add(breach(UNFILTERED, export.name))
        e = replace(export, day=export.day or date)
        if engine and e.kind != "totals" and e.engine == "google":
            e = replace(e, engine=engine)
        digest = digest_of(e, store)
        if e.day and e.day > latest:
            faults.add(breach(FUTURE, f"{export.name}: {e.day}"))
            if e.kind != "totals":  # or no later table could ever replace it
                e = replace(e, day=date, rows=e.rows.drop("day", strict=False))
        e = replace(
            e,
            name=_short(e.name),
            site=_site(e) or site,
            section=section if e.kind == "totals" and not is_unfiltered else None,
            at=now,
        )
        figures = (e.kind, e.engine, e.height, e.day, e.sitemap or None, e.section)
        return Imported(export.name, *figures, store.add_export(digest, e))

    def save_crawl(crawl: Crawl, store: Store) -> Imported:
        digest, e = as_export(crawl)
        is_new = store.add_export(digest, replace(e, name=_short(e.name), day=date, at=now))
        kind, columns = "crawl" if crawl.is_crawl else "table", shown_columns(e)
        return Imported(e.name, kind, e.engine, e.height, date, None, None, is_new, columns)

    with new_spill() as spill:
        logs = read_logs(log_paths, spill, site=given_site, ranges=ranges)
        found = [export for bundle in bundles(table_paths, spill) for export in reader.read(bundle)]
        with Store(path) as saved:
            imported = [save(export, saved) for export in found]
            imported += (save_crawl(crawl, saved) for crawl in reader.crawls)
            if not log_paths:
                return ImportResult(path, tuple(imported), faults.findings())
            with run_lock(path, "logs", lambda: None):  # a day's hits are read, added to and saved
                is_new = save_logs(saved, logs, address.hostname if address else None, now)
    for file in logs.files:
        last = max(file.days, default=None)
        imported.append(
            Imported(file.name, "log", ANY_ENGINE, file.lines, last, None, None, is_new)
        )
    return ImportResult(path, tuple(imported), (*faults.findings(), *_broken(logs)), _summary(logs))


def _logs_and_tables(paths: Iterable[Address]) -> tuple[list[Path], list[Path]]:
    logs, tables = [], []
    for given in dict.fromkeys(map(Path, paths)):
        files = sorted([*given.glob("*"), *given.glob("*/*")]) if given.is_dir() else [given]
        files = [each for each in files if each == given or not each.name.startswith((".", "~$"))]
        found = [each for each in files if is_access_log(each)]
        logs += found
        if not found:
            tables.append(given)
        else:
            tables += (x for x in files if x not in found and x.suffix.lower() in _TABLE_SUFFIXES)
    return logs, tables


def _summary(logs: Logs) -> ImportedLogs:
    return ImportedLogs(
        dict(logs.visits.most_common()), len(logs.days), logs.broken, logs.impostors
    )


def _broken(logs: Logs) -> Iterator[Finding]:
    # A line is not shown, since it holds a visitor's address.
    places = [Example(file.name, file.first_broken, "") for file in logs.files if file.broken]
    if places:
        rule = BROKEN_LINE
        yield Finding(
            rule=rule.id,
            severity=rule.severity,
            message=rule.message,
            advice=rule.advice,
            count=logs.broken,
            examples=tuple(places[:5]),
        )


def _site(export: Export) -> str | None:
    url = export.sitemap or (export.rows["url"].first() if "url" in export.rows.columns else None)
    try:
        return properties.checked(export.site or origin_of(str(url)))
    except ConfigError:
        return None


def _short(name: str) -> str:
    """Leave out the folders, which a report for a client should not show."""
    return Path(name).name
