"""Every URL of a tree, kept in flat memory for the rules that span files."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import polars as pl

from sitemapkit.check.sheet import Sheet
from sitemapkit.check.tally import LABEL, Tally
from sitemapkit.core.addresses import is_live
from sitemapkit.core.examples import PAGE, child, files, page
from sitemapkit.core.faults import Breach
from sitemapkit.core.findings import Group, Rule
from sitemapkit.core.parallel import ordered_map
from sitemapkit.core.spill import Buckets, Spill, Ticket, numbers
from sitemapkit.read.batch import Batch, SitemapFile
from sitemapkit.read.tree import Tree

_TWO = f"{child('a.xml')}\n{child('b.xml')}"

URL_DUPLICATE = Rule(
    "url_duplicate",
    "warning",
    "The URL is listed before, in this file or another",
    "List each page once, in one spelling. A repeat uses up the limits and blurs the counts by "
    "sitemap. `build` drops repeats.",
    group=Group.URLS,
    bad=files({"sitemap.xml": _TWO, "a.xml": page("%D1%8F"), "b.xml": page("%d1%8f")}),
    good=files({"sitemap.xml": _TWO, "a.xml": page("%D1%8F"), "b.xml": PAGE}),
)

_KEYS = pl.Schema({"key": pl.UInt64, "row": pl.UInt32})
_TEXTS = pl.Schema({"value": pl.String, "line": pl.Int64, "respelt": pl.String})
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
    """One batch's hashes, purposes and labels and, where they may be needed, its `_TEXTS`."""

    files: Sequence[SitemapFile]
    ticket: Ticket
    height: int

    def of_files(self, value: Callable[[SitemapFile], str | None]) -> pl.Expr:
        """Return for each of its `entries` what the function says of its file."""
        return pl.lit(pl.Series(list(map(value, self.files)), dtype=pl.String)).gather("owner")


class Register:
    """Numbers the tree's entries from 0, in the order of reading."""

    def __init__(self, spill: Spill, tally: Tally) -> None:
        self.spill = spill
        self._tally = tally
        self.keys = Buckets(spill, _KEYS)
        self.leaves: list[Leaf] = []
        self.starts = [0]
        self._files: dict[SitemapFile, int] = {}

    def leaf(self, sheet: Sheet, urls: pl.Series) -> tuple[Leaf, pl.DataFrame]:
        """Prepare a batch for `add`. Any thread may call it."""
        rows = sheet.rows
        purpose = pl.lit(_FEED * (sheet.file.document.kind in ("rss", "feed")), pl.UInt8)
        for name in _PURPOSES.keys() & rows.columns:
            purpose += pl.col(name).is_not_null().cast(pl.UInt8) * _PURPOSES[name]
        # Two 64-bit hashes never meet by chance, and weigh far less than the text.
        kept = rows.select(key=urls.hash(), proof=urls.hash(seed=1), purpose=purpose)
        keys = kept.select("key").with_row_index("row").filter(urls.is_not_null())
        if sheet.labels is not None:
            kept = kept.with_columns(sheet.labels.alias(LABEL))
        if len(sheet.batch.files) > 1:
            kept = kept.with_columns(sheet.batch.owners)
        if self._tally.keeps_all or "alternates" in rows.columns or not _can_reread(sheet.batch):
            respelt = urls.fill_null("").set(urls.eq_missing(rows["loc"]), None)
            kept = kept.with_columns(*_texts(sheet), respelt=respelt)
        return Leaf(sheet.batch.files, self.spill.put(kept), rows.height), keys

    def add(self, leaf: Leaf, keys: pl.DataFrame) -> int:
        """Take a batch, and return the number of its first entry."""
        start = self.starts[-1]
        self.leaves.append(leaf)
        self.starts.append(start + leaf.height)
        for file in leaf.files:
            self._files.setdefault(file, len(self._files))
        self.keys.add(keys.with_columns(pl.col("row") + start))
        return start

    def entries(self, leaf: Leaf, places: pl.Series | None = None) -> pl.DataFrame:
        """Return a batch's entries, or some of them, with `file`, `line`, `value` and `url`."""
        kept = self.spill.get(leaf.ticket)
        kept = kept if places is None else kept[places]
        absent = [pl.lit(None, _TEXTS[name]).alias(name) for name in _TEXTS.keys() - kept.columns]
        if len(leaf.files) == 1:
            absent.append(pl.repeat(0, pl.len(), dtype=pl.UInt32).alias("owner"))
        return kept.with_columns(absent).with_columns(
            file=leaf.of_files(lambda file: file.address), url=pl.coalesce("respelt", "value")
        )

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
            return self.entries(leaf, rows - self.starts[number]).select(
                "key",
                "proof",
                "purpose",
                row=rows,
                file=pl.col("owner") + self._files[leaf.files[0]],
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

        self._reread({number for number, *_ in self.runs(repeats.head(URL_DUPLICATE.shown))})
        return ordered_map(place, self.runs(repeats))

    def _reread(self, wanted: set[int]) -> None:
        """Fetch the text and lines of a few batches, which is cheaper than keeping them all."""
        wanted = {n for n in wanted if "value" not in self.spill.get(self.leaves[n].ticket)}
        for file in {self.leaves[number].files[0] for number in wanted}:
            own = [n for n in range(max(wanted) + 1) if self.leaves[n].files[0] is file]
            with Tree(file.address) as tree:
                again = tree.map(lambda batch: _texts(Sheet(batch, self._tally)))
                for number, texts in zip(own, again, strict=False):
                    leaf = self.leaves[number]
                    if number in wanted and texts.height == leaf.height:
                        whole = self.spill.get(leaf.ticket).hstack(texts)
                        self.leaves[number] = replace(leaf, ticket=whole)


def _texts(sheet: Sheet) -> pl.DataFrame:
    texts = pl.DataFrame({"value": sheet.rows["loc"], "line": sheet.lines("loc")})
    return sheet.batch.located(texts).drop("file")


def _can_reread(batch: Batch) -> bool:
    address = batch.file.address
    is_local = not is_live(address) and address != "-"
    return len(batch.files) == 1 and is_local and Path(address).is_file()


def placed(rule: Rule, entries: pl.DataFrame) -> Breach:
    """Describe entries of the register as a breach."""
    return Breach(rule, entries.select("file", "line", "value", pl.col(f"^{LABEL}$")))
