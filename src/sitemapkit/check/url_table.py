"""Every URL of a tree, kept in flat memory for the rules that span files."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import polars as pl

from sitemapkit.check.checked_batch import CheckedBatch
from sitemapkit.check.collector import LABEL, Collector
from sitemapkit.core.addresses import is_live
from sitemapkit.core.examples import PAGE, child, files, page
from sitemapkit.core.faults import Breach
from sitemapkit.core.findings import Group, Rule
from sitemapkit.core.parallel import ordered_map
from sitemapkit.core.spill import Buckets, Spill, Ticket, numbers
from sitemapkit.read.batch import Batch, SitemapFile
from sitemapkit.read.tree import Tree
from sitemapkit.rules import twins

_TWO = f"{child('a.xml')}\n{child('b.xml')}"

URL_DUPLICATE = Rule(
    "url_duplicate",
    "warning",
    "The URL is already listed, in this file or another",
    "List each page once, in one spelling. A repeat uses up the limits and distorts the counts by "
    "sitemap. `build` drops repeats.",
    group=Group.URLS,
    bad=files({"sitemap.xml": _TWO, "a.xml": page("%D1%8F"), "b.xml": page("%d1%8f")}),
    good=files({"sitemap.xml": _TWO, "a.xml": page("%D1%8F"), "b.xml": PAGE}),
)

_KEYS = pl.Schema({"key": pl.UInt64, "row": pl.UInt32})
_TEXTS = pl.Schema({"value": pl.String, "line": pl.Int64, "normalised": pl.String})
_CANDIDATES = pl.Schema(
    {
        "key": pl.UInt64,
        "row": pl.UInt32,
        "second_key": pl.UInt64,
        "file": pl.UInt32,
        "purpose": pl.UInt8,
    },
)
# A page may also be in a sitemap of its images, videos or news, and in a feed, besides its own.
_PURPOSES = {"images": 1, "videos": 2, "news": 4}
_FEED = 8
_SAMPLE_STEP = 97
_TWINS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class StoredBatch:
    """One batch's hashes, purposes and labels and, where they may be needed, its `_TEXTS`."""

    files: Sequence[SitemapFile]
    ticket: Ticket
    height: int

    def of_files(self, value: Callable[[SitemapFile], str | None]) -> pl.Expr:
        """Return for each of its `entries` what the function says of its file."""
        return pl.lit(pl.Series(list(map(value, self.files)), dtype=pl.String)).gather("owner")


