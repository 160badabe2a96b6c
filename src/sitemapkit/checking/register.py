"""Every URL of a tree, kept in flat memory for the rules that span files."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from sitemapkit.checking.sheet import Sheet
from sitemapkit.checking.tally import LABEL
from sitemapkit.core.examples import PAGE, child, files, page
from sitemapkit.core.faults import Breach
from sitemapkit.core.findings import Rule
from sitemapkit.core.parallel import ordered_map
from sitemapkit.core.spill import Buckets, Spill, Ticket, numbers
from sitemapkit.reader.batch import SitemapFile

_TWO = f"{child('a.xml')}\n{child('b.xml')}"

URL_DUPLICATE = Rule(
    "url_duplicate",
    "warning",
    "The URL is listed before, in this file or another",
    "List each page once, in one spelling. A repeat uses up the limits and blurs the counts by "
    "sitemap. `build` drops repeats.",
    bad=files({"sitemap.xml": _TWO, "a.xml": page("%D1%8F"), "b.xml": page("%d1%8f")}),
    good=files({"sitemap.xml": _TWO, "a.xml": page("%D1%8F"), "b.xml": PAGE}),
)

_KEYS = pl.Schema({"key": pl.UInt64, "row": pl.UInt32})
_CANDIDATES = pl.Schema(
    {
        "key": pl.UInt64,
        "row": pl.UInt32,
        "proof": pl.UInt64,
        "file": pl.UInt32,
        "purpose": pl.UInt8,
    },
)
# A page may well stand in a sitemap of its images, videos or news, and in a feed, besides its own.
_PURPOSES = {"images": 1, "videos": 2, "news": 4}
_FEED = 8


@dataclass(frozen=True)
class Leaf:
    """One batch's `url`, `line`, `purpose` and, if they differ, `given` and `label`."""

    file: SitemapFile
    ticket: Ticket
    height: int


class Register:
    """Numbers the tree's entries from 0, in the order of reading."""

    def __init__(self, spill: Spill) -> None:
        self.spill = spill
        self.keys = Buckets(spill, _KEYS)
        self.leaves: list[Leaf] = []
        self.starts = [0]
        self._files: dict[SitemapFile, int] = {}

    def leaf(self, sheet: Sheet, urls: pl.Series, respelt: bool) -> tuple[Leaf, pl.DataFrame]:
        """Prepare a batch for `add`. Any thread may call it."""
        rows = sheet.rows
        purpose = pl.lit(_FEED * (sheet.file.document.kind in ("rss", "feed")), pl.UInt8)
        for name in _PURPOSES.keys() & rows.columns:
            purpose += pl.col(name).is_not_null().cast(pl.UInt8) * _PURPOSES[name]
        kept = rows.select(url=urls, line=sheet.lines("loc"), purpose=purpose)
        if respelt:
            kept = kept.with_columns(given=rows["loc"])
        if sheet.labels is not None:
            kept = kept.with_columns(sheet.labels.alias(LABEL))
        keys = pl.DataFrame({"key": urls.hash()}).with_row_index("row").filter(urls.is_not_null())
        return Leaf(sheet.file, self.spill.put(kept), rows.height), keys

    def add(self, leaf: Leaf, keys: pl.DataFrame) -> int:
        """Take a batch, and return the number of its first entry."""
        start = self.starts[-1]
        self.leaves.append(leaf)
        self.starts.append(start + leaf.height)
        self._files.setdefault(leaf.file, len(self._files))
        self.keys.add(keys.with_columns(pl.col("row") + start))
        return start

    def entries(self, leaf: Leaf, places: pl.Series | None = None) -> pl.DataFrame:
        """Return a batch's entries, or those at some places, with `file` and `value` too."""
        kept = self.spill.get(leaf.ticket)
        kept = kept if places is None else kept[places]
        value = "given" if "given" in kept.columns else "url"
        return kept.with_columns(file=pl.lit(leaf.file.address), value=value)

    def runs(self, rows: pl.Series) -> Iterator[tuple[int, int, int]]:
        """Cut sorted rows by batch: yield its number, and the offset and length of its rows."""
        cuts = rows.search_sorted(pl.Series(self.starts, dtype=pl.UInt32), side="left")
        for number, (start, end) in enumerate(pairwise(cuts)):
            if end > start:
                yield number, start, end - start

    def duplicates(self) -> Iterator[Breach]:
        """Yield every listing of a URL after its first."""

        def shared(number: int) -> pl.Series:
            bucket = self.keys.get(number)
            if bucket["key"].n_unique() == bucket.height:
                return bucket["row"].clear()
            return bucket["row"].filter(bucket["key"].is_duplicated())

        suspects = pl.concat(ordered_map(shared, numbers(self.keys))).sort()

        def describe(run: tuple[int, int, int]) -> pl.DataFrame:
            number, leaf, rows = run[0], self.leaves[run[0]], suspects.slice(*run[1:])
            # Two 64-bit hashes never meet by chance, and weigh far less than the text.
            return self.entries(leaf, rows - self.starts[number]).select(
                "purpose",
                key=pl.col("url").hash(),
                proof=pl.col("url").hash(seed=1),
                row=rows,
                file=pl.lit(self._files[leaf.file], pl.UInt32),
            )

        candidates = Buckets(self.spill, _CANDIDATES)
        for found in ordered_map(describe, self.runs(suspects)):
            candidates.add(found)

        def later(number: int) -> pl.Series:
            bucket = candidates.get(number)
            kinds = ("file", "purpose") if bucket["purpose"].n_unique() > 1 else ("purpose",)
            seen = (~pl.struct("key", "proof", kind).is_first_distinct() for kind in kinds)
            return bucket.filter(pl.any_horizontal(seen))["row"]

        repeats = pl.concat(ordered_map(later, numbers(candidates))).sort()

        def place(run: tuple[int, int, int]) -> Breach:
            rows = repeats.slice(*run[1:]) - self.starts[run[0]]
            return placed(URL_DUPLICATE, self.entries(self.leaves[run[0]], rows))

        return ordered_map(place, self.runs(repeats))


def placed(rule: Rule, entries: pl.DataFrame) -> Breach:
    """Describe entries of the register as a breach."""
    return Breach(rule, entries.select("file", "line", "value", pl.col(f"^{LABEL}$")))
