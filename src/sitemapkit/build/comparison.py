"""What differs between two trees. Hashes settle most URLs, and only the rest meet as text."""

from collections.abc import Iterator
from functools import partial, reduce
from itertools import accumulate, chain
from operator import xor

import polars as pl

from sitemapkit.core import table, urltext, xmltext
from sitemapkit.core.parallel import ordered_map
from sitemapkit.core.spill import Buckets, Spill, Ticket, numbers
from sitemapkit.core.table import copied
from sitemapkit.read.batch import Batch
from sitemapkit.read.sharing import any_files
from sitemapkit.read.tree import Tree
from sitemapkit.sections.labels import Census, Sections
from sitemapkit.sections.selectors import SectionRules
from sitemapkit.sections.trees import TreeLabeller

KINDS = ("added", "removed", "changed", "moved")
SCHEMA = pl.Schema(
    dict.fromkeys(
        ("change", "loc", "section", "file", "lastmod", "old_section", "old_file", "old_lastmod"),
        pl.String,
    )
)
_CONTENT = (*table.FIELDS[1:], "alternates")
_ROWS = pl.Schema(
    [("key", pl.UInt64), ("content", pl.UInt64), ("is_new", pl.Boolean)]
    + [(name, pl.String) for name in ("loc", "label", "file", "lastmod")]
)
# `state` hashes all that could make a URL count as changed or moved.
_HASHES = pl.Schema({"key": pl.UInt64, "state": pl.UInt64, "row": pl.UInt32})


class Comparison:
    """Reads the old tree and then the new one. Rows are numbered through both."""

    def __init__(self, spill: Spill, sections: SectionRules) -> None:
        self._spill, self._sections = spill, sections
        self._census = Census(spill)
        self._batches: list[Ticket] = []
        self._hashes = Buckets(spill, _HASHES)
        self._first_new_row = 0

    def read(self, tree: Tree) -> None:
        """Take a tree's entries."""
        labeller = TreeLabeller(tree, self._sections)
        self._first_new_row = self._hashes.height

        def work(batch: Batch) -> tuple[Ticket, pl.DataFrame, pl.DataFrame]:
            rows = _rows(batch, labeller)
            counts = Census.count(rows["label"])
            rows = _once_each(rows)
            said = (pl.col(name).hash(n + 1) for n, name in enumerate(("loc", "content", "label")))
            state = reduce(xor, said, pl.col("file").str.strip_suffix(".gz").hash())
            return self._spill.put(rows), rows.select("key", state=state), counts

        for stored, hashes, counts in tree.map(work, share=any_files):
            self._batches.append(stored)
            self._hashes.add(hashes.with_row_index("row", self._hashes.height))
            self._census.add(counts)

    def changes(self) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """Yield frames of `SCHEMA`, each with a count of some of the new URLs by section."""
        sections, spill = self._census.sections(), self._spill
        suspects = pl.concat(ordered_map(self._suspects, numbers(self._hashes))).sort()
        starts = list(accumulate((each.height for each in self._batches), initial=0))
        cuts = suspects.search_sorted(pl.Series(starts, dtype=pl.UInt32), side="left")

        def separate(number: int) -> tuple[Ticket, pl.DataFrame]:
            places = suspects[cuts[number] : cuts[number + 1]] - starts[number]
            is_new = starts[number] >= self._first_new_row
            rows = spill.get(self._batches[number]).with_columns(is_new=is_new)
            is_suspect = pl.repeat(False, rows.height, eager=True).scatter(places, True)
            unchanged = rows["label"].filter(~is_suspect & is_new)
            return spill.put(rows.filter(is_suspect)), sections.of(unchanged).value_counts()

        texts = Buckets(spill, _ROWS)
        for rows, sizes in ordered_map(separate, range(len(self._batches))):
            texts.add(rows)
            yield SCHEMA.to_frame(), sizes
        parts = chain.from_iterable(map(texts.whole_keys, numbers(texts)))
        yield from ordered_map(partial(_compare, sections=sections), parts, workers=2)

    def _suspects(self, number: int) -> pl.Series:
        """Return the rows that the other tree does not have just so, or whose URL is repeated."""
        rows = self._hashes.get(number)
        count = rows["row"].search_sorted(self._first_new_row, side="left")
        old, new = rows.head(count), rows.slice(count)
        is_suspect = pl.concat(
            ~one["state"].is_in(other["state"].implode()) for one, other in ((old, new), (new, old))
        )
        for key in (old["key"], new["key"]):
            if key.n_unique() < len(key):
                is_suspect |= rows["key"].is_in(key.filter(key.is_duplicated()).implode())
        return rows["row"].filter(is_suspect)


def _rows(batch: Batch, labeller: TreeLabeller) -> pl.DataFrame:
    rows = batch.all_entries(_CONTENT).with_columns(extensions=_extensions(batch)).drop_nulls("loc")
    loc = urltext.identity(rows["loc"])
    # A column that a batch leaves out must count the same as one that is null.
    content = [
        pl.when(pl.col(name).is_not_null()).then(pl.col(name).hash(seed))
        for seed, name in enumerate(_CONTENT)
        if name in rows.columns
    ]
    return table.conform(rows, pl.Schema({"lastmod": pl.String})).with_columns(
        key=loc.hash(),
        content=rows.with_columns(content=pl.sum_horizontal("extensions", *content))["content"],
        loc=loc,
        label=labeller.labels(batch, loc),
        file=batch.of_files(lambda file: file.name, rows.height),
    )


def _extensions(batch: Batch) -> pl.Series | pl.Expr:
    """Hash what each entry's extensions say, known to us or not, whatever their prefixes."""
    if not (batch.elements and batch.file.document.kind == "urlset" and batch.has_foreign):
        return pl.lit(0, pl.UInt64)
    found = batch.foreign.filter(pl.col("kind") != "link")
    attributes = pl.col("tag").str.strip_prefix(pl.col("name")).str.strip_chars(" \t\r\n/")
    said = pl.struct("local", attributes, text=pl.lit(xmltext.content(found["text"]))).hash()
    sums = found.select("entry", said=said).group_by("entry", maintain_order=True).sum()
    return batch.elements.spread(sums["entry"], sums["said"]).fill_null(0)


def _once_each(rows: pl.DataFrame) -> pl.DataFrame:
    """Keep the same one of a URL's entries, whatever their order."""
    if rows["key"].n_unique() == rows.height:
        return rows
    kept = rows.sort("file", "content").unique("loc", keep="first")
    return copied(kept)


def _compare(rows: pl.DataFrame, sections: Sections) -> tuple[pl.DataFrame, pl.DataFrame]:
    def prepare(side: pl.DataFrame) -> pl.DataFrame:
        side = _once_each(side)
        return side.with_columns(sections.of(side["label"])).drop("key", "label", "is_new")

    new = prepare(rows.filter("is_new"))
    old = prepare(rows.filter(is_new=False)).rename(
        lambda name: name if name == "loc" else f"old_{name}"
    )
    both = new.join(old, on="loc", how="full", coalesce=True)
    files = [pl.col(name).str.strip_suffix(".gz") for name in ("file", "old_file")]
    tests = {
        "added": pl.col("old_file").is_null(),
        "removed": pl.col("file").is_null(),
        "changed": pl.col("content") != pl.col("old_content"),
        "moved": (files[0] != files[1]) | (pl.col("section") != pl.col("old_section")),
    }
    found = (
        both.filter(test).with_columns(change=pl.lit(kind)).sort("loc")
        for kind, test in tests.items()
    )
    return pl.concat(found).select(SCHEMA.names()), new["section"].value_counts()
