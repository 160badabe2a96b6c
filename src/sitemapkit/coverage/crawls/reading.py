"""Reads a crawler's export, or any table of URLs with further columns."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from sitemapkit.core.addresses import NOWHERE
from sitemapkit.core.errors import SourceError
from sitemapkit.core.table import patch, present
from sitemapkit.core.urltext import identity, repair
from sitemapkit.coverage.crawls.own_columns import is_outcome, typed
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
        "canonical": pl.String,
        "indexable": pl.Boolean,  # null if the table does not tell, or the page did not answer
    }
)
MAX_CATEGORIES = 200  # a crawler's column of text with more values is a title or the like
_SAMPLE = 1_000
_COUNTS = ("depth", "inlinks", "words")
_KEPT_AS_OWN = ("response_time", "near_duplicates")


@dataclass(frozen=True)
class Crawl:
    """`rows` has one row for each URL: the columns of `CRAWL`, and then the table's own.

    Only a crawler's export, `is_crawl`, says anything of the URLs that it lacks. `skipped` has the
    `line` and `url` of each row with no web address.
    """

    name: str
    rows: pl.DataFrame
    is_crawl: bool
    skipped: pl.DataFrame

    @property
    def own_columns(self) -> list[str]:
        """The names of the further columns."""
        return self.rows.columns[len(CRAWL) :]


def read_crawl(parts: Iterable[Table], site: str | None = None) -> Crawl:
    """Read a table, whole or in parts. Paths are resolved against `site`."""
    name, frames, skipped, is_export = "The table", [], [], False
    free_text: set[str] = set()
    for table in parts:
        name, is_export = table.name, is_export or is_crawl(table)
        rows = _rows(table, _known_columns(table), site or NOWHERE)
        if is_export:  # titles and descriptions would fill the memory
            free_text |= {
                c.name for c in rows.drop(*CRAWL, *free_text, strict=False) if _is_free_text(c)
            }
        is_url = ~rows["url"].str.starts_with(NOWHERE).fill_null(True)
        frames.append(rows.drop(free_text, strict=False).filter(is_url))
        skipped.append(pl.DataFrame({"line": table.lines, "url": table["loc"]}).filter(~is_url))
    if not any(map(len, frames)) and not any(map(len, skipped)):
        raise SourceError(f"{name} has no rows. Export it again.")
    if not any(map(len, frames)):
        raise SourceError(f"{name} has no full URL. If it lists paths, pass --site.")
    rows = pl.concat(frames, how="diagonal").drop(free_text, strict=False)
    if rows["url"].hash().n_unique() < rows.height:
        # Two spellings of a URL are one page, which is as deep as the nearer of them.
        rows = rows.sort("depth", nulls_last=True, maintain_order=True)
        rows = rows.unique("url", keep="first", maintain_order=True)
    own = (typed(column) for column in rows.drop(CRAWL.names()) if column.count())
    own = (column for column in own if not (is_export and _is_free_text(column)))
    return Crawl(name, rows.select(*CRAWL, *own), is_export, pl.concat(skipped))


def is_crawl(table: Table) -> bool:
    """Tell whether a table's columns are those of a crawler's export."""
    return not _known_columns(table).keys().isdisjoint(("status_code", "indexability", "depth"))


def _is_free_text(column: pl.Series) -> bool:
    is_varied = column.dtype == pl.String and column.n_unique() > MAX_CATEGORIES
    return is_varied and typed(column.drop_nulls().head(_SAMPLE)).dtype == pl.String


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
    canonical = identity(patch(canonical, is_path, lambda paths: origins + paths))
    rows = pl.DataFrame(
        {
            "url": urls,
            **{field: whole_numbers(cells(field)) for field in _COUNTS},
            "status": cells("status_code").str.extract(r"^([0-9]{3}|0)\b"),
            "canonical": canonical,
        }
    )
    told = pl.DataFrame({"loc": urls, **{f: cells(f) for f in FIELDS if f in known}})
    rows = rows.with_columns(indexable=_indexable(told.with_columns(canonical=canonical)))
    used = {table.fields["loc"], *(name for f, name in known.items() if f not in _KEPT_AS_OWN)}
    own = (
        column.alias(f"{column.name} (2)" if column.name in CRAWL else column.name)
        for column in table.cells
        if column.name not in used and not is_outcome(column.name)
    )
    return rows.cast(dict(CRAWL.items()), strict=False).with_columns(own)


def _indexable(told: pl.DataFrame) -> pl.Series:
    verdict = with_verdicts(told)["verdict"]
    has_answer = (pl.col(f).is_not_null() for f in present(told, ("status_code", "indexability")))
    is_known = pl.any_horizontal(verdict.is_not_null(), *has_answer)
    is_known &= verdict.ne_missing(exclusions.UNANSWERED.id)
    return told.select(pl.when(is_known).then(verdict.is_null())).to_series()
