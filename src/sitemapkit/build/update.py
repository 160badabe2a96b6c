"""Applies a delta to the published tree, without the whole list of URLs."""

from collections.abc import Iterable

import polars as pl

from sitemapkit.build.plan.filling import Load
from sitemapkit.build.previous.readback import PublishedFile
from sitemapkit.build.run import Run
from sitemapkit.build.xml.verbatim import declare_locally
from sitemapkit.core import mark, protocol, urltext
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


def carry_over(run: Run, touched: UrlSet, adds_links: bool) -> bool:
    """Keep the entries that the delta does not touch, and tell whether the tree has hreflang."""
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
    run.is_update = run.is_scanned = True
    run.old_hashes = previous.scan(run.ledger.spill, target.progress, touched.contains)
    for file in previous.files:
        if file.damaged:
            raise SourceError(
                f"{previous.place.address(file.name)} is missing or damaged, so an update would "
                "lose its URLs. Build from the whole list."
            )
    if not previous.is_complete:
        raise SourceError(
            f"{previous.place.address(mark.TOP_INDEX)} is missing or is not ours, so an update "
            "cannot tell whether the tree is whole. Build from the whole list."
        )
    has_links = adds_links or any(file.has_links for file in previous.files)
    has_news = any(file.load.news for file in previous.files)
    for prefix in ["xhtml"] * has_links + ["news"] * has_news:
        run.namespaces[prefix] = protocol.EXTENSION_NAMESPACES[prefix]
    for file in previous.files:
        run.namespaces = file.namespaces | run.namespaces

    def clashing(file: PublishedFile) -> dict[str, str]:
        return {p: uri for p, uri in file.namespaces.items() if run.namespaces[p] != uri}

    has_clash = any(map(clashing, previous.files))
    run.lines = all(file.lines for file in previous.files) and not has_clash

    # Untouched entries join the ledger only if some of them may have to move.
    def tight(file: PublishedFile) -> bool:
        name = mark.part_name(file.slug, file.number or 0, target.gzip)
        tags = Load(bytes=sum(map(len, run.wrapping()(name, file.section))))
        return not (file.load + tags).fits(target.limits)

    everything = has_links or has_news or has_clash or target.repack or previous.interrupted
    if not (everything or any(map(tight, previous.files))):
        return False
    labeller, pages, delta = Labeller(), run.ledger.pages, len(run.ledger.pages)
    for file in previous.files:
        rows = previous.entries(file)
        rows = rows.filter(file.is_untouched(rows.height))
        labels = labeller.labels(
            rows.with_columns(section=pl.lit(file.section, pl.String)), target.base_url
        )
        xml = declare_locally(rows["xml"], clashing(file))
        run.ledger.add(run.ledger.draft(rows["loc"], xml, labels, rows["news"]))
        file.untouched = Load()
    pages[:] = pages[delta:] + pages[:delta]  # the order in which they would be written anyway
    run.old_hashes = previous.scan(run.ledger.spill, target.progress)
    return has_links
