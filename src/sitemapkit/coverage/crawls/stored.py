"""Crawls and other tables of URLs in the store. Rows are sorted by key, to be searched."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import polars as pl
import polars.selectors as cs

from sitemapkit.core.table import copied
from sitemapkit.coverage.crawls.reading import Column, Crawl
from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.keys import hosts
from sitemapkit.coverage.matching import bare_hosts, on_hosts, with_columns_of
from sitemapkit.coverage.pages.columns import COLUMNS
from sitemapkit.coverage.spilled import KeyRanges, Span, total_bytes
from sitemapkit.coverage.store import Export, StoredExport

CRAWL = "crawl"
ANY_ENGINE = "any"
_CANONICAL = "declared_canonical"
_IS_CANONICAL = "is_own_canonical"  # most pages name themselves, and that text is not stored
_JOINED = "crawl:"  # keeps the user's names apart from ours while rows are joined
_RESERVED = {*COLUMNS, _IS_CANONICAL, "key", "age", "subfolder", "language"}


def as_export(crawl: Crawl) -> tuple[str, Export]:
    """Return a table in its stored form, with a name for its content."""
    parts = _StoredParts(crawl)
    by_host: Counter[str] = Counter()
    content = 0
    for rows in parts:
        by_host.update(dict(hosts(rows["url"]).drop_nulls().value_counts().rows()))
        content += int(rows.cast({cs.categorical(): pl.String}).hash_rows().sum())
    facts = {
        "hosts": sorted(by_host, key=lambda host: (by_host[host], host), reverse=True),
        "columns": rows.columns[2:],
        "urls": parts.height,
    }
    digest = hashlib.sha256(f"{CRAWL} {rows.columns} {content % 2**64}".encode()).hexdigest()
    export = Export(crawl.name, CRAWL, rows.clear(), engine=ANY_ENGINE, facts=facts, spilled=parts)
    return digest, export


class _StoredParts:
    """A crawl's filled columns, under their stored names and in their smallest types."""

    def __init__(self, crawl: Crawl) -> None:
        given = crawl.columns
        self.height = given["key"].count
        # A crawler that is also given the sitemaps lists their unlinked URLs, with no depth.
        reached = given["depth" if given["depth"].count else "key"]
        columns = {name: given[name] for name in ("key", "url", "depth", "inlinks", "words")}
        columns |= {"indexable": given["indexable"], "http_status": given["status"]}
        columns |= {"reached": reached} if crawl.is_crawl else {}
        columns |= {_CANONICAL: given["canonical"], _IS_CANONICAL: given["is_own_canonical"]}
        own = {_free_name(name, list(crawl.own)): column for name, column in crawl.own.items()}
        self._columns = {name: column for name, column in (columns | own).items() if column.count}
        self._types = {
            name: _smallest_type(self._columns[name]) for name in list(self._columns)[2:]
        }
        self._types |= {name: pl.Categorical() for name in own if own[name].is_category()}

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for values in zip(*self._columns.values(), strict=True):
            rows = pl.DataFrame(dict(zip(self._columns, values, strict=True)))
            if "reached" in rows.columns:
                rows = rows.with_columns(pl.col("reached").is_not_null())
            yield rows.cast(
                {name: dtype for name, dtype in self._types.items() if name != "reached"}
            )


def shown_columns(export: Export) -> tuple[str, ...]:
    """Return the names under which `pages` shows a table's columns."""
    names = (_CANONICAL if name == _IS_CANONICAL else name for name in export.facts["columns"])
    return tuple(name for name in dict.fromkeys(names) if name != "reached")


def _smallest_type(column: Column) -> pl.DataType:
    if not (dtype := next(iter(column)).dtype).is_signed_integer():
        return dtype
    ends = [end for part in column for end in (part.min(), part.max())]
    return pl.Series(ends, dtype=dtype).shrink_dtype().dtype


