"""Finds the crawls and the users' own columns among the tables that `import` is given."""

import re
from dataclasses import replace

from sitemapkit.core.faults import Faults, breach
from sitemapkit.core.findings import Rule
from sitemapkit.coverage.crawls.reading import Crawl, is_crawl, read_crawl
from sitemapkit.coverage.imports import cells
from sitemapkit.coverage.imports.bundles import Bundle
from sitemapkit.coverage.imports.console import exports
from sitemapkit.coverage.imports.large_tables import renamed
from sitemapkit.coverage.store import Export
from sitemapkit.tables.crawler_columns import crawler_columns
from sitemapkit.tables.table import Table

NO_STATUS = Rule(
    "import-no-status",
    "warning",
    "No status was read: this column does not say whether a URL is indexed",
    "If it is meant to, write indexed or not indexed in it.",
)
_STATUS = r"status|статус"
_OF_STATUSES = rf"{_STATUS}|state|(?:is )?indexed|verdict|reason|причина|date|дата"


class CrawlReader:
    """Reads tables, keeps the `crawls` among them, and returns the other exports."""

    def __init__(self, faults: Faults, site: str | None, has_section: bool) -> None:
        self._faults, self._site, self._has_section = faults, site, has_section
        self._offered: set[str] = set()
        self.crawls: list[Crawl] = []

    def read(self, bundle: Bundle) -> list[Export]:
        """Read the tables of one download."""
        bundle = replace(bundle, tables=list(map(_with_plain_names, bundle.tables)))
        found = exports(bundle, self._faults, self._has_section, self._take)
        for table in bundle.tables:  # a crawl that also has impressions
            if table.name not in self._offered and "loc" in table.fields and is_crawl(table):
                self._take(table, None)
        return found

    def _take(self, table: Table, statuses: Export | None) -> bool:
        self._offered.add(table.name)
        if (
            statuses
            and statuses.engine == "yandex"
            and cells.named(table, "http ?code") is not None
        ):
            return False  # Yandex's own columns follow from a page's status
        used = statuses.facts["used"] if statuses else []
        further = table.cells.drop(table.fields["loc"], *used).columns
        if all(re.fullmatch(_OF_STATUSES, name.lower()) for name in further):
            return False
        fields = {field: name for field, name in table.fields.items() if name not in used}
        table = _with_http_status(replace(table, cells=table.cells.drop(used), fields=fields))
        unread = cells.named(table, _STATUS)
        if not statuses and not is_crawl(table) and unread is not None:
            self._faults.add(breach(NO_STATUS, table.name, value=unread.name))
        return self._keep(read_crawl(table, self._site), statuses)

    def _keep(self, crawl: Crawl, statuses: Export | None) -> bool:
        if statuses and not crawl.columns["depth"].count:
            # Such a list is often filtered by status, so it says nothing of the URLs that it lacks.
            crawl = replace(crawl, is_crawl=False)
        known = (column for name, column in crawl.columns.items() if name not in ("key", "url"))
        if not any(column.count for column in (*known, *crawl.own.values())):
            return False
        if not statuses:  # or they have named these rows already
            self._faults.merge(crawl.skipped)
        self.crawls.append(crawl)
        return True


def _with_plain_names(table: Table) -> Table:
    """Put in brackets the names of columns that Polars would read as patterns."""
    names = {n: f"({n})" for n in table.cells.columns if re.fullmatch(r"(?s)\*|\^.*\$", n)}
    return renamed(table, names) if names else table


def _with_http_status(table: Table) -> Table:
    """Read a column named status as the HTTP status, if that is what it holds."""
    column = cells.named(table, _STATUS)
    if column is None or "status_code" in crawler_columns(table.cells.columns):
        return table
    if not cells.mostly(cells.matches(column.drop_nulls(), r"^[1-5]\d\d$")):
        return table
    fields = {field: name for field, name in table.fields.items() if name != column.name}
    table = renamed(table, {column.name: "status_code"})
    return replace(table, fields={**fields, "status_code": "status_code"})
