"""Turn lists of URLs into sitemaps by section, under indexes."""

from dataclasses import dataclass

from sitemapkit.build.intake.options import BuildOptions
from sitemapkit.build.options import signature_of
from sitemapkit.build.pipeline import run_build
from sitemapkit.build.result import BuildResult
from sitemapkit.tables.columns import SourceColumns


@dataclass(frozen=True)
class Built(BuildResult):
    """What `build` returns: also which columns of each source it used."""

    columns: tuple[SourceColumns, ...]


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
    result, columns = run_build(options)
    return Built(**vars(result), columns=columns)
