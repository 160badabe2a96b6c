"""Applies a delta to the published tree, without the whole list of URLs."""

from collections import ChainMap
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

import polars as pl

from sitemapkit.build.new_tree import NewTree
from sitemapkit.build.plan.filling import Load
from sitemapkit.build.previous.readback import PublishedFile
from sitemapkit.build.site import Site
from sitemapkit.build.store import revisions
from sitemapkit.build.store.entry_store import Segment, keys
from sitemapkit.build.xml import extensions
from sitemapkit.build.xml.documents import FOOTER
from sitemapkit.build.xml.markup import Markup
from sitemapkit.build.xml.verbatim import declare_locally
from sitemapkit.core import mark, urltext
from sitemapkit.core.errors import ConfigError, SourceError
from sitemapkit.core.spill import Buckets
from sitemapkit.rules import dates, news
from sitemapkit.sections.labels import Labeller


class UrlSet:
    """URLs that many batches are looked up in. Hashes find them, and their text confirms it."""

    def __init__(self, batches: Iterable[pl.Series]) -> None:
        urls = urltext.identity(
            pl.concat([pl.Series(dtype=pl.String), *batches]).drop_nulls().unique()
        )
        self._urls = urls.gather(urls.hash().arg_sort())
        self.keys = self._urls.hash()

    def contains(self, urls: pl.Series, repaired: bool = True) -> pl.Series:
        """Tell which of the URLs are in the set."""
        if self.keys.is_empty():
            return pl.repeat(False, len(urls), eager=True)
        urls = urltext.identity(urls, repaired)
        places = self.keys.search_sorted(urls.hash(), "left").clip(0, len(self.keys) - 1)
        return self._urls.gather(places).eq_missing(urls)


def keep_untouched(
    sites: Sequence[Site], new: NewTree, touched: UrlSet
) -> tuple[NewTree, list[Buckets]]:
    """Keep the entries that the delta does not touch. Also return each old tree's hashes.

    They enter the store only if their links or news may change, or if some may have to move.
    """
    store, markup, options = new.store, new.markup, sites[0].options
    trees = [site.old.previous for site in sites]
    hashes = [tree.scan(store.spill, options.progress, touched.contains) for tree in trees]
    require_whole(sites, "an update")
    files = [file for tree in trees for file in tree.files]
    has_links = "xhtml" in markup.namespaces or any(file.has_links for file in files)
    has_news = any(file.load.news for file in files)
    markup = markup.with_extensions(["alternates"] * has_links + ["news"] * has_news)
    namespaces = dict(ChainMap({**markup.namespaces}, *(file.namespaces for file in files)))
    has_digests = markup.has_digests or any(file.has_digests for file in files)
    markup = Markup(namespaces, has_digests=has_digests)
    has_clash = any(markup.clashes(file.namespaces) for file in files)
    markup = replace(markup, all_ours=all(file.lines for file in files) and not has_clash)
    new = replace(new, markup=markup)

    def overflows(file: PublishedFile) -> bool:
        name = mark.part_name(file.slug, file.number or 0, options.gzip)
        tags = Load(bytes=len(markup.header(name, file.section) + FOOTER))
        return not (file.load + tags).fits(options.limits)

    may_change = has_links or has_news or has_clash or options.repack
    if not (may_change or any(tree.interrupted for tree in trees) or any(map(overflows, files))):
        return new, hashes
    segments, delta = store.segments, len(store.segments)
    for site in sites:
        _store_untouched(site, new)
    segments[:] = segments[delta:] + segments[:delta]  # the order in which they are written
    return new, [tree.scan(store.spill, options.progress) for tree in trees]


def _store_untouched(site: Site, new: NewTree) -> None:
    previous, store, labeller = site.old.previous, new.store, Labeller()
    for file in previous.files:
        for found in previous.entries(file):
            rows = found.with_columns(section=pl.lit(file.section, pl.String))
            xml = declare_locally(rows["xml"], new.markup.clashes(file.namespaces))
            labels = labeller.labels(rows, site.options.scope.section_base)
            own_keys = keys(rows["loc"], file.is_intact)
            store.add(store.new_segment(own_keys, xml, labels, rows["news"]))
        file.untouched = Load()


def expire_news(new: NewTree, now: datetime) -> None:
    """Take the news blocks off the entries that have grown too old for them."""
    store, markup = new.store, new.markup

    def work(segment: Segment) -> revisions.Revision:
        offsets = (store.spill.get(segment.facts)["news"] & store.is_live(segment)).arg_true()
        xml = markup.editable(segment.xml.get(offsets))
        published = dates.instant(pl.lit(extensions.news_dates(xml)))
        old = pl.select(published < now - news.MAX_AGE).to_series()
        xml = extensions.without_news(xml.filter(old))
        return revisions.revision(store, segment, offsets.filter(old), xml)

    with_news = [each for each in store.segments if store.spill.get(each.facts)["news"].any()]
    revisions.apply(store, store.spill.map(work, with_news))


def require_whole(sites: Sequence[Site], run: str) -> None:
    """Raise unless a run without the whole list can build on these trees, which have been read."""
    if not any(site.old.previous.files for site in sites):
        options, folder, _ = sites[0]
        raise SourceError(
            f"{options.previous or folder.place.address()} holds no sitemaps of ours to update. "
            "Build from the whole list first."
        )
    for options, _, old in sites:
        previous = old.previous
        if previous.base_url not in (None, options.scope.base):
            raise ConfigError(
                f"The tree was published at {previous.base_url}, and {run} cannot move it. "
                "Give that as --base-url, or build from the whole list."
            )
        for file in previous.files:
            if file.damaged:
                raise SourceError(
                    f"{previous.place.address(file.name)} is missing or damaged, so {run} would "
                    "lose its URLs. Build from the whole list."
                )
        if not previous.is_complete:
            raise SourceError(
                f"{previous.place.address(old.index_name)} is missing or is not ours, so {run} "
                "cannot tell whether the tree is whole. Build from the whole list."
            )
