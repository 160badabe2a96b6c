"""Crawls and other tables of URLs in the store. Rows are sorted by key, to be searched."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cached_property

import polars as pl
import polars.selectors as cs

from sitemapkit.coverage.crawls.reading import MAX_CATEGORIES, Crawl
from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.keys import among, hosts, keys
from sitemapkit.coverage.matching import Checklist, Lookup, bare_hosts, on_hosts
from sitemapkit.coverage.pages.columns import COLUMNS
from sitemapkit.coverage.store import Export, StoredExport

CRAWL = "crawl"
ANY_ENGINE = "any"
_CANONICAL = "declared_canonical"
_IS_CANONICAL = "is_own_canonical"  # most pages name themselves, and that text is not stored
_RESERVED = {*COLUMNS, _IS_CANONICAL, "key", "age", "subfolder", "language"}


def as_export(crawl: Crawl) -> tuple[str, Export]:
    """Return a table in its stored form, with a name for its content."""
    url, canonical = pl.col("url"), pl.col("canonical")
    own = (_compact(crawl.rows[name], crawl.own_columns) for name in crawl.own_columns)
    # A crawler that is also given the sitemaps lists their unlinked URLs, with no depth.
    reached = pl.col("depth").is_not_null() if crawl.rows["depth"].count() else pl.lit(True)
    rows = crawl.rows.select(
        keys(crawl.rows["url"]),
        *("url", "depth", "inlinks", "words", "indexable"),
        pl.col("status").alias("http_status"),
        (reached if crawl.is_crawl else pl.lit(None, pl.Boolean)).alias("reached"),
        pl.when(canonical != url).then(canonical).alias(_CANONICAL),
        (canonical == url).alias(_IS_CANONICAL),
        *own,
    )
    rows = pl.DataFrame([_narrowed(column) for column in rows if column.count()]).sort("key")
    by_size = hosts(crawl.rows["url"]).drop_nulls().value_counts()
    facts = {
        "hosts": by_size.sort("count", "host", descending=True)["host"].to_list(),
        "columns": rows.columns[2:],
        "urls": rows.height,
    }
    content = rows.with_columns(pl.col(pl.Categorical).cast(pl.String)).hash_rows().sum()
    digest = hashlib.sha256(f"{CRAWL} {rows.columns} {content}".encode()).hexdigest()
    return digest, Export(crawl.name, CRAWL, rows, engine=ANY_ENGINE, facts=facts)


def shown_columns(export: Export) -> tuple[str, ...]:
    """Return the names under which `pages` shows a table's columns."""
    names = (_CANONICAL if name == _IS_CANONICAL else name for name in export.facts["columns"])
    return tuple(name for name in dict.fromkeys(names) if name != "reached")


def _narrowed(column: pl.Series) -> pl.Series:
    return column.shrink_dtype() if column.dtype.is_signed_integer() else column


def _compact(column: pl.Series, taken: Sequence[str]) -> pl.Series:
    name = column.name
    while name in _RESERVED or (name != column.name and name in taken):
        name += " (2)"
    is_category = column.dtype == pl.String and column.n_unique() <= MAX_CATEGORIES
    return (column.cast(pl.Categorical) if is_category else column).alias(name)


