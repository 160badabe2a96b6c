"""The tree as it stands before a run, and where each URL of the run was in it."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import polars as pl

from sitemapkit.build.ledger.ledger import Ledger, Page, keys
from sitemapkit.build.plan.filling import Load
from sitemapkit.core.spill import Buckets, Parcel, Spill, Ticket, numbers

HASHES = pl.Schema({"key": pl.UInt64, "content": pl.UInt64, "home": pl.UInt32})
_HOMES = pl.Schema(dict.fromkeys(("key", "row", "home"), pl.UInt32))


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
    """Where each row was. A home is its old file's id, doubled, plus 1 if it is unchanged.

    `spares` has the homes of second copies, which an interrupted run leaves. `removed` counts by
    file the URLs that are gone, and `unexplained` those of them that the user did not name.
    """

    spill: Spill
    tickets: dict[int, list[Ticket]]
    spares: pl.DataFrame
    removed: Counter[int]
    unexplained: Counter[int]

    def homes(self, page: Page) -> pl.Series:
        """Return the home of each of a page's rows, or null."""
        return pl.concat(map(self.spill.get, self.tickets[page.start]), rechunk=True)["home"]


def old_hashes(entries: pl.DataFrame, repaired: bool = False) -> pl.DataFrame:
    """Return the `HASHES` of old entries that have `loc`, `xml` and `home`."""
    return entries.select(keys(entries["loc"], repaired), content=pl.col("xml").hash(), home="home")


def match(ledger: Ledger, old: Buckets, named: pl.Series) -> Matches:
    """Pair the ledger's rows with the old tree's. `named` has the keys of URLs to be removed."""
    home = (pl.col("home") * 2 + (pl.col("content") == pl.col("content_old"))).cast(pl.UInt32)
    spill = ledger.spill
    span = ledger.height // spill.bucket_count + 1

    def pair(number: int) -> tuple[Parcel, pl.DataFrame, Counter[int], Counter[int]]:
        new = ledger.live(ledger.hashes.get(number))
        before = old.get(number).with_row_index("place")
        pairs = new.join(before, on="key", suffix="_old")
        paired = pl.repeat(False, before.height, eager=True).scatter(pairs["place"], True)
        gone = before.filter(~paired).unique("key")
        spares = pairs.clear()
        if paired.sum() < pairs.height or pairs["row"].n_unique() < pairs.height:
            pairs, spares = _pair_repeats(new, before)
        return (
            spill.parcel(pairs.select("row", home=home, key=(pl.col("row") // span))),
            spares.select("row", home=home),
            _by_home(gone),
            _by_home(gone.filter(~pl.col("key").is_in(named.implode()))),
        )

    homes = Buckets(spill, _HOMES)
    spares, removed, unexplained = [], Counter[int](), Counter[int]()
    for pairs, spare, gone, unnamed in spill.map(pair, numbers(ledger.hashes, old)):
        homes.add(pairs)
        spares.append(spare)
        removed.update(gone)
        unexplained.update(unnamed)

    def spread(number: int) -> dict[int, Ticket]:
        """Lay a span of rows out in their order, and cut it where the pages end."""
        first, height = (number * span, span) if homes.is_split else (0, ledger.height)
        found = homes.get(number)
        laid = pl.repeat(None, height, dtype=pl.UInt32, eager=True).alias("home")
        laid.scatter(found["row"] - first, found["home"])
        ends = ((p.start, p.start - first, p.start + p.height - first) for p in ledger.pages)
        return {
            page: spill.put(laid[max(start, 0) : end].to_frame())
            for page, start, end in ends
            if start < height and end > 0
        }

    tickets = defaultdict(list)
    for pieces in spill.map(spread, numbers(homes)):
        for page, ticket in pieces.items():
            tickets[page].append(ticket)
    return Matches(spill, tickets, pl.concat(spares), removed, unexplained)


def _by_home(rows: pl.DataFrame) -> Counter[int]:
    return Counter(dict(rows["home"].value_counts().iter_rows()))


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
