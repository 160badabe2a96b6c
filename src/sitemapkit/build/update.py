"""Applies a delta to the published tree, without the whole list of URLs."""

from collections.abc import Iterable

import polars as pl

from sitemapkit.build.plan.filling import Load
from sitemapkit.build.previous.readback import PublishedFile
from sitemapkit.build.run import Run
from sitemapkit.core import mark, urltext
from sitemapkit.core.errors import ConfigError, SourceError
from sitemapkit.sections.labels import Labeller


class UrlSet:
    """URLs that many batches are looked up in. Hashes find them, and their text confirms it."""

    def __init__(self, batches: Iterable[pl.Series]) -> None:
        urls = urltext.identity(
            pl.concat([pl.Series(dtype=pl.String), *batches]).drop_nulls().unique()
        )
        self._urls = urls.gather(urls.hash().arg_sort())
        self.keys = self._urls.hash()

    def contains(self, urls: pl.Series) -> pl.Series:
        """Tell which of the URLs are in the set."""
        if self.keys.is_empty():
            return pl.repeat(False, len(urls), eager=True)
        urls = urltext.identity(urls)
        places = self.keys.search_sorted(urls.hash(), "left").clip(0, len(self.keys) - 1)
        return self._urls.gather(places).eq_missing(urls)


def carry_over(run: Run, touched: UrlSet, everything: bool) -> None:
    """Keep the entries that the delta does not touch; with `everything`, in the ledger."""
    previous, target = run.previous, run.target
    if not previous.files:
        raise SourceError(
            f"{target.previous or target.out.address()} holds no sitemaps of ours to update. "
            "Build from the whole list first."
        )
    if previous.base_url not in (None, target.base_url):
        raise ConfigError(
            f"The tree was published at {previous.base_url}, and an update cannot move it. "
            "Give that as --base-url, or build from the whole list."
        )
    run.is_update = True
    run.old_hashes = previous.scan(run.ledger.spill, target.progress, touched.contains)
    for file in previous.files:
        if file.damaged:
            raise SourceError(
                f"{previous.place.address(file.name)} is missing or damaged, so an update would "
                "lose its URLs. Build from the whole list."
            )
        run.namespaces |= file.namespaces
        run.lines &= file.lines and not file.stale

    # Untouched entries join the ledger only if some of them may have to move.
    def tight(file: PublishedFile) -> bool:
        name = mark.part_name(file.slug, file.number or 0, target.gzip)
        tags = Load(bytes=sum(map(len, run.wrapping()(name, file.section))))
        return not (file.load + tags).fits(target.limits)

    if not (everything or target.repack or previous.interrupted or any(map(tight, previous.files))):
        return
    labeller, pages, delta = Labeller(), run.ledger.pages, len(run.ledger.pages)
    for file in previous.files:
        rows = previous.entries(file)
        rows = rows.filter(file.is_untouched(rows.height))
        labels = labeller.labels(
            rows.with_columns(section=pl.lit(file.section, pl.String)), target.base_url
        )
        run.ledger.add(run.ledger.draft(rows["loc"], rows["xml"], labels, rows["news"]))
        file.untouched = Load()
    pages[:] = pages[delta:] + pages[:delta]  # the order in which they would be written anyway
    run.old_hashes = previous.scan(run.ledger.spill, target.progress)
