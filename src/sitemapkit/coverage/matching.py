"""Sets what a crawl or a log says of URLs against the sitemaps, a batch at a time."""

import threading
from collections.abc import Collection, Iterable

import polars as pl

from sitemapkit.coverage.keys import hosts, places


class Lookup:
    """Rows that are sorted by their unique `key`. It remembers which ones were asked for."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self.rows = rows.rechunk()
        self._is_listed = pl.zeros(rows.height, pl.UInt8, eager=True)
        self._lock = threading.Lock()

    def find(self, keys: pl.Series) -> pl.DataFrame:
        """Return each key's row, or nulls. Any thread may call it."""
        found = places(keys, self.rows["key"])
        with self._lock:
            self._is_listed.scatter(found.drop_nulls(), 1)
        return self.rows.select(pl.all().gather(found))

    def unlisted(self) -> pl.DataFrame:
        """Return the rows that no call of `find` has asked for."""
        return self.rows.filter(self._is_listed == 0)


def bare_hosts(names: Iterable[str]) -> set[str]:
    """Return hosts without `www.`, since both forms are one site to its owner."""
    return {name.removeprefix("www.") for name in names}


def on_hosts(urls: pl.Series, bare: Collection[str]) -> pl.Series:
    """Tell which URLs are on these hosts, with or without `www.`."""
    return hosts(urls).str.strip_prefix("www.").is_in(list(bare)).fill_null(False)
