"""Turn lists of URLs into sitemaps by section, under indexes."""

from dataclasses import dataclass

from sitemapkit.build.intake.options import BuildOptions
from sitemapkit.build.options import signature_of
from sitemapkit.build.pipeline import run_build
from sitemapkit.build.result import BuildResult
from sitemapkit.tables.columns import SourceColumns


@dataclass(frozen=True)
class SourceCount:
    """How many rows a file or a query gave. Rows given as objects have the name "rows"."""

    name: str
    rows: int


@dataclass(frozen=True)
class Built(BuildResult):
    """What `build` returns: also the rows of each source, and which of its columns were used."""

    columns: tuple[SourceColumns, ...]
    sources: tuple[SourceCount, ...] = ()


@signature_of(BuildOptions)
def build(options: BuildOptions) -> Built:
    """Publish `rows` as sitemaps in `out`, whose public address is `base_url`.

    `rows`, `update` and `remove` each take a SOURCE, a frame, a dict of columns, or an iterable
    of paths, frames, URLs, mappings or tuples.
    Without `rows` or a query, the other two change the published tree.
    `columns` maps a field to a column's name or number, or to None to leave it out. The rest
    are the command's options.
    If it raises, the published tree is valid, and unchanged unless the error is a
    `PartialPublishError`.
    """
    result, reading = run_build(options)
    counts = dict(reading.row_counts)
    if (unnamed := result.rows - sum(counts.values())) > 0:
        counts["rows"] = unnamed
    sources = tuple(SourceCount(name, rows) for name, rows in counts.items())
    return Built(**vars(result), columns=tuple(reading.columns.sources.values()), sources=sources)
