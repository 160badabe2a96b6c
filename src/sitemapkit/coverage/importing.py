"""The work of `import`: name, date and save the exports that the readers found."""

import datetime
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.faults import Faults, breach
from sitemapkit.core.findings import Finding, Rule
from sitemapkit.coverage.clock import DAY, day_of
from sitemapkit.coverage.engines import engine_named
from sitemapkit.coverage.engines.google import properties
from sitemapkit.coverage.imports.bundles import bundles
from sitemapkit.coverage.imports.console import exports
from sitemapkit.coverage.keys import hosts
from sitemapkit.coverage.store import Export, Store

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


@dataclass(frozen=True)
class Imported:
    """One export. `rows` counts its URLs, or the days of its totals.

    `new` is false if the store had it already. Totals with neither a `sitemap` nor a `section`
    count for the whole site.
    """

    file: str
    kind: str
    engine: str
    rows: int
    date: datetime.date | None
    sitemap: str | None
    section: str | None
    new: bool


@dataclass(frozen=True)
class ImportResult:
    """`findings` names the rows that were left out."""

    store: Path
    imports: tuple[Imported, ...]
    findings: tuple[Finding, ...]


def import_files(
    paths: Iterable[Address],
    path: Path,
    now: float,
    section: str | None,
    site: str | None,
    engine: str | None,
    date: datetime.date | None,
) -> ImportResult:
    """Read every file, and only then save them all in the store at `path`."""
    if engine:
        engine_named(engine)
    site, faults = site and properties.checked(site), Faults()
    latest = day_of(now + DAY)  # it is tomorrow somewhere
    if date and date > latest:
        raise ConfigError(f"--date {date} is in the future. Give the day that the table was made.")
    found = [each for bundle in bundles(paths) for each in exports(bundle, faults, bool(section))]

    imported = []
    with Store(path) as saved:
        for export in found:
            is_unfiltered = export.sitemap == ""
            if section and is_unfiltered:
                faults.add(breach(UNFILTERED, export.name))
            e = replace(export, day=export.day or date)
            if engine and e.kind != "totals" and e.engine == "google":
                e = replace(e, engine=engine)
            digest = _digest(e)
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
                facts={**e.facts, **_hosts(e)},
            )
            figures = (e.kind, e.engine, e.rows.height, e.day, e.sitemap or None, e.section)
            imported.append(Imported(export.name, *figures, saved.add_export(digest, e)))
    return ImportResult(path, tuple(imported), faults.findings())


def _site(export: Export) -> str | None:
    url = export.sitemap or (export.rows["url"].first() if "url" in export.rows.columns else None)
    try:
        return properties.checked(export.site or "/".join(str(url).split("/")[:3]))
    except ConfigError:
        return None


def _hosts(export: Export) -> dict[str, list[str]]:
    """Note a table's hosts, so that the report on another site need not load it."""
    if "url" not in export.rows.columns:
        return {}
    return {"hosts": hosts(export.rows["url"]).drop_nulls().unique().sort().to_list()}


def _digest(export: Export) -> str:
    """Name an export by its content, so that a renamed or repacked copy is the same one."""
    facts = f"{export.kind} {export.engine} {export.day} {export.sitemap}\n"
    tables = export.rows.sort(export.rows.columns).write_csv() + export.reasons.write_csv()
    return hashlib.sha256((facts + tables).encode()).hexdigest()


def _short(name: str) -> str:
    """Leave out the folders, which a report for a client should not show."""
    return Path(name).name
