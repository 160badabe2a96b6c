"""The entries of files that we published, and what reading them shows."""

import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import polars as pl

from sitemapkit.build.previous.matching import OldFile
from sitemapkit.build.xml import documents, entries, markup
from sitemapkit.build.xml.verbatim import verbatim
from sitemapkit.core import mark
from sitemapkit.core.protocol import GZIP_MAGIC
from sitemapkit.read.batch import Batch, SitemapFile
from sitemapkit.read.sharing import Part, any_files, batch_groups, batch_of
from sitemapkit.read.transport.compression import ReadingStopped, decompressed
from sitemapkit.read.xml.blocks import blocks
from sitemapkit.read.xml.document import open_document
from sitemapkit.storage.place import Place

_HEADER_LINES = 3
_ENTRIES = pl.Schema(
    {"loc": pl.String, "xml": pl.String, "news": pl.Boolean, "old_file": pl.UInt32}
)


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

    def is_untouched(self, height: int) -> pl.Series:
        """Tell which of its entries an update leaves alone."""
        everything = pl.repeat(True, height, eager=True)
        return everything if self.touched is None else everything.scatter(self.touched, False)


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


def read_entries(files: Files, contents: dict[int, bytes]) -> pl.DataFrame:
    """Return `loc`, `xml`, `news` and the id of the `old_file`. Note on each file what it shows.

    It takes the intact files out of `contents`, so that their memory is freed early.
    """
    intact = [id for id in contents if files[id].is_intact]
    frames = [_ENTRIES.to_frame()]
    if intact:
        for id in intact:
            root_tag = contents[id][: mark.HEAD_BYTES].split(b"\n")[_HEADER_LINES - 1]
            files[id].namespaces = _declared(root_tag)
            files[id].has_links = "xhtml" in files[id].namespaces
        rows = lines({id: contents.pop(id) for id in intact})
        has_news = any("news" in files[id].namespaces for id in intact)
        news = entries.has_news(rows["xml"]) if has_news else False
        frames.append(
            rows.select(entries.loc_of(rows["xml"]), "xml", news=news, old_file="old_file")
        )
    if contents:
        frames.append(_parsed(files, contents))
    return pl.concat(frames)


def lines(contents: Mapping[int, bytes]) -> pl.DataFrame:
    """Return the `xml` and `old_file` of the entries in intact files."""
    data, schema = b"".join(contents.values()), {"xml": pl.String}
    rows = pl.read_csv(data, has_header=False, separator="\0", quote_char=None, schema=schema)
    ids = pl.Series("old_file", list(contents), pl.UInt32)
    if len(ids) == 1:
        return rows[_HEADER_LINES:-1].rechunk().with_columns(old_file=pl.lit(ids[0], pl.UInt32))
    ids = ids.gather(rows["xml"].str.starts_with("<?xml").cum_sum() - 1)
    return rows.with_columns(ids).filter(pl.col("xml").str.starts_with("<url>")).rechunk()


def _parsed(files: Files, contents: Mapping[int, bytes]) -> pl.DataFrame:
    def all_parts() -> Iterator[Part]:
        for id, data in contents.items():
            try:
                yield from parts(data, str(id))
            except ReadingStopped:
                files[id].damaged = True

    def read(batch: Batch) -> pl.DataFrame:
        damaged = batch.damaged_files()
        ids = [int(file.address) for file in batch.files]
        for id in ids:
            files[id].namespaces = _extra(batch.namespaces)
            files[id].damaged |= str(id) in damaged
        rows = verbatim(batch)
        owners = pl.Series(ids, dtype=pl.UInt32).gather(batch.owners.head(rows.height))
        return rows.with_columns(old_file=owners).select(_ENTRIES.names())

    found = [read(batch_of(group)) for group in batch_groups(all_parts(), any_files)]
    rows = pl.concat([_ENTRIES.to_frame(), *found])
    xml = pl.col("xml")
    by_file = rows.with_columns(ours=markup.is_ours(rows["xml"])).group_by("old_file")
    totals = by_file.agg((xml.str.len_bytes() + 1).sum(), pl.col("ours").all())
    shapes = {id: shape for id, *shape in totals.iter_rows()}
    for id, data in contents.items():
        file, (size, is_ours) = files[id], shapes.get(id, (0, True))
        file.damaged |= not size  # we never write an empty file
        file.has_links = b"hreflang" in data
        if file.lines:  # after an edit by hand, that may no longer be true
            own = mark.Mark(file.name, file.section, True, file.has_digests)
            header = documents.header(own, file.namespaces)
            is_exact = (
                data.startswith(header) and len(data) == len(header + documents.FOOTER) + size
            )
            file.stale |= not (is_ours and is_exact)
        file.stale |= file.damaged
        file.lines &= is_ours
    return rows


@lru_cache
def _declared(root_tag: bytes) -> dict[str, str]:
    return _extra(open_document(iter([root_tag]), "").document.namespaces)


def _extra(namespaces: dict[str, str]) -> dict[str, str]:
    return {prefix: address for prefix, address in namespaces.items() if prefix}
