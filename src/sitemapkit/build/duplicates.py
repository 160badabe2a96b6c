"""Gives each URL one entry: copies are dropped, and the rows of one page are joined."""

from collections.abc import Callable

import polars as pl

from sitemapkit.build.ledger.ledger import Draft, Ledger, Page, keys
from sitemapkit.build.xml import entries, extensions
from sitemapkit.core import urltext
from sitemapkit.core.faults import Breach, Faults, Summary
from sitemapkit.core.spill import Buckets, Parcel, numbers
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


def repeated_rows(ledger: Ledger, first_too: bool = True) -> pl.Series:
    """Return, sorted, the rows whose hash another row has."""

    def find(number: int) -> pl.Series:
        bucket = ledger.hashes.get(number)
        if bucket["key"].n_unique() == bucket.height:
            return bucket["row"].clear()
        key = bucket["key"]
        return bucket["row"].filter(key.is_duplicated() if first_too else ~key.is_first_distinct())

    return pl.concat(ledger.spill.map(find, numbers(ledger.hashes))).sort()


def merge_duplicates(
    ledger: Ledger, faults: Faults, new_rows: int, editable: Callable[[pl.Series], pl.Series]
) -> int:
    """Keep one entry for each URL, the same whatever the order of the rows.

    The first `new_rows` came from the user: they are joined, and the result counts how many fewer
    they have become. Any others are published entries, of which the newest stays as it is.
    """
    spill = ledger.spill

    def fetch(item: tuple[Page, pl.Series]) -> Parcel:
        page, places = item
        xml = editable(page.xml.get(places))
        rows = spill.get(page.facts)["label", "from_column"][places]
        key = keys(entries.loc_of(xml))
        return spill.parcel(rows.with_columns(key, xml, row=places + page.start))

    candidates = Buckets(spill, _CANDIDATES)
    for found in spill.map(fetch, ledger.pages_with(repeated_rows(ledger))):
        candidates.add(found)

    def merge(number: int) -> tuple[pl.Series, Parcel, Draft | None, list[Summary]]:
        repeats, rivals = _without_repeats(candidates.get(number))
        rivals = _with_winners(rivals)
        joined, found = _joined(rivals.filter(pl.col("row") < new_rows))
        leaving = rivals.filter(~pl.col("wins") | pl.col("row").is_in(joined["row"].implode()))
        lost = pl.concat([repeats["row", "label"], leaving["row", "label"]])
        xml, draft = joined["xml"], None
        if joined.height:
            draft = ledger.draft(joined["loc"], xml, joined["label"], entries.has_news(xml))
        counts = spill.parcel(Census.count(lost["label"]))
        return lost["row"], counts, draft, list(map(faults.summary, found))

    height = ledger.height
    for rows, counts, draft, summaries in spill.map(merge, numbers(candidates)):
        ledger.drop(rows)
        ledger.census.add(counts, sign=-1)
        faults.merge(summaries)
        if draft:
            ledger.add(draft)
    return ledger.count_dropped(before=new_rows) - (ledger.height - height)


def _without_repeats(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Most duplicates are exact repeats of the first row. Return them, and those that differ."""
    place = pl.int_range(pl.len(), dtype=pl.UInt32)
    first = rows.select("key", place=place).select(pl.col("place").min().over("key")).to_series()
    same = [rows[name] == rows[name].gather(first) for name in ("xml", "label", "from_column")]
    repeats = rows.select(pl.all_horizontal(place != pl.lit(first), *same)).to_series()
    return rows.filter(repeats), rows.filter(~repeats).filter(pl.col("key").is_duplicated())


def _with_winners(rows: pl.DataFrame) -> pl.DataFrame:
    """Mark the newest row of each URL. Hashes only found the candidates: their text decides."""
    time = dates.instant(pl.lit(entries.lastmod_of(rows["xml"]))).dt.epoch().fill_null(_NO_TIME)
    rows = rows.with_columns(
        time=pl.select(time).to_series(),
        loc=urltext.identity(entries.loc_of(rows["xml"])),
        named=is_named(rows["label"]),
    )
    newest = rows.filter(pl.col("time") == pl.col("time").max().over("loc"))
    ties = newest.filter(pl.col("key").is_duplicated()).sort(
        *("from_column", "named", pl.col("xml").str.len_bytes(), "xml", "label"),
        descending=[True, True, True, False, False],
    )
    beaten = ties.filter(~pl.col("loc").is_first_distinct())["row"]
    row = pl.col("row")
    return rows.with_columns(wins=row.is_in(newest["row"].implode()) & ~row.is_in(beaten.implode()))


def _joined(rows: pl.DataFrame) -> tuple[pl.DataFrame, list[Breach]]:
    """Return the winners that gain items or a section from their other rows, with those gains."""
    rank = pl.col("from_column").cast(pl.UInt8) + pl.col("named").cast(pl.UInt8)
    offers = rows.filter(~pl.col("wins"), (rank > 0) | extensions.has_items(pl.col("xml")))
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
