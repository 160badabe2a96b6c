"""Gives each URL one entry: copies are dropped, and the rows of one page are joined."""

from dataclasses import replace

import polars as pl

from sitemapkit.build.new_tree import NewTree
from sitemapkit.build.store.entry_store import EntryStore, NewSegment, Segment, keys
from sitemapkit.build.xml import entries, extensions
from sitemapkit.core import urltext
from sitemapkit.core.faults import Breach, Summary
from sitemapkit.core.spill import Buckets, numbers
from sitemapkit.rules import dates, hreflang, images
from sitemapkit.sections.labels import Census, is_named

_CANDIDATES = pl.Schema(
    {
        "key": pl.UInt64,
        "row": pl.UInt32,
        "label": pl.String,
        "from_column": pl.Boolean,
        "xml": pl.String,
    }
)
_NO_TIME = -(2**62)
_FEW_DISTINCT_SHARE = 0.25  # above it, a first pass would drop too few rows to pay


def repeated_rows(store: EntryStore, first_too: bool = True) -> pl.Series:
    """Return, sorted, the rows whose hash another row has."""

    def find(number: int) -> pl.Series:
        return pl.concat(map(repeated, store.hashes.whole_keys(number)))

    def repeated(bucket: pl.DataFrame) -> pl.Series:
        if bucket["key"].n_unique() == bucket.height:
            return bucket["row"].clear()
        key = bucket["key"]
        return bucket["row"].filter(key.is_duplicated() if first_too else ~key.is_first_distinct())

    return pl.concat(store.spill.map(find, numbers(store.hashes))).sort()


def merge_duplicates(new: NewTree, joins: bool = True) -> NewTree:
    """Keep one entry for each URL, the same whatever the order of the rows.

    With `joins`, the source's rows of one page are joined. Of other copies, the newest stays.
    """
    store, spill, faults = new.store, new.store.spill, new.faults
    markup, repaired = new.markup, new.markup.all_ours
    joinable = pl.col("row") < (new.accepted if joins else 0)

    def fetch(item: tuple[Segment, pl.Series]) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Settle what can be settled within a segment, so that a bucket stays small."""
        segment, offsets = item
        xml = markup.editable(segment.xml.get(offsets))
        rows = segment.read_facts(spill)["label", "from_column"][offsets]
        key = keys(entries.loc_of(xml), repaired)
        rows = rows.with_columns(key, xml, row=offsets + segment.start)
        is_lost = _adds_nothing(rows, repaired)
        return rows.filter(~is_lost), rows["row", "label"].filter(is_lost)

    def drop(lost: pl.DataFrame) -> None:
        store.drop(lost["row"])
        store.census.add(Census.count(lost["label"]), sign=-1)

    candidates = Buckets(spill, _CANDIDATES)
    for found, lost in spill.map(fetch, store.segments_with(repeated_rows(store))):
        candidates.add(found)
        drop(spill.get(lost))

    def merge(number: int) -> tuple[pl.Series, pl.DataFrame, NewSegment | None, list[Summary]]:
        repeats, differing = _without_repeats(candidates.get(number))
        differing = _with_winners(differing, repaired)
        losers = differing.filter(~pl.col("wins"))
        joined, found = _joined(differing, losers.filter(joinable))
        replaced = differing.filter(pl.col("row").is_in(joined["row"].implode()))
        lost = pl.concat(each["row", "label"] for each in (repeats, losers, replaced))
        xml, new_segment = joined["xml"], None
        if joined.height:
            new_segment = store.new_segment(
                joined["key"], xml, joined["label"], entries.has_news(xml)
            )
        counts = Census.count(lost["label"])
        return lost["row"], counts, new_segment, list(map(faults.summary, found))

    height = store.height
    for rows, counts, new_segment, summaries in spill.map(merge, numbers(candidates)):
        store.drop(rows)
        store.census.add(counts, sign=-1)
        faults.merge(summaries)
        if new_segment:
            store.add(new_segment)
    return replace(new, duplicates=store.count_dropped(new.accepted) - (store.height - height))


def _adds_nothing(rows: pl.DataFrame, repaired: bool) -> pl.Series:
    """Tell which rows can give their page nothing: exact repeats, and older ones with no items."""
    if rows["key"].n_unique() > rows.height * _FEW_DISTINCT_SHARE:
        return pl.repeat(False, rows.height, eager=True)
    rows = _with_times(rows, repaired)
    is_older = pl.col("time") < pl.col("time").max().over("loc", "label", "from_column")
    is_bare = ~extensions.has_items(pl.col("xml"))
    return rows.select(is_older & is_bare).to_series() | _is_repeat(rows, pl.col("xml").hash())


def _is_repeat(rows: pl.DataFrame, group: pl.Expr) -> pl.Series:
    """Tell which rows are just as the first of their group."""
    offset = pl.int_range(pl.len(), dtype=pl.UInt32)
    first = rows.select(group=group, offset=offset).select(pl.col("offset").min().over("group"))
    first_rows = first.to_series()
    same = [rows[name] == rows[name][first_rows] for name in ("xml", "label", "from_column")]
    return rows.select(pl.all_horizontal(offset != pl.lit(first_rows), *same)).to_series()


def _without_repeats(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Most duplicates are exact repeats of the first row. Return them, and those that differ."""
    repeats = _is_repeat(rows, pl.col("key"))
    return rows.filter(repeats), rows.filter(~repeats).filter(pl.col("key").is_duplicated())


