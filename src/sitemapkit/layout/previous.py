"""The tree as it stands before a run, and where each URL of the run was in it."""

from collections import Counter
from dataclasses import dataclass, field

import polars as pl

from sitemapkit.core.parallel import ordered_map
from sitemapkit.core.spill import Buckets, numbers
from sitemapkit.layout.filling import Load
from sitemapkit.layout.ledger import Ledger

HASHES = pl.Schema({"key": pl.UInt64, "content": pl.UInt64, "home": pl.UInt32})


@dataclass
class OldFile:
    """A published file. One without a `number` cannot be kept: it is foreign, or a bridge."""

    name: str
    section: str | None
    slug: str = ""
    number: int | None = None
    load: Load = field(default_factory=Load)
    """All of its entries."""
    untouched: Load = field(default_factory=Load)
    """The entries that an update leaves as they are, and that are therefore in no ledger."""
    size: int = 0
    stale: bool = False
    """It must be written again whatever its entries are."""


@dataclass(frozen=True)
class Matches:
    """`homes` has a value for each row: its old file's id, doubled, plus 1 if it is unchanged.

    `spares` has the same for second copies, which an interrupted run leaves. `removed` counts by
    file the URLs that are gone, and `unexplained` those of them that the user did not name.
    """

    homes: pl.Series
    spares: pl.DataFrame
    removed: Counter[int]
    unexplained: Counter[int]


def match(ledger: Ledger, old: Buckets, named: pl.Series) -> Matches:
    """Pair the ledger's rows with the old tree's. `named` has the keys of URLs to be removed."""
    home = (pl.col("home") * 2 + (pl.col("content") == pl.col("content_old"))).cast(pl.UInt32)

    def pair(number: int) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
        new, before = ledger.hashes.get(number), old.get(number).with_row_index("place")
        if len(ledger.dropped):
            found = ledger.dropped.search_sorted(new["row"], "left").clip(
                0, len(ledger.dropped) - 1
            )
            new = new.filter(ledger.dropped.gather(found) != new["row"])
        pairs = new.join(before, on="key", suffix="_old")
        paired = pl.repeat(False, before.height, eager=True).scatter(pairs["place"], True)
        gone = before.filter(~paired).unique("key")
        spares = pairs.clear()
        if paired.sum() < pairs.height or pairs["row"].n_unique() < pairs.height:
            pairs, spares = _pair_repeats(new, before)
        return pairs.select("row", home=home), spares.select("row", home=home), gone

    homes = pl.repeat(None, ledger.height, dtype=pl.UInt32, eager=True)
    spares, removed, unexplained = [], Counter[int](), Counter[int]()
    for pairs, spare, gone in ordered_map(pair, numbers(ledger.hashes, old)):
        homes.scatter(pairs["row"], pairs["home"])
        spares.append(spare)
        removed.update(dict(gone["home"].value_counts().iter_rows()))
        unnamed = gone.filter(~pl.col("key").is_in(named.implode()))
        unexplained.update(dict(unnamed["home"].value_counts().iter_rows()))
    return Matches(homes, pl.concat(spares), removed, unexplained)


def _pair_repeats(new: pl.DataFrame, old: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Pair the nth copy of a URL with its nth old copy; old copies left over are spares."""
    nth = pl.int_range(pl.len()).over("key")
    new = new.sort("content", "row").with_columns(nth=nth)
    old = old.sort("content", "home").with_columns(nth=nth)
    spare = old.join(new, on=["key", "nth"], how="anti")
    return (
        new.join(old, on=["key", "nth"], suffix="_old"),
        new.filter(nth=0).join(spare, on="key", suffix="_old"),
    )
