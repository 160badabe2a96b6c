"""An existing tree of sitemaps."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from sitemapkit.core import table
from sitemapkit.core.errors import SourceError
from sitemapkit.core.faults import Breach, breaches
from sitemapkit.core.findings import Rule
from sitemapkit.read.batch import Batch
from sitemapkit.read.sharing import any_files
from sitemapkit.read.tree import Tree
from sitemapkit.read.xml.extensions import left_behind
from sitemapkit.rules import day_order
from sitemapkit.tables.chunk import Chunk, Reading
from sitemapkit.tables.columns import SourceColumns

LEFT_BEHIND = Rule(
    "left_behind",
    "warning",
    "The tree holds elements or attributes that have no column, so they were not written",
    "Google no longer reads most of these. To keep every entry just as it is, use `split`.",
)


def read_tree(address: str, reading: Reading) -> Iterator[Chunk]:
    """Read every entry. A tree that can be read only in part raises."""

    def work(batch: Batch) -> tuple[list[Chunk], list[str], list[Breach]]:
        rows = batch.all_entries([*table.ENTRIES, "line"])
        file, left = batch.file.address, []
        if batch.elements and batch.file.document.kind == "urlset":
            found = left_behind(batch.foreign)
            found = found.with_columns(line=rows["line"].gather(found["entry"]))
            left = breaches(LEFT_BEHIND, file, found, "name")
        chunk = Chunk(file, rows.drop_nulls("loc").clone, rules_first=True, locate=batch.located)
        chunks = [chunk]
        if "lastmod" in rows.columns and rows["lastmod"].str.contains(day_order.UNORDERED).any():
            # Each file has its own order of day and month.
            owned = rows.with_columns(batch.owners).drop_nulls("loc")
            chunks = [
                replace(chunk, source=batch.files[owner].address, load=part.drop("owner").clone)
                for (owner,), part in owned.group_by("owner", maintain_order=True)
            ]
        return chunks, table.present(rows, table.ENTRIES), chunk.located(left)

    names: Counter[str] = Counter()
    fields: dict[str, str] = {}
    with Tree(address, fetching=reading.fetching, oversize=True, found=reading.faults) as tree:
        for chunks, used, left in tree.map(work, share=any_files):
            reading.faults.add(*left)
            for each in left:
                names.update(dict(each.places["value"].value_counts().iter_rows()))
            fields |= {name: name for name in used}
            yield from chunks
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
