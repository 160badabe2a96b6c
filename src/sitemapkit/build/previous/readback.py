"""The entries of files that we published, and what reading them shows."""

import io
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import polars as pl

from sitemapkit.build.previous.matching import OldFile
from sitemapkit.build.store.entry_store import sizes
from sitemapkit.build.xml import documents, entries, markup
from sitemapkit.build.xml.verbatim import verbatim
from sitemapkit.core import mark
from sitemapkit.core.parallel import bundled
from sitemapkit.core.protocol import GZIP_MAGIC
from sitemapkit.read.batch import SitemapFile
from sitemapkit.read.sharing import Part, any_files, batch_groups, batch_of
from sitemapkit.read.transport.compression import ReadingStopped, decompressed
from sitemapkit.read.xml.blocks import blocks
from sitemapkit.read.xml.document import open_document
from sitemapkit.storage.place import Place

_HEADER_LINES = 3
_BLOCK_BYTES = 8 << 20


@dataclass
class PublishedFile(OldFile):
    """A file of ours, with what reading it showed."""

    checksum: int = 0
    lastmod: str | None = None
    """Its date in the index, if that date is for this very content."""
    namespaces: dict[str, str] = field(default_factory=dict)
    lines: bool = False
    has_digests: bool = False
    damaged: bool = False
    has_links: bool = False
    touched: pl.Series | None = None
    """The offsets of the entries that an update replaces or removes."""

    @property
    def is_intact(self) -> bool:
        """A file that is just as `build` left it needs no parser: each line is an entry."""
        return self.lines and bool(self.lastmod)

    def without_touched(self, batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """Take the entries that an update touches out of the file's batches."""
        start = 0
        for rows in batches:
            places = pl.int_range(start, start + rows.height, dtype=pl.UInt32)
            start += rows.height
            touched = self.touched
            yield rows if touched is None else rows.filter(~places.is_in(touched.implode()))


Files = Mapping[int, PublishedFile]


def content(place: Place, name: str) -> bytes:
    """Return a file uncompressed, or nothing if it is missing or damaged."""
    return unpacked(stored(place, name))


def stored(place: Place, name: str) -> bytes:
    """Return a file as it is, or nothing if it is missing."""
    try:
        return place.read(name)
    except FileNotFoundError:
        return b""


def unpacked(data: bytes) -> bytes:
    """Return a stored file's content, or nothing if it is damaged."""
    if not data.startswith(GZIP_MAGIC):
        return data
    try:
        return b"".join(decompressed(io.BufferedReader(io.BytesIO(data))))
    except ReadingStopped:
        return b""


def stated_size(data: bytes) -> int:
    """Return the size of a stored file's content, as its gzip trailer gives it."""
    return int.from_bytes(data[-4:], "little") if data.startswith(GZIP_MAGIC) else len(data)


def parts(data: bytes, address: str) -> Iterator[Part]:
    """Cut a document into blocks."""
    opened = open_document(iter([data]), address)
    file = SitemapFile(address, document=opened.document)
    return ((file, block) for block in blocks(opened, address))


def read_entries(files: Files, contents: Mapping[int, bytes]) -> Iterator[pl.DataFrame]:
    """Yield `loc`, `xml`, `news` and the id of the `old_file`. Note on each file what it shows."""
    intact = {id: data for id, data in contents.items() if files[id].is_intact}
    for id, data in intact.items():
        root_tag = data[: mark.HEAD_BYTES].split(b"\n")[_HEADER_LINES - 1]
        files[id].namespaces = _declared(root_tag)
        files[id].has_links = "xhtml" in files[id].namespaces
    has_news = any("news" in files[id].namespaces for id in intact)
    for rows in lines(intact):
        news = entries.has_news(rows["xml"]) if has_news else False
        yield rows.select_seq(entries.loc_of(rows["xml"]), "xml", news=news, old_file="old_file")
    if others := {id: data for id, data in contents.items() if id not in intact}:
        yield from _parsed(files, others)


def lines(contents: Mapping[int, bytes]) -> Iterator[pl.DataFrame]:
    """Yield the `xml` and `old_file` of the entries in intact files, in batches."""
    cut = ((id, block) for id, data in contents.items() for block in _line_blocks(data))
    for bundle in bundled(cut, lambda each: len(each[1]), _BLOCK_BYTES // 2):
        data, schema = b"".join(block for _, block in bundle), {"xml": pl.String}
        rows = pl.read_csv(data, has_header=False, separator="\0", quote_char=None, schema=schema)
        ids = pl.Series("old_file", [id for id, _ in bundle], pl.UInt32)
        if len(ids) == 1:
            ids = ids.new_from_index(0, rows.height)
        else:
            ends = pl.Series([len(block) for _, block in bundle], dtype=pl.UInt32).cum_sum()
            ids = ids[ends.search_sorted(sizes(rows["xml"]).cum_sum(), "left")]
        yield rows.rechunk().hstack([ids])


def _line_blocks(data: bytes) -> Iterator[memoryview]:
    start, stop = 0, len(data) - len(documents.FOOTER)
    for _ in range(_HEADER_LINES):
        start = data.index(b"\n", start) + 1
    while start < stop:
        end = data.index(b"\n", min(start + _BLOCK_BYTES, stop - 1)) + 1
        yield memoryview(data)[start:end]
        start = end


def _parsed(files: Files, contents: Mapping[int, bytes]) -> Iterator[pl.DataFrame]:
    def all_parts() -> Iterator[Part]:
        for id, data in contents.items():
            try:
                yield from parts(data, str(id))
            except ReadingStopped:
                files[id].damaged = True

    entry_bytes, edited = Counter[int](), set[int]()
    for batch in map(batch_of, batch_groups(all_parts(), any_files)):
        damaged = batch.damaged_files()
        ids = [int(file.address) for file in batch.files]
        for id in ids:
            files[id].namespaces = _extra(batch.namespaces)
            files[id].damaged |= str(id) in damaged
        rows = verbatim(batch)
        owners = pl.Series(ids, dtype=pl.UInt32).gather(batch.owners.head(rows.height))
        rows = rows.with_columns(old_file=owners)["loc", "xml", "news", "old_file"]
        by_file = rows.with_columns(sizes(rows["xml"]), ours=markup.is_ours(rows["xml"]))
        totals = by_file.group_by("old_file").agg(pl.col("size").sum(), pl.col("ours").all())
        entry_bytes.update(dict(totals["old_file", "size"].iter_rows()))
        edited.update(totals["old_file"].filter(~totals["ours"]))
        yield rows
    for id, data in contents.items():
        _judge(files[id], data, entry_bytes[id], id not in edited)


def _judge(file: PublishedFile, data: bytes, entry_bytes: int, is_ours: bool) -> None:
    file.damaged |= not entry_bytes  # we never write an empty file
    file.has_links = b"hreflang" in data
    if file.lines:  # after an edit by hand, that may no longer be true
        own = mark.Mark(file.name, file.section, True, file.has_digests)
        header = documents.header(own, file.namespaces)
        size = len(header + documents.FOOTER) + entry_bytes
        file.stale |= not (is_ours and data.startswith(header) and len(data) == size)
    file.stale |= file.damaged
    file.lines &= is_ours


@lru_cache
def _declared(root_tag: bytes) -> dict[str, str]:
    return _extra(open_document(iter([root_tag]), "").document.namespaces)


def _extra(namespaces: dict[str, str]) -> dict[str, str]:
    return {prefix: address for prefix, address in namespaces.items() if prefix}