def _free_name(given: str, taken: Sequence[str]) -> str:
    name = given
    while name in _RESERVED or (name != given and name in taken):
        name += " (2)"
    return name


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
        self.crawled_hosts = bare_hosts(h for each in self.crawls for h in each.facts["hosts"])

    def on_crawled_hosts(self, pages: pl.DataFrame, reached: pl.Series) -> pl.Series:
        """Count the URLs that the crawl lacks as not reached, unless it was never on their host."""
        reached = reached.fill_null(False)
        if self._hosts <= self.crawled_hosts:
            return reached
        return reached.set(~on_hosts(pages["loc"], self.crawled_hosts), None)

    @property
    def has_other_sites(self) -> bool:
        """Tell whether a crawl lists hosts that the tree does not."""
        return not self.crawled_hosts <= self._hosts

    @cached_property
    def reach_table(self) -> KeyRanges:
        """The rows that `reach` reads."""

        def parts() -> Iterator[pl.DataFrame]:
            for number, export in enumerate(self.crawls):
                for part in self._store.parts(export, ["key", "reached", "indexable"]):
                    indexable = part.get_column("indexable", default=False)
                    crawl = pl.lit(number, pl.UInt16)
                    yield part.select("key", "reached", indexable=indexable, crawl=crawl)

        return KeyRanges(self._survey.spill, parts())

    def reach(self, span: Span) -> pl.DataFrame:
        """Return `key`, `reached`, `indexable` and the first `crawl` that has it, for a span."""
        rows = self.reach_table.get(span)
        if len(self.crawls) == 1:
            return rows
        by_key = rows.sort("reached", descending=True, maintain_order=True).group_by("key")
        return by_key.agg(pl.first("reached", "indexable"), pl.min("crawl"))

    def unlisted(self, span: Span, listed: pl.DataFrame, reach: pl.DataFrame) -> pl.DataFrame:
        """Return the `key` and `crawl` of a span's indexable pages that no sitemap lists."""
        return self._survey.unlisted(span, listed, reach.filter("indexable"))["key", "crawl"]

    def urls(self, unlisted: Iterable[pl.DataFrame]) -> Iterator[pl.Series]:
        """Yield the URLs of those rows of `unlisted` that are on the site's hosts."""
        wanted = KeyRanges(self._survey.spill, unlisted)
        for number, export in enumerate(self.crawls if wanted.height else ()):
            for part in self._store.parts(export, ["key", "url"]):
                own = wanted.get(Span.of(part["key"])).filter(crawl=number)["key"]
                urls = part["url"].filter(part["key"].is_in(own.implode()))
                yield urls.filter(on_hosts(urls, self._hosts))

    def columns(self, wanted: pl.Expr | None = None) -> "CrawlColumns":
        """Load the tables' columns for the rows whose `key` is wanted, or for all."""
        layers = []
        for export in self.tables:
            names = [n for n in export.facts["columns"] if n != "reached" or export in self.crawls]
            parts = self._store.parts(export, ["key", *names])
            rows = parts if wanted is None else (copied(part.filter(wanted)) for part in parts)
            layers.append(KeyRanges(self._survey.spill, rows))
        return CrawlColumns(layers)


class CrawlColumns:
    """The columns of several tables. Where two have a value for a URL, the newer counts."""

    def __init__(self, layers: Sequence[KeyRanges]) -> None:
        self._layers = layers
        self.bytes = total_bytes(layers)

    def joined(self, span: Span, rows: pl.DataFrame) -> pl.DataFrame:
        """Add to rows with a `key` in the span what `of` needs. Any thread may call it."""
        found: dict[str, pl.Series] = {}
        for layer in self._layers:
            for column in with_columns_of(rows.select("key"), layer.get(span)).drop("key"):
                newer = found.setdefault(column.name, column)
                if newer is not column:
                    found[column.name] = _merged(*_widened(pl.DataFrame([newer, column.alias("")])))
        return rows.with_columns(column.alias(_JOINED + name) for name, column in found.items())

    def of(self, pages: pl.DataFrame) -> list[pl.Series]:
        """Return the tables' columns, given rows of `joined` that have their `loc`."""
        joined = _widened(pages.select(cs.starts_with(_JOINED)))
        found = {column.name.removeprefix(_JOINED): column for column in joined}
        if (is_own := found.pop(_IS_CANONICAL, None)) is not None:
            other = found.get(_CANONICAL, pages["loc"].clear(pages.height))
            found[_CANONICAL] = pages["loc"].zip_with(is_own.fill_null(False), other)
        return [column.alias(name) for name, column in found.items()]


def _widened(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.cast({cs.categorical(): pl.String, cs.integer(): pl.Int64})


def _merged(newer: pl.Series, older: pl.Series) -> pl.Series:
    if newer.name == "reached":
        return pl.select(pl.max_horizontal(newer, older)).to_series()
    if newer.dtype != older.dtype and not (newer.dtype.is_numeric() and older.dtype.is_numeric()):
        newer, older = newer.cast(pl.String), older.cast(pl.String)
    return newer.fill_null(older)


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
