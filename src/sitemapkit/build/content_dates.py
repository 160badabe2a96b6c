"""Dates each page by the run that first sees its content differ, or first sees it appear."""

from dataclasses import replace

import polars as pl

from sitemapkit.build.new_tree import NewTree
from sitemapkit.build.options import PublishOptions
from sitemapkit.build.previous.foreign import Foreign
from sitemapkit.build.previous.old_tree import OldTree
from sitemapkit.build.previous.readback import Files, PublishedFile
from sitemapkit.build.store import revisions
from sitemapkit.build.store.by_segment import Batch, BySegment
from sitemapkit.build.store.entry_store import keys
from sitemapkit.build.xml import digests
from sitemapkit.core.faults import breach
from sitemapkit.core.findings import Rule
from sitemapkit.core.spill import Buckets, numbers

NO_HASHES = Rule(
    "content_hashes_missing",
    "warning",
    "The tree is dated by content, and this run had no content hashes, so old dates were kept",
    "Give the content_hash column or --lastmod-from-content again. To stop dating by content, "
    "give every row a lastmod, or build once into an empty folder.",
)
_FACTS = {
    "old_date": pl.String,
    "old_digest": pl.String,
    "old_file": pl.UInt32,
    "known": pl.Boolean,
}
_OLD = pl.Schema({"key": pl.UInt64, **_FACTS})


def date_by_content(options: PublishOptions, old: OldTree, new: NewTree) -> NewTree:
    """Give each entry the date that its digest and the old tree's call for."""
    previous, store, markup = old.previous, new.store, new.markup
    if not (previous.has_digests or (new.has_hashes and (previous.files or old.foreign))):
        return new
    new = replace(new, old_hashes=new.old_hashes or previous.scan(store.spill, options.progress))
    before = _old_dates(options, old, new)
    # In a tree that has lost a file, or was never finished, a page that is missing may be old.
    is_whole = previous.is_complete and not any(file.damaged for file in previous.files)
    now = options.now.replace(microsecond=0).isoformat()
    ends_tracking = not (new.has_hashes or new.is_update or new.is_partial)
    wanted = _wanted(now, previous.has_digests and is_whole, ends_tracking)

    def pair(number: int) -> pl.DataFrame:
        found = before.get(number).unique("key", keep="first")
        return store.live(store.hashes.get(number))["key", "row"].join(found, "key", "left")

    def work(batch: Batch) -> tuple[revisions.Revision, list[int], int]:
        segment, offsets, xml, facts = batch
        xml = markup.editable(xml)
        rows = facts.with_columns(digests.read(xml), date=_lastmod(xml)).with_columns(wanted)
        is_same = [rows[f"new_{name}"].eq_missing(rows[name]) for name in ("date", "digest")]
        differs = ~(is_same[0] & is_same[1])
        few = rows.filter(differs)
        xml = digests.with_dates(xml.filter(differs), few["new_date"], few["new_digest"])
        files = rows.filter(pl.col("new_digest").ne_missing(pl.col("old_digest")))["old_file"]
        return (
            revisions.revision(store, segment, offsets.filter(differs), xml),
            files.drop_nulls().unique().to_list(),
            rows["new_digest"].count(),
        )

    facts = BySegment(store, store.spill.map(pair, numbers(store.hashes, before)), **_FACTS)
    tracked = 0

    def noted(found: tuple[revisions.Revision, list[int], int]) -> revisions.Revision:
        nonlocal tracked
        for id in found[1]:  # a new digest alone is no change of the entry, but it must be stored
            previous.files[id].stale = True
        tracked += found[2]
        return found[0]

    revisions.apply(store, map(noted, facts.map_batches(work)))
    if tracked and not (new.has_hashes or new.is_update):
        new.faults.add(breach(NO_HASHES, options.scope.base, None, f"{tracked:,} URLs"))
    return replace(new, markup=replace(markup, has_digests=bool(tracked) or not ends_tracking))


def _wanted(now: str, dates_new_pages: bool, ends_tracking: bool) -> list[pl.Expr]:
    """Return what gives a page its `new_date` and `new_digest`."""
    date, digest = pl.col("date"), pl.col("digest")
    old_date, old_digest = pl.col("old_date"), pl.col("old_digest")
    is_new = digest.is_not_null() & pl.col("known").is_null() & dates_new_pages
    new_date = (
        pl.when(digest == old_digest)
        .then(old_date)
        .when(is_new | (digest != old_digest))
        .then(pl.lit(now))
        .when(digest.is_not_null() | old_digest.is_not_null())
        .then(date.fill_null(old_date))
        .otherwise(date)
    )
    kept = pl.when(date.is_null()).then(old_digest) if ends_tracking else old_digest
    return [new_date.alias("new_date"), digest.fill_null(kept).alias("new_digest")]


def _old_dates(options: PublishOptions, old: OldTree, new: NewTree) -> Buckets:
    """Read the old entries that the run may replace. Our own come before another tool's."""

    def read(rows: pl.DataFrame, files: Files) -> pl.DataFrame:
        repaired = all(file.is_intact for file in files.values())
        xml = rows["xml"]
        return rows.select(
            keys(rows["loc"], repaired),
            "old_file",
            old_date=_lastmod(xml),
            old_digest=digests.read(xml),
            known=True,
        )

    def is_touched(file: PublishedFile) -> bool:
        return file.untouched.urls < file.load.urls

    found = Buckets(new.store.spill, _OLD)
    for rows in old.previous.map(new.store.spill, read, is_touched):
        found.add(rows)
    if old.foreign and not old.previous.is_live:
        for entries in Foreign(old.foreign, options.fetching, new.as_written).entries():
            found.add(read(entries.with_columns(old_file=pl.lit(None, pl.UInt32)), {}))
    return found


def _lastmod(xml: pl.Series) -> pl.Series:
    return xml.str.extract(r"<lastmod>\s*([0-9][-+:.0-9TZ]*)\s*</")
