"""Small files share a batch, since a batch costs milliseconds however little it holds."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, count

import polars as pl

from sitemapkit.core.faults import Breach
from sitemapkit.read.batch import Batch, SitemapFile
from sitemapkit.read.xml.blocks import Block
from sitemapkit.read.xml.elements import Elements
from sitemapkit.read.xml.recovery import as_breaches, recover
from sitemapkit.read.xml.wellformed import first_fault

SMALL_BYTES = 2 << 20
BATCH_BYTES = 4 << 20
BATCH_FILES = 1000

# Nothing here could close a comment or a CDATA section that the file before left open.
_FIRST_TAG = re.compile(rb"(?:\s++|<!--\s[^>]*+(?<=--)>)*+(<)[^!?/]")

# Repairing small files is mostly Python, so several threads would only pass the GIL around.
_repairing = threading.Lock()

Part = tuple[SitemapFile, Block]
BatchKey = Callable[[SitemapFile], object]
"""Files share a batch only if this returns the same for them, and their root elements match."""


def any_files(_: SitemapFile) -> None:
    """The key for work that lets any files share a batch."""


class SharedBatch(Batch):
    """Whole sitemaps, read as one. Lines count through all of them until they are `located`."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self._parts = parts
        self._is_each_well_formed = False
        self._bodies = [bytes(block.body) for _, block in parts]
        super().__init__(parts[0][0], Block(b"\n".join(self._bodies), 1, ()))
        self.files = [file for file, _ in parts]

    def of_files(self, value: Callable[[SitemapFile], str | None], rows: int) -> pl.Expr:
        owners = self.owners
        if rows != self.height:
            owners = owners.filter(self._known["loc"].is_not_null())
        return pl.lit(pl.Series(list(map(value, self.files)), dtype=pl.String).gather(owners))

    @cached_property
    def owners(self) -> pl.Series:
        assert self.elements
        offsets = self.elements.offsets(self.elements.entries["token"])
        starts = pl.Series(self._starts(), dtype=offsets.dtype)
        return (starts.search_sorted(offsets, side="right") - 1).alias("owner")

    def located(self, places: pl.DataFrame) -> pl.DataFrame:
        first, address, shift = self._origins
        owner = first.search_sorted(places["line"], side="right") - 1
        return places.with_columns(
            file=address.gather(owner), line=places["line"] + shift.gather(owner)
        )

    def all_breaches(self) -> list[Breach]:
        own = [each for _, block in self._parts for each in block.breaches]
        return own + [Breach(each.rule, self.located(each.places)) for each in self.breaches]

    @cached_property
    def _origins(self) -> pl.DataFrame:
        heights = (body.count(b"\n") + 1 for body in self._bodies)
        rows = [
            (first, file.address, block.line - first)
            for (file, block), first in zip(
                self._parts, accumulate(heights, initial=1), strict=False
            )
        ]
        return pl.DataFrame(rows, ["first", "address", "shift"], orient="row")

    def _starts(self) -> list[int]:
        """Return the byte at which each file starts in the joined document."""
        sizes = (len(body) + 1 for body in self._bodies[:-1])
        return list(accumulate(sizes, initial=len(self.file.document.opening)))

    def _repaired(self, block: Block) -> bytes:
        document, found = self.file.document, []
        with _repairing:
            for number, line in enumerate(self._origins["first"]):
                if first_fault(document.wrap(body := self._bodies[number])):
                    self._bodies[number], places = recover(Block(body, line, ()), document, count())
                    found += places
        self.breaches += as_breaches(found, "")
        self._is_each_well_formed = True
        return b"\n".join(self._bodies)

    def _read_xml(self, block: Block) -> Elements:
        """Two broken files can join into well-formed XML, but not if each starts a new entry."""
        elements = super()._read_xml(block)
        if self._is_each_well_formed:
            return elements
        top = elements.entries.filter(depth=1)["token"]
        first_tags = [
            start + found.start(1)
            for start, body in zip(self._starts(), self._bodies, strict=True)
            if (found := _FIRST_TAG.match(body))
        ]
        if elements.offsets(top).is_in(first_tags).sum() == len(self._bodies):
            return elements
        self.breaches.clear()
        return super()._read_xml(Block(self._repaired(block), 1, ()))


def batch_groups(parts: Iterable[Part], batch_key: BatchKey) -> Iterator[list[Part]]:
    """Group the parts that may share a batch, keeping their order."""
    group: list[Part] = []
    size, last = 0, None
    for file, block in parts:
        document, key = file.document, None
        if _may_share(file, block):
            root = (document.prefix, document.root_tag, document.namespaces)
            key = (root, bool(document.mark), bool(file.section), batch_key(file))
        if group and key != last:
            yield group
            group, size = [], 0
        group.append((file, block))
        size, last = size + len(block.body), key
        if key is None or size >= BATCH_BYTES or len(group) >= BATCH_FILES:
            yield group
            group, size = [], 0
    if group:
        yield group


def batch_of(parts: Sequence[Part]) -> Batch:
    """Parse one of the groups that `batch_groups` yields."""
    return Batch(*parts[0]) if len(parts) == 1 else SharedBatch(parts)


def _may_share(file: SitemapFile, block: Block) -> bool:
    return (
        block.is_whole
        and len(block.body) < SMALL_BYTES
        and file.document.kind == "urlset"
        and all(each.rule.severity != "error" for each in block.breaches)
        and bool(_FIRST_TAG.match(block.body))
    )
