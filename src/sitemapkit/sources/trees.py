"""An existing tree of sitemaps."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import polars as pl

from sitemapkit.core import table
from sitemapkit.core.errors import SourceError
from sitemapkit.core.faults import breaches
from sitemapkit.core.findings import Rule
from sitemapkit.reader.batch import Batch
from sitemapkit.reader.extensions import left_behind
from sitemapkit.reader.tree import Tree
from sitemapkit.sources.chunk import Chunk, Reading
from sitemapkit.sources.columns import SourceColumns

LEFT_BEHIND = Rule(
    "left_behind",
    "warning",
    "The tree holds elements or attributes that have no column, so they were not written",
    "Google no longer reads most of these. To keep every entry just as it is, use `split`.",
)


def read_tree(address: str, reading: Reading) -> Iterator[Chunk]:
    """Read every entry. A tree that can be read only in part raises."""

    def work(batch: Batch) -> tuple[str, pl.DataFrame, pl.DataFrame | None]:
        rows = batch.all_entries([*table.ENTRIES, "line"])
        other = None
        if batch.elements and batch.file.document.kind == "urlset":
            found = left_behind(batch.foreign)
            other = found.with_columns(line=rows["line"].gather(found["entry"]))
        return batch.file.address, rows.drop_nulls("loc"), other

    names: Counter[str] = Counter()
    fields: dict[str, str] = {}
    with Tree(address, fetching=reading.fetching, oversize=True, found=reading.faults) as tree:
        for file, rows, other in tree.map(work):
            if other is not None:
                reading.faults.add(*breaches(LEFT_BEHIND, file, other, "name"))
                names.update(dict(other["name"].value_counts().iter_rows()))
            fields |= {name: name for name in table.present(rows, table.ENTRIES)}
            yield Chunk(file, partial(pl.DataFrame.clone, rows), rules_first=True)
        tree.require_readable()
        if not tree.lossless:
            raise SourceError(
                "The tree is broken or could be read only in part, so nothing was published. To "
                "build from what can be salvaged, pass the output of `sitemapkit urls` to `build`.",
                reading.faults.findings(),
            )
        tops = [file.address for file in tree.files if not file.parent]
        reading.trees.extend(tops)
        unused = tuple(f"{name} ({count:,})" for name, count in sorted(names.items()))
        for top in tops[:1]:
            reading.columns.sources[top] = SourceColumns(top, fields, unused, "a tree of sitemaps")
