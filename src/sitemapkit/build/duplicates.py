"""Finds URLs that are listed more than once."""

from collections.abc import Callable

import polars as pl

from sitemapkit.build.ledger.ledger import Ledger, Page, keys
from sitemapkit.core import urltext
from sitemapkit.core.spill import Buckets, Parcel, numbers
from sitemapkit.sections.labels import Census, is_named

_CANDIDATES = pl.Schema({"key": pl.UInt64, "row": pl.UInt32, "label": pl.String, "xml": pl.String})


def repeated_rows(ledger: Ledger, first_too: bool = True) -> pl.Series:
    """Return, sorted, the rows whose hash another row has."""

    def find(number: int) -> pl.Series:
        bucket = ledger.hashes.get(number)
        if bucket["key"].n_unique() == bucket.height:
            return bucket["row"].clear()
        key = bucket["key"]
        return bucket["row"].filter(key.is_duplicated() if first_too else ~key.is_first_distinct())

    return pl.concat(ledger.spill.map(find, numbers(ledger.hashes))).sort()


def drop_duplicates(
    ledger: Ledger,
    loc_of: Callable[[pl.Series], pl.Series],
    modified: Callable[[pl.Series], pl.Expr],
) -> None:
    """Keep one row for each URL: the newest, and on a tie the same one whatever the order.

    Hashes only find the candidates. Their text, read by `loc_of` and `modified`, decides.
    """

    spill = ledger.spill

    def fetch(item: tuple[Page, pl.Series]) -> Parcel:
        page, places = item
        xml = page.xml.get(places)
        label = spill.get(page.facts)["label"].gather(places)
        return spill.parcel(
            pl.DataFrame([keys(loc_of(xml)), (places + page.start).alias("row"), label, xml])
        )

    candidates = Buckets(ledger.spill, _CANDIDATES)
    for found in spill.map(fetch, ledger.pages_with(repeated_rows(ledger))):
        candidates.add(found)

    def losers(number: int) -> tuple[pl.Series, Parcel]:
        rows = candidates.get(number)
        # Most duplicates are exact repeats of the first row, and need no dates read.
        place = pl.int_range(pl.len(), dtype=pl.UInt32)
        first = (
            rows.select("key", place=place).select(pl.col("place").min().over("key")).to_series()
        )
        same = [rows[name] == rows[name].gather(first) for name in ("xml", "label")]
        repeats = rows.select(pl.all_horizontal(place != pl.lit(first), *same)).to_series()
        rivals = rows.filter(~repeats).filter(pl.col("key").is_duplicated())
        time = pl.select(modified(rivals["xml"]).dt.epoch().fill_null(-(2**62))).to_series()
        rivals = rivals.with_columns(time=time, loc=urltext.identity(loc_of(rivals["xml"])))
        older = rivals.select(pl.col("time") < pl.col("time").max().over("loc")).to_series()
        ties = rivals.filter(~older).filter(pl.col("key").is_duplicated())
        ranked = ties.sort(
            pl.lit(is_named(ties["label"])),
            pl.col("xml").str.len_bytes(),
            "xml",
            "label",
            descending=[True, True, False, False],
        )
        beaten = ranked.filter(~pl.col("loc").is_first_distinct())
        lost = pl.concat(
            f["row", "label"] for f in (rows.filter(repeats), rivals.filter(older), beaten)
        )
        return lost["row"], spill.parcel(Census.count(lost["label"]))

    for rows, counts in spill.map(losers, numbers(candidates)):
        ledger.drop(rows)
        ledger.census.add(counts, sign=-1)