class Crawls:
    """A site's latest crawl and its latest table of each other shape. Older ones are not read."""

    def __init__(self, context: Context) -> None:
        self._store, self._survey = context.store, context.survey
        self._hosts = bare_hosts(context.survey.hosts)
        stored = context.store.exports(CRAWL, ANY_ENGINE)
        # A crawl also lists the other sites that it links to, so only its main host counts.
        ours = [
            each
            for each in stored
            if self._hosts & bare_hosts(each.facts["hosts"][: 1 if _is_crawl(each) else None])
        ]
        self.tables = _latest(ours)
        """The newest first."""
        crawls = list(filter(_is_crawl, self.tables))
        self.crawls = [each for each in crawls if "depth" in each.facts["columns"]] or crawls
        self._crawled_hosts = bare_hosts(h for each in self.crawls for h in each.facts["hosts"])

    def reached(self, pages: pl.DataFrame) -> pl.Series:
        """Tell for each `key` and `loc` whether the crawl reached it; null on other hosts."""
        return self.on_crawled_hosts(pages, self._reach.find(pages["key"])["reached"])

    def on_crawled_hosts(self, pages: pl.DataFrame, reached: pl.Series) -> pl.Series:
        """Count the URLs that the crawl lacks as not reached, unless it was never on their host."""
        reached = reached.fill_null(False)
        if self._hosts <= self._crawled_hosts:
            return reached
        return reached.set(~on_hosts(pages["loc"], self._crawled_hosts), None)

    def prepare(self) -> None:
        """Load what `reached` needs, before threads call it."""
        self._reach.find(self._survey.excluded_keys)  # the sitemaps do list those

    def unlisted(self) -> Iterator[pl.Series]:
        """Yield the indexable pages that `reached` was never asked about."""
        wanted = self._reach.unlisted().filter("indexable")["key"]
        for export in self.crawls:
            if wanted.is_empty():
                break
            found = []
            for part in self._store.parts(export, ["key", "url"]):
                rows = part.filter(among(part["key"], wanted))
                found.append(rows["key"])
                yield rows["url"].filter(on_hosts(rows["url"], self._hosts))
            wanted = wanted.filter(~among(wanted, pl.concat(found)))

    def columns(self, wanted: pl.Series | None = None) -> "CrawlColumns":
        """Load the tables' columns for the sorted keys, or for all URLs."""
        layers = []
        for export in self.tables:
            names = [n for n in export.facts["columns"] if n != "reached" or export in self.crawls]
            dense, sparse = [], []
            for part in self._store.parts(export, ["key", *names]):
                rows = part if wanted is None else part.filter(among(part["key"], wanted))
                dense.append(rows.drop(_CANONICAL, strict=False))
                if _CANONICAL in names:
                    sparse.append(rows.select("key", _CANONICAL).drop_nulls())
            layers += [_joined(parts) for parts in (dense, sparse) if parts]
        return CrawlColumns(layers)

    @cached_property
    def _reach(self) -> Checklist:
        parts = []
        for export in self.crawls:
            names = [name for name in ("reached", "indexable") if name in export.facts["columns"]]
            for part in self._store.parts(export, ["key", *names]):
                unknown = {} if "indexable" in names else {"indexable": False}
                parts.append(part.with_columns(**unknown))
        rows = pl.concat(parts)
        if len(self.crawls) > 1:
            rows = rows.sort("key", "reached", descending=[False, True])
            rows = rows.filter(pl.col("key").ne_missing(pl.col("key").shift()))
        return Checklist(rows)


class CrawlColumns:
    """The columns of several tables. Where two have a value for a URL, the newer counts."""

    def __init__(self, layers: Sequence[pl.DataFrame]) -> None:
        self._layers = [Lookup(rows) for rows in layers]

    def of(self, pages: pl.DataFrame) -> list[pl.Series]:
        """Return the columns for rows of `key` and `loc`. Any thread may call it."""
        found: dict[str, pl.Series] = {}
        for layer in self._layers:
            rows = layer.find(pages["key"])
            for column in rows.cast({cs.categorical(): pl.String, cs.integer(): pl.Int64}):
                newer = found.setdefault(column.name, column)
                if newer is not column:
                    found[column.name] = _merged(newer, column)
        if (is_own := found.pop(_IS_CANONICAL, None)) is not None:
            other = found.get(_CANONICAL, pages["loc"].clear(pages.height))
            found[_CANONICAL] = pages["loc"].zip_with(is_own.fill_null(False), other)
        return [column.alias(name) for name, column in found.items()]


def _merged(newer: pl.Series, older: pl.Series) -> pl.Series:
    if newer.name == "reached":
        return pl.select(pl.max_horizontal(newer, older)).to_series()
    if newer.dtype != older.dtype and not (newer.dtype.is_numeric() and older.dtype.is_numeric()):
        newer, older = newer.cast(pl.String), older.cast(pl.String)
    return newer.fill_null(older)


def _joined(parts: list[pl.DataFrame]) -> pl.DataFrame:
    """Join parts a column at a time, so that the table is never in memory twice."""
    rows = pl.concat(parts, rechunk=False)
    parts.clear()
    return pl.DataFrame([rows.drop_in_place(name).rechunk() for name in rows.columns])


def _is_crawl(export: StoredExport) -> bool:
    return "reached" in export.facts["columns"]


def _latest(exports: Sequence[StoredExport]) -> list[StoredExport]:
    """Keep the newest of each series, with those that were imported along with it."""
    newest: dict[object, tuple[float, float]] = {}
    kept = []
    for export in sorted(exports, key=lambda each: (each.moment, each.at))[::-1]:
        columns = export.facts["columns"]
        shape = "depth" in columns if _is_crawl(export) else frozenset(columns)
        series = (export.facts["hosts"][0].removeprefix("www."), shape)
        if newest.setdefault(series, (export.moment, export.at)) == (export.moment, export.at):
            kept.append(export)
    return kept
