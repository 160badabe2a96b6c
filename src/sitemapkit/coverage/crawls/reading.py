"""Reads a crawler's export, or any table of URLs with further columns."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from sitemapkit.core.addresses import NOWHERE
from sitemapkit.core.errors import SourceError
from sitemapkit.core.faults import Faults, Summary, breaches
from sitemapkit.core.spill import Spill
from sitemapkit.core.table import copied, patch, present
from sitemapkit.core.urltext import identity, repair
from sitemapkit.coverage.crawls.own_columns import is_outcome, typed
from sitemapkit.coverage.imports.cells import named
from sitemapkit.coverage.imports.large_tables import by_url, map_parts, spill_of
from sitemapkit.coverage.imports.statuses import NOT_URL
from sitemapkit.coverage.keys import keys_of_identities
from sitemapkit.coverage.spilled import SpilledRows
from sitemapkit.rules import exclusions
from sitemapkit.tables.crawler_columns import crawler_columns
from sitemapkit.tables.crawls import FIELDS, with_verdicts
from sitemapkit.tables.numbers import whole_numbers
from sitemapkit.tables.table import Table

CRAWL = pl.Schema(
    {
        "url": pl.String,
        "depth": pl.Int32,
        "inlinks": pl.Int32,
        "words": pl.Int32,
        "status": pl.Int16,
        "canonical": pl.String,  # null if it is the URL itself, as on most pages
        "is_own_canonical": pl.Boolean,
        "indexable": pl.Boolean,  # null if the table does not tell, or the page did not answer
    }
)
MAX_CATEGORIES = 200  # a crawler's column of text with more values is a title or the like
_SAMPLE = 1_000
_COUNTS = ("depth", "inlinks", "words")
_KEPT_AS_OWN = ("response_time", "near_duplicates")
_OWN = "own:"  # keeps the user's names apart from ours while rows are sorted


class Column:
    """The values of one column, in parts. They can be gone through any number of times."""

    def __init__(self, spill: Spill | None, parts: Iterable[pl.Series] = ()) -> None:
        self._parts = SpilledRows(spill)
        self.count = 0
        """The number of values that are not null."""
        for part in parts:
            self.add(part)

    def add(self, part: pl.Series) -> None:
        """Take the next part."""
        self._parts.add(part.alias("value").to_frame())
        self.count += part.count()

    def __iter__(self) -> Iterator[pl.Series]:
        return (rows.to_series() for rows in self._parts)

    def is_category(self) -> bool:
        """Tell whether it is text with few different values."""
        distinct = pl.Series("value", dtype=pl.String)
        for part in self:
            if part.dtype != pl.String:
                return False
            if len(distinct := distinct.append(part).unique()) > MAX_CATEGORIES:
                return False
        return True


@dataclass(frozen=True)
class Crawl:
    """A row for each URL, sorted by key. `columns` has `key` and those of `CRAWL`.

    `own` has the table's further columns. Only a crawler's export, `is_crawl`, says anything of the
    URLs that it lacks. `skipped` has the rows with no web address.
    """

    name: str
    columns: Mapping[str, Column]
    own: Mapping[str, Column]
    is_crawl: bool
    skipped: Sequence[Summary]


def read_crawl(table: Table, site: str | None = None) -> Crawl:
    """Read a table of any size. Paths are resolved against `site`."""
    if table.cells.is_empty():
        raise SourceError(f"{table.name} has no rows. Export it again.")
    known, is_export, spill = _known_columns(table), is_crawl(table), spill_of(table)
    used = {table.fields["loc"], *(name for f, name in known.items() if f not in _KEPT_AS_OWN)}
    if "status_code" in known and (phrases := named(table, "status")) is not None:
        used |= {phrases.name} if (phrases == "OK").any() else set()  # it repeats the code
    own_names = [
        column.name
        for column in table.cells
        if column.name not in used and not is_outcome(column.name)
        if not (is_export and _is_free_text(column))  # such as titles and descriptions
    ]

    def read(part: Table) -> tuple[pl.DataFrame, list[Summary]]:
        rows = _rows(part, known, site or NOWHERE)
        rows = rows.with_columns(part.cells[name].alias(_OWN + name) for name in own_names)
        is_url = ~rows["url"].str.starts_with(NOWHERE).fill_null(True)
        others = pl.DataFrame({"line": part.lines, "url": part["loc"]}).filter(~is_url)
        found = map(Faults().summary, breaches(NOT_URL, part.name, others, "url"))
        return rows.filter(is_url), [replace(each, first=copied(each.first)) for each in found]

    skipped, columns = list[Summary](), defaultdict[str, Column](lambda: Column(spill))

    def frames() -> Iterator[pl.DataFrame]:
        for rows, found in map_parts(table, read):
            skipped.extend(found)
            yield rows

    for rows in by_url(spill, frames(), _once_each, lambda rows: _once_each(rows).sort("key")):
        for column in rows.drop("line"):
            columns[column.name].add(column)
    if not columns["url"].count:
        raise SourceError(f"{table.name} has no full URL. If it lists paths, pass --site.")
    own = {}
    for name in own_names:
        if (texts := columns.pop(_OWN + name)).count:
            values = Column(spill, typed(texts))
            is_text = next(iter(values)).dtype == pl.String
            if not (is_export and is_text and not values.is_category()):
                own[f"{name} (2)" if name in CRAWL else name] = values
    return Crawl(table.name, dict(columns), own, is_export, skipped)


def _once_each(rows: pl.DataFrame) -> pl.DataFrame:
    """Two spellings of a URL are one page, which is as deep as the nearer of them."""
    if rows["key"].n_unique() == rows.height:
        return rows
    nearest_first = rows.sort("depth", nulls_last=True, maintain_order=True)
    return copied(nearest_first.filter(pl.col("key").is_first_distinct()))


def is_crawl(table: Table) -> bool:
    """Tell whether a table's columns are those of a crawler's export."""
    return not _known_columns(table).keys().isdisjoint(("status_code", "indexability", "depth"))


def _is_free_text(column: pl.Series) -> bool:
    is_varied = column.dtype == pl.String and column.n_unique() > MAX_CATEGORIES
    return is_varied and next(typed([column.drop_nulls().head(_SAMPLE)])).dtype == pl.String


def _known_columns(table: Table) -> dict[str, str]:
    # The table reader has also looked at the cells, so its choice of these columns is better.
    judged = {field: name for field, name in table.fields.items() if field in FIELDS}
    named = crawler_columns(table.cells.columns).items()
    by_name = {f: name for f, name in named if not judged or f not in FIELDS or f == "canonical"}
    return by_name | judged


def _rows(table: Table, known: dict[str, str], base: str) -> pl.DataFrame:
    def cells(field: str) -> pl.Series:
        return table.cells[known[field]] if field in known else table["loc"].clear(len(table.lines))

    urls = identity(repair(table["loc"], base), repaired=True)
    canonical = cells("canonical")
    is_path = canonical.str.contains("^/(?:[^/]|$)").fill_null(False)
    origins = urls.filter(is_path).str.extract("^[a-z]+://[^/]+", 0)
    canonical = patch(canonical, is_path, lambda paths: origins + paths)
    canonical = patch(canonical, canonical.ne_missing(urls) & canonical.is_not_null(), identity)
    rows = pl.DataFrame(
        {
            "url": urls,
            **{field: whole_numbers(cells(field)) for field in _COUNTS},
            "status": cells("status_code").str.extract(r"^([0-9]{3}|0)\b"),
            "canonical": pl.select(pl.when(canonical != urls).then(canonical)).to_series(),
            "is_own_canonical": canonical == urls,
        }
    )
    told = pl.DataFrame({"loc": urls, **{f: cells(f) for f in FIELDS if f in known}})
    rows = rows.with_columns(indexable=_indexable(told.with_columns(canonical=canonical)))
    rows = rows.cast(dict(CRAWL.items()), strict=False)
    return rows.with_columns(keys_of_identities(urls), line=table.lines)


def _indexable(told: pl.DataFrame) -> pl.Series:
    verdict = with_verdicts(told)["verdict"]
    has_answer = (pl.col(f).is_not_null() for f in present(told, ("status_code", "indexability")))
    is_known = pl.any_horizontal(verdict.is_not_null(), *has_answer)
    is_known &= verdict.ne_missing(exclusions.UNANSWERED.id)
    return told.select(pl.when(is_known).then(verdict.is_null())).to_series()