class UrlTable:
    """Numbers the tree's entries from 0, in the order of reading."""

    def __init__(self, spill: Spill, collector: Collector) -> None:
        self.spill = spill
        self._collector = collector
        self.keys = Buckets(spill, _KEYS)
        self._variants = Buckets(spill, twins.VARIANTS)
        self.batches: list[StoredBatch] = []
        self.starts = [0]
        self._repeats: list[pl.Series] = []
        self._slash: bool | None = None
        self._lock = threading.Lock()
        self._files: dict[SitemapFile, int] = {}

    def store(self, checked: CheckedBatch, urls: pl.Series) -> tuple[StoredBatch, pl.DataFrame]:
        """Prepare a batch for `add`. Any thread may call it."""
        rows = checked.rows
        purpose = pl.lit(_FEED * (checked.file.document.kind in ("rss", "feed")), pl.UInt8)
        for name in _PURPOSES.keys() & rows.columns:
            purpose += pl.col(name).is_not_null().cast(pl.UInt8) * _PURPOSES[name]
        # Two 64-bit hashes never both collide by chance, and are far smaller than the text.
        kept = rows.select(key=urls.hash(), second_key=urls.hash(seed=1), purpose=purpose)
        keys = kept.with_columns(checked.batch.owners).with_row_index("row")
        keys = _with_repeats(keys.filter(urls.is_not_null()))
        if checked.labels is not None:
            kept = kept.with_columns(checked.labels.alias(LABEL))
        if len(checked.batch.files) > 1:
            kept = kept.with_columns(checked.batch.owners)
        if (
            self._collector.keeps_all
            or "alternates" in rows.columns
            or not _can_reread(checked.batch)
        ):
            normalised = urls.fill_null("").set(urls.eq_missing(rows["loc"]), None)
            kept = kept.with_columns(*_texts(checked), normalised=normalised)
        return StoredBatch(checked.batch.files, self.spill.put(kept), rows.height), keys

    def variants(self, urls: pl.Series, unusual: pl.Series) -> pl.DataFrame:
        """Prepare a batch's twins for `add`. The first batch shows how most URLs end."""
        with self._lock:
            if self._slash is None:
                self._slash = urls.str.ends_with("/").sum() > len(urls) / 2
        return twins.variants(urls, unusual, self._slash)

    def add(self, stored: StoredBatch, keys: pl.DataFrame, variants: pl.DataFrame) -> int:
        """Take a batch, and return the number of its first entry."""
        start = self.starts[-1]
        self.batches.append(stored)
        self.starts.append(start + stored.height)
        for file in stored.files:
            self._files.setdefault(file, len(self._files))
        if "is_repeat" in keys.columns:  # millions of one key would not fit in a bucket
            repeats = keys["row"].filter(keys["is_repeat"])
            self._repeats.append(repeats + start)
            keys = keys.filter(is_repeat=False).select(_KEYS.names())
            variants = variants.filter(~pl.col("row").is_in(repeats.implode()))
        self.keys.add(keys.with_columns(pl.col("row") + start))
        self._variants.add(variants.with_columns(pl.col("row") + start))
        return start

    def entries(self, stored: StoredBatch, places: pl.Series | None = None) -> pl.DataFrame:
        """Return a batch's entries, or some of them, with `file`, `line`, `value` and `url`."""
        kept = self.spill.get(stored.ticket)
        kept = kept if places is None else kept[places]
        absent = [pl.lit(None, _TEXTS[name]).alias(name) for name in _TEXTS.keys() - kept.columns]
        if len(stored.files) == 1:
            absent.append(pl.repeat(0, pl.len(), dtype=pl.UInt32).alias("owner"))
        return kept.with_columns(absent).with_columns(
            file=stored.of_files(lambda file: file.address), url=pl.coalesce("normalised", "value")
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
            rows = suspects.slice(*run[1:])
            file = pl.col("owner") + self._files[self.batches[run[0]].files[0]]
            entries = self.entries_of(suspects, run)
            return entries.select("key", "second_key", "purpose", row=rows, file=file)

        candidates = Buckets(self.spill, _CANDIDATES)
        for found in ordered_map(describe, self.runs(suspects)):
            candidates.add(found)

        def later(number: int) -> pl.Series:
            bucket = candidates.get(number)
            kinds = ("file", "purpose") if bucket["purpose"].n_unique() > 1 else ("purpose",)
            seen = (~pl.struct("key", "second_key", kind).is_first_distinct() for kind in kinds)
            return bucket.filter(pl.any_horizontal(seen))["row"]

        repeats = pl.concat([*self._repeats, *ordered_map(later, numbers(candidates))]).sort()
        return self._breaches(URL_DUPLICATE, repeats)

    def twins(self) -> Iterator[Breach]:
        """Yield every URL that has an earlier twin."""
        for rule, pairs in twins.twin_pairs(
            self.spill, self._variants, self.keys, bool(self._slash)
        ):
            if rule not in self._collector.active:
                continue
            for some in pairs.iter_slices(_TWINS_AT_ONCE):
                targets = self._urls(some["twin"]) if self._collector.keeps_all else None
                yield from self._breaches(rule, some["row"], targets)

    def _urls(self, rows: pl.Series) -> pl.Series:
        wanted = rows.unique().sort()
        urls = pl.concat(self.entries_of(wanted, run)["url"] for run in self.runs(wanted))
        return urls.gather(wanted.search_sorted(rows))

    def entries_of(self, rows: pl.Series, run: tuple[int, int, int]) -> pl.DataFrame:
        """Return the `entries` of one of the `runs` of the rows."""
        number, offset, length = run
        return self.entries(self.batches[number], rows.slice(offset, length) - self.starts[number])

    def _breaches(
        self, rule: Rule, rows: pl.Series, targets: pl.Series | None = None
    ) -> Iterator[Breach]:
        def describe(run: tuple[int, int, int]) -> Breach:
            entries = self.entries_of(rows, run)
            if targets is not None:
                entries = entries.with_columns(target=targets.slice(*run[1:]))
            return as_breach(rule, entries)

        self._reread({number for number, *_ in self.runs(rows.head(rule.shown))})
        return ordered_map(describe, self.runs(rows))

    def _reread(self, wanted: set[int]) -> None:
        """Fetch the text and lines of a few batches, which is cheaper than keeping them all."""
        wanted = {n for n in wanted if "value" not in self.spill.get(self.batches[n].ticket)}
        for file in {self.batches[number].files[0] for number in wanted}:
            own = [n for n in range(max(wanted) + 1) if self.batches[n].files[0] is file]
            with Tree(file.address) as tree:
                again = tree.map(lambda batch: _texts(CheckedBatch(batch, self._collector)))
                for number, texts in zip(own, again, strict=False):
                    stored = self.batches[number]
                    if number in wanted and texts.height == stored.height:
                        whole = self.spill.get(stored.ticket).hstack(texts)
                        self.batches[number] = replace(stored, ticket=whole)


def _with_repeats(keys: pl.DataFrame) -> pl.DataFrame:
    """Return `_KEYS`. If a sample shows many repeats, add `is_repeat` for those in one file."""
    sample = keys["key"].gather_every(_SAMPLE_STEP)
    if sample.n_unique() == len(sample):
        return keys.select(_KEYS.names())
    is_first = pl.struct("key", "second_key", "purpose", "owner").is_first_distinct()
    return keys.select(*_KEYS, is_repeat=~is_first)


def _texts(checked: CheckedBatch) -> pl.DataFrame:
    texts = pl.DataFrame({"value": checked.rows["loc"], "line": checked.lines("loc")})
    return checked.batch.located(texts).drop("file")


def _can_reread(batch: Batch) -> bool:
    address = batch.file.address
    is_local = not is_live(address) and address != "-"
    return len(batch.files) == 1 and is_local and Path(address).is_file()


def as_breach(rule: Rule, entries: pl.DataFrame) -> Breach:
    """Describe entries of the URL table as a breach."""
    return Breach(
        rule, entries.select("file", "line", "value", pl.col(f"^({LABEL}|url|status|target)$"))
    )
