"""Reads the state back from the published files."""

import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import polars as pl
from isal import isal_zlib

from sitemapkit.core import mark
from sitemapkit.core.parallel import ordered_map
from sitemapkit.core.progress import Progress
from sitemapkit.core.spill import Buckets, Parcel, Spill
from sitemapkit.layout.filling import Load
from sitemapkit.layout.ledger import keys, sizes
from sitemapkit.layout.previous import HASHES, OldFile
from sitemapkit.pipeline.verbatim import verbatim
from sitemapkit.publish.ownership import head, is_wreck
from sitemapkit.reader.batch import Batch, SitemapFile
from sitemapkit.reader.blocks import blocks
from sitemapkit.reader.document import open_document
from sitemapkit.reader.unpack import ReadingStopped, unpacked
from sitemapkit.render import documents, entries
from sitemapkit.storage.place import Place

_HEADER_LINES = 3
_READERS = 8
_NO_ENTRIES = pl.Schema({"loc": pl.String, "xml": pl.String, "news": pl.Boolean}).to_frame()


@dataclass
class PublishedFile(OldFile):
    """A file of ours, with what reading it showed."""

    checksum: int = 0
    lastmod: str | None = None
    """Its date in the index, if that date is for this very content."""
    namespaces: dict[str, str] = field(default_factory=dict)
    lines: bool = False
    damaged: bool = False
    touched: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.UInt32))
    """The places of the entries that an update replaces or removes."""

    def is_untouched(self, height: int) -> pl.Series:
        """Tell which of its entries an update leaves alone."""
        return pl.repeat(True, height, eager=True).scatter(self.touched, False)