def _with_times(rows: pl.DataFrame, repaired: bool) -> pl.DataFrame:
    time = dates.instant(pl.lit(entries.lastmod_of(rows["xml"]))).dt.epoch().fill_null(_NO_TIME)
    loc = urltext.identity(entries.loc_of(rows["xml"]), repaired)
    return rows.with_columns(time=pl.select(time).to_series(), loc=loc)


def _with_winners(rows: pl.DataFrame, repaired: bool) -> pl.DataFrame:
    """Mark the newest row of each URL. Hashes only found the candidates: their text decides."""
    rows = _with_times(rows, repaired).with_columns(named=is_named(rows["label"]))
    is_newest = rows.select(pl.col("time") == pl.col("time").max().over("loc")).to_series()
    ties = rows.with_row_index("index").filter(is_newest).filter(pl.col("key").is_duplicated())
    ties = ties.sort(
        *("named", pl.col("xml").str.len_bytes(), "xml", "label"),
        descending=[True, True, False, False],
    )
    beaten = ties.filter(~pl.col("loc").is_first_distinct())["index"]
    return rows.with_columns(wins=is_newest.scatter(beaten, False))


def _joined(rows: pl.DataFrame, losers: pl.DataFrame) -> tuple[pl.DataFrame, list[Breach]]:
    """Return the winners that gain items or a section from their other rows, with those gains."""
    rank = pl.col("from_column").cast(pl.UInt8) + pl.col("named").cast(pl.UInt8)
    named = losers.filter("named").join(rows.filter("wins"), ["key", "label"], "anti")
    offers = pl.concat([named, losers.filter(extensions.has_items(pl.col("xml")))])
    if offers.is_empty():
        return offers, []
    rows = rows.filter(pl.col("key").is_in(offers["key"].implode()))
    rows = rows.sort("key", "time", "xml", "label", descending=[False, True, False, False])
    winners = rows.filter("wins")
    best = rows.sort(rank, "wins", descending=True, maintain_order=True).unique("loc", keep="first")
    labels = winners.select("loc").join(best["loc", "label"], "loc", maintain_order="left")["label"]

    entry = winners.select("loc").with_row_index("entry")
    items = extensions.items_of(rows.join(entry, "loc", maintain_order="left"))
    items = items.filter(pl.struct("entry", "xml").is_first_distinct())
    extra = ~pl.struct("entry", "identity").is_first_distinct()
    column, nth = pl.col("column"), pl.int_range(pl.len()).over("entry", "column")
    too_many = (column == "images") & (nth >= images.MAX_IMAGES)
    found = [
        Breach(
            rule, faulty.select(file=winners["loc"].gather(faulty["entry"]), line=None, value="xml")
        )
        for rule, faulty in (
            (hreflang.HREFLANG_CONFLICT, items.filter(extra & (column == "alternates"))),
            (images.IMAGES_TOO_MANY, items.filter(too_many)),
        )
        if faulty.height
    ]
    xml = extensions.with_items(winners["xml"], items.filter(~extra & ~too_many))
    gains = (xml != winners["xml"]) | (labels != winners["label"])
    return winners.with_columns(xml, labels).filter(gains), found
