"""Applies a delta to the published tree, without the whole list of URLs."""

from collections import ChainMap
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

import polars as pl

from sitemapkit.build.new_tree import NewTree
from sitemapkit.build.options import PublishOptions
from sitemapkit.build.plan.filling import Load
from sitemapkit.build.previous.published import Published
from sitemapkit.build.previous.readback import PublishedFile
from sitemapkit.build.store import revisions
from sitemapkit.build.store.entry_store import Segment, keys
from sitemapkit.build.xml import extensions
from sitemapkit.build.xml.documents import FOOTER
from sitemapkit.build.xml.markup import Markup
from sitemapkit.build.xml.verbatim import declare_locally
from sitemapkit.core import mark, urltext
from sitemapkit.core.errors import ConfigError, SourceError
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
    options: PublishOptions, previous: Published, new: NewTree, touched: UrlSet
) -> NewTree:
    """Keep the entries that the delta does not touch.

    They enter the store only if their links or news may change, or if some may have to move.
    """
    store, markup = new.store, new.markup
    hashes = previous.scan(store.spill, options.progress, touched.contains)
    _require_whole(options, previous)
    files = previous.files
    has_links = "xhtml" in markup.namespaces or any(file.has_links for file in files)
    has_news = any(file.load.news for file in files)
    markup = markup.with_extensions(["alternates"] * has_links + ["news"] * has_news)
    markup = Markup(dict(ChainMap({**markup.namespaces}, *(file.namespaces for file in files))))
    has_clash = any(markup.clashes(file.namespaces) for file in files)
    markup = replace(markup, all_ours=all(file.lines for file in files) and not has_clash)

    def overflows(file: PublishedFile) -> bool:
        name = mark.part_name(file.slug, file.number or 0, options.gzip)
        tags = Load(bytes=len(markup.header(name, file.section) + FOOTER))
        return not (file.load + tags).fits(options.limits)

    may_change = has_links or has_news or has_clash or options.repack or previous.interrupted
    if not (may_change or any(map(overflows, files))):
        return replace(new, markup=markup, old_hashes=hashes)
    labeller, segments, delta = Labeller(), store.segments, len(store.segments)
    for file in files:
        rows = previous.entries(file).with_columns(section=pl.lit(file.section, pl.String))
        rows = rows.filter(file.is_untouched(rows.height))
        xml = declare_locally(rows["xml"], markup.clashes(file.namespaces))
        labels = labeller.labels(rows, options.scope.section_base)
        store.add(store.new_segment(keys(rows["loc"], file.is_intact), xml, labels, rows["news"]))
        file.untouched = Load()
    segments[:] = segments[delta:] + segments[:delta]  # the order in which they are written
    return replace(new, markup=markup, old_hashes=previous.scan(store.spill, options.progress))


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


def _require_whole(options: PublishOptions, previous: Published) -> None:
    if not previous.files:
        raise SourceError(
            f"{options.previous or previous.place.address()} holds no sitemaps of ours to update. "
            "Build from the whole list first."
        )
    if previous.base_url not in (None, options.scope.base):
        raise ConfigError(
            f"The tree was published at {previous.base_url}, and an update cannot move it. "
            "Give that as --base-url, or build from the whole list."
        )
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