class Published:
    """Our tree in a folder.

    It is what our top indexes list. Where they are gone or broken, as when a site generator has
    just overwritten sitemap.xml, it is every file with our mark.
    """

    def __init__(self, place: Place) -> None:
        self.place = place
        self.stats = place.stats(name for name in place.names("sitemap") if ".xml" in name)
        self.marks: dict[str, mark.Mark] = {}
        """The files that we wrote, if they still have the names that we gave them."""
        self.wrecks: set[str] = set()
        self.prefixes: set[str] = set()
        """The namespace prefixes that our files declare."""
        self._read_heads()
        self.listed: dict[str, str | None] = {}
        self.guests: dict[str, str | None] = {}
        """Addresses that someone added to our index, with their dates."""
        self.base_url: str | None = None
        self.interrupted = False
        self._addresses: dict[str, str | None] = {}
        self._checksums: set[int] = set()
        tops = {
            int(n["number"] or 1): n[0] for n in map(mark.TOP_INDEX_NAME.fullmatch, self.marks) if n
        }
        self.is_live = 1 in tops and all(self._read_index(tops[n]) for n in sorted(tops))
        if self.is_live:
            self._sort_out_listing()
        else:
            for name, found in self.marks.items():
                if found.section and not mark.PART_NAME.fullmatch(name):
                    self._read_index(name)
        listed = self._addresses.items()
        self._dates = {a.rpartition("/")[2]: date for a, date in listed if a not in self.guests}
        names = self.listed if self.is_live else self.marks
        self.files = sorted(
            filter(None, map(self._file, names)), key=lambda f: (f.slug, f.number or 0)
        )
        self._drop_twins()

    def scan(
        self,
        spill: Spill,
        progress: Progress,
        touches: Callable[[pl.Series], pl.Series] | None = None,
    ) -> Buckets:
        """Read every file, and hash its entries; for an update, only those that it `touches`."""

        def read(item: tuple[int, PublishedFile]) -> tuple[int, PublishedFile, Parcel]:
            id, file = item[0], replace(item[1])
            rows = self.entries(file)
            rows = rows.with_columns(sizes(rows["xml"]))
            file.load = Load.of(rows)
            if touches:
                file.touched = touches(rows["loc"]).arg_true()
                rows = rows[file.touched]
                file.untouched = file.load - Load.of(rows)
            hashes = pl.DataFrame([keys(rows["loc"]), rows["xml"].hash().alias("content")])
            return id, file, spill.parcel(hashes.with_columns(home=pl.lit(id, pl.UInt32)))

        found, count = Buckets(spill, HASHES), 0
        for id, file, hashes in spill.map(read, enumerate(self.files)):
            self.files[id] = file
            found.add(hashes)
            count += file.load.urls
            progress("published URLs read", count)
            self.interrupted |= file.lastmod is None
        return found

    def entries(self, file: PublishedFile) -> pl.DataFrame:
        """Return a file's `loc`, `xml` and `news`, and note on it what it is like."""
        path = self.place.address(file.name)
        data = _content(self.place, file.name) if file.name in self.marks else None
        if not data or not data[-100:].rstrip().endswith(documents.FOOTER.rstrip()):
            file.damaged = file.stale = True
            return _NO_ENTRIES
        file.size, file.checksum = len(data), isal_zlib.crc32(data)
        file.lastmod = self._dates.get(file.name) if file.checksum in self._checksums else None
        # A file that is just as we left it needs no parser: each of its lines is an entry.
        if file.lines and file.lastmod:
            opening = open_document(iter([data[: mark.HEAD_BYTES]]), path)
            file.namespaces = _extra(opening.document.namespaces)
            xml = _lines(data)
            news = entries.has_news(xml) if "news" in file.namespaces else False
            return xml.to_frame().with_columns(entries.loc_of(xml), news=news)
        frames = [_NO_ENTRIES]
        try:
            for batch in _batches(data, path):
                file.namespaces = _extra(batch.namespaces)
                file.damaged |= not batch.lossless
                frames.append(verbatim(batch).select(_NO_ENTRIES.columns))
        except ReadingStopped:
            file.damaged = True
        rows = pl.concat(frames)
        file.damaged |= rows.is_empty()  # we never write an empty file
        # Edited by hand, and no longer a line for each entry.
        reshaped = file.lines and data.count(b"\n") != rows.height + _HEADER_LINES + 1
        file.stale |= file.damaged or reshaped
        return rows

    def untouched(self, file: PublishedFile) -> bytes:
        """Return the entries of a file that an update leaves alone, each with its line break."""
        if file.lines and file.lastmod:
            xml = _lines(_content(self.place, file.name) or b"")
        else:
            xml = self.entries(file)["xml"]
        kept = xml.filter(file.is_untouched(len(xml))).append(pl.Series([""]))
        return bytes(kept.str.join("\n").cast(pl.Binary).item())

    def _read_heads(self) -> None:
        heads = ordered_map(partial(head, self.place), self.stats, _READERS)
        for name, start in zip(self.stats, heads, strict=True):
            found = mark.find_mark(start, self.place.address(name))
            if found and found.file == name:
                self.marks[name] = found
                self.prefixes.update(re.findall(r"xmlns:(\w+)", start.decode(errors="replace")))
            elif is_wreck(start):
                self.wrecks.add(name)

    def _file(self, name: str) -> PublishedFile | None:
        found = self.marks.get(name, mark.Mark(name))
        if part := mark.PART_NAME.fullmatch(name):
            # A listed file that has lost its mark keeps its place, if a sibling tells its section.
            siblings = (
                m.section
                for n, m in self.marks.items()
                if (p := mark.PART_NAME.fullmatch(n)) and p["slug"] == part["slug"]
            )
            section = found.section or next(siblings, None)
            number = int(part["number"]) if section else None
            return PublishedFile(name, section, part["slug"], number, lines=found.lines)
        bridge = mark.BRIDGE_NAME.fullmatch(name)
        return (
            PublishedFile(name, None, "", int(bridge["number"]), lines=found.lines)
            if bridge
            else None
        )

    def _sort_out_listing(self) -> None:
        places = [address.rpartition("/") for address in self._addresses]
        ours = Counter(f"{folder}/" for folder, _, name in places if name in self.marks)
        self.base_url = max(ours, key=ours.__getitem__, default=None)
        for (address, date), (folder, _, name) in zip(self._addresses.items(), places, strict=True):
            file = self._file(name) if self.base_url in (None, f"{folder}/") else None
            if file and (file.number or name not in self.stats or name in self.wrecks):
                self.listed[name] = date
            else:
                self.guests[address] = date

    def _drop_twins(self) -> None:
        """A switch of gzip that was cut short leaves two files for one place. One keeps it."""
        places = {(file.slug, file.number): file for file in self.files}
        for file in self.files:
            if places[file.slug, file.number] is not file:
                file.number = None

    def _read_index(self, name: str) -> bool:
        data = _content(self.place, name) or b""
        try:
            batches = list(_batches(data, self.place.address(name)))
        except ReadingStopped:
            return False
        for batch in batches:
            for row in batch.entries(["lastmod"]).iter_rows(named=True):
                self._addresses[row["loc"]] = row.get("lastmod")
        checksums, interim = documents.read_checksums(data)
        self._checksums |= checksums
        self.interrupted |= interim
        return all(batch.lossless for batch in batches)


def _content(place: Place, name: str) -> bytes | None:
    try:
        return b"".join(unpacked(io.BufferedReader(io.BytesIO(place.read(name)))))
    except (ReadingStopped, FileNotFoundError):
        return None


def _batches(data: bytes, path: str) -> Iterator[Batch]:
    opened = open_document(iter([data]), path)
    file = SitemapFile(path, document=opened.document)
    return (Batch(file, block) for block in blocks(opened, file.address))


def _lines(data: bytes) -> pl.Series:
    schema = {"xml": pl.String}
    return (
        pl.read_csv(data, has_header=False, separator="\0", quote_char=None, schema=schema)
        .to_series()
        .slice(_HEADER_LINES)
        .head(-1)
        .rechunk()
    )


def _extra(namespaces: dict[str, str]) -> dict[str, str]:
    return {prefix: address for prefix, address in namespaces.items() if prefix}
