"""Take exports, crawls and access logs into the store. It needs no credentials."""

import datetime
import os
from collections.abc import Iterable

from sitemapkit.core.addresses import Address
from sitemapkit.coverage.clock import Clock
from sitemapkit.coverage.importing import ImportResult as ImportResult
from sitemapkit.coverage.importing import import_files
from sitemapkit.coverage.store import store_path


def import_(
    files: Address | Iterable[Address],
    *,
    section: str | None = None,
    site: str | None = None,
    engine: str | None = None,
    date: datetime.date | None = None,
    bot_ranges: Address | Iterable[Address] = (),
    store: Address | None = None,
    clock: Clock | None = None,
) -> ImportResult:
    """Import every file or, if one cannot be read, none.

    `section`, `site` and `date` stand in for what a file does not say itself. `engine` names
    the search engine that a plain table speaks of. `bot_ranges` are files or URLs with
    crawlers' addresses, to verify the visits in access logs.
    """
    paths = [files] if isinstance(files, str | os.PathLike) else files
    ranges = [bot_ranges] if isinstance(bot_ranges, str | os.PathLike) else list(bot_ranges or ())
    now = (clock or Clock()).now()
    return import_files(paths, store_path(store), now, section, site, engine, date, ranges)
