"""Reads the state back from the published files."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import date
from functools import partial
from itertools import chain

import polars as pl
from isal import isal_zlib

from sitemapkit.build.plan.filling import LOAD, Load
from sitemapkit.build.previous import readback
from sitemapkit.build.previous.matching import HASHES, old_hashes
from sitemapkit.build.previous.readback import Files, PublishedFile, content
from sitemapkit.build.publish.ownership import head, is_damaged
from sitemapkit.build.store.entry_store import sizes
from sitemapkit.build.xml import documents
from sitemapkit.core import mark
from sitemapkit.core.parallel import Result, bundled, ordered_map, room_for
from sitemapkit.core.progress import PUBLISHED_URLS_READ, Progress, silent
from sitemapkit.core.spill import Buckets, Spill
from sitemapkit.read.batch import Batch
from sitemapkit.read.transport.compression import ReadingStopped
from sitemapkit.storage.place import Place, Stat

_in_threads = partial(ordered_map, workers=8)
_FURTHER_INDEX = re.compile(r"\.\d{1,3}\.xml")
_BUNDLE_BYTES = 400_000  # compressed, as most are
_CONTENT_BYTES = 4 << 20


class Published:
    """Our tree in a folder.

    It is what our top indexes list. Where they are gone or broken, as when a site generator has
    just overwritten sitemap.xml, it is every file with our mark. `index_name` is the top index to
    prefer, if there are several.
    """

    def __init__(self, place: Place, index_name: str | None = None) -> None:
        self.place = place
        self.stats: dict[str, Stat] = {}
        self.marks: dict[str, mark.Mark] = {}
        """The files that we wrote, if they still have the names that we gave them."""
        self.damaged: set[str] = set()
        self.other_indexes: list[str] = []
        """Sitemap indexes in the folder that another tool wrote."""
        self.sizes: dict[date, int] = {}
        self._sections_by_slug: dict[str, str | None] = {}
        self.index_name = self._find_index(index_name)
        """The name of our first top index, if there is one."""
        self.listed: dict[str, str | None] = {}
        self.added_by_hand: dict[str, str | None] = {}
        """Addresses that someone added to our index, with their dates."""
        self.base_url: str | None = None
        self.interrupted = False
        self._addresses: dict[str, str | None] = {}
        self._checksums: set[int] = set()
        self.is_live = bool(self.tops) and all(map(self._read_index, self.tops))
        if self.is_live:
            self._separate_own_files()
        else:
            for name, found in self.marks.items():
                if found.section and not mark.PART_NAME.fullmatch(name):
                    self._read_index(name)
        own = (address for address in self._addresses if address not in self.added_by_hand)
        self._dates = {address.rpartition("/")[2]: self._addresses[address] for address in own}
        names = [*(self.listed if self.is_live else self.marks | self._dates)]
        self.files = sorted(
            filter(None, map(self._file, names)), key=lambda f: (f.slug, f.number or 0)
        )
        self._drop_second_formats()

    @property
    def tops(self) -> list[str]:
        """The names of our top indexes, in their order."""
        if not self.index_name:
            return []
        numbers = {name: mark.top_index_number(name, self.index_name) or 0 for name in self.marks}
        return sorted(filter(numbers.get, numbers), key=numbers.__getitem__)

    @property
    def has_digests(self) -> bool:
        """Tell whether the tree tracks its pages' content."""
        return any(file.has_digests for file in self.files)

    @property
    def sections(self) -> set[str]:
        """The sections that have a file."""
        return {file.section for file in self.files if file.section}

    @property
    def indexed_sections(self) -> set[str]:
        """The sections that have an index of their own, which may have been submitted."""
        marks = (m for name, m in self.marks.items() if not mark.PART_NAME.fullmatch(name))
        own = {each.section for each in marks if each.section}
        return own | self.sections if len(self.sections) > 1 else own

    @property
    def is_complete(self) -> bool:
        """Tell whether indexes name every file, so that a missing one would be noticed."""
        return self.is_live or all(file.name in self._dates for file in self.files)

    def scan(
        self,
        spill: Spill,
        progress: Progress,
        touches: Callable[[pl.Series, bool], pl.Series] | None = None,
    ) -> Buckets:
        """Hash the entries of the files that are not frozen; for an update, those it `touches`."""
        has_digests = self.has_digests

        def read(rows: pl.DataFrame, files: Files) -> pl.DataFrame:
            repaired = all(file.is_intact for file in files.values())
            if touches:
                rows = _note_touched(rows, touches(rows["loc"], repaired), files)
            return old_hashes(rows, repaired, has_digests)

        for file in self.files:
            if touches and not file.frozen:
                file.untouched, file.touched = Load(), None
        found = Buckets(spill, HASHES)
        for hashes in self.map(spill, read, lambda file: not file.frozen, progress):
            found.add(hashes)
        return found

    def map(
        self,
        spill: Spill,
        work: Callable[[pl.DataFrame, Files], Result],
        wanted: Callable[[PublishedFile], bool],
        progress: Progress = silent,
    ) -> Iterator[Result]:
        """Give `work` the entries of the wanted files in batches. Note on each file what it shows.

        A file's `load` counts its entries up to and with those of the batch.
        """

        def read(bundle: list[tuple[int, PublishedFile, bytes]]) -> tuple[Files, list[Result]]:
            files, results = {id: replace(file, load=Load()) for id, file, _ in bundle}, []
            with room_for(sum(map(content_size, bundle))):
                for rows in self._entries(files, {id: data for id, _, data in bundle}):
                    rows = rows.with_columns(sizes(rows["xml"]))
                    for id, load in _loads(rows).items():
                        files[id].load += load
                    results.append(work(rows, files))
            return files, results

        def fetch(bundle: list[tuple[int, PublishedFile]]) -> list[tuple[Files, list[Result]]]:
            """A small file may unpack to a large one, and only its last bytes tell."""
            stored = ((id, file, self._stored(file)) for id, file in bundle)
            return list(map(read, bundled(stored, content_size, _CONTENT_BYTES)))

        def content_size(item: tuple[int, PublishedFile, bytes]) -> int:
            return readback.stated_size(item[2])

        def stored_size(item: tuple[int, PublishedFile]) -> int:
            return self.stats[item[1].name].size if item[1].name in self.stats else 0

        chosen, count = [item for item in enumerate(self.files) if wanted(item[1])], 0
        bundles = bundled(chosen, stored_size, _BUNDLE_BYTES)
        for files, results in chain.from_iterable(spill.map(fetch, bundles)):
            for id, file in files.items():
                self.files[id] = file
                count += file.load.urls
                self.interrupted |= file.lastmod is None
            progress(PUBLISHED_URLS_READ, count)
            yield from results

    def entries(self, file: PublishedFile) -> Iterator[pl.DataFrame]:
        """Yield the `loc`, `xml` and `news` of the entries that an update leaves alone."""
        return file.without_touched(self._entries({0: file}, {0: self._stored(file)}))

    def _stored(self, file: PublishedFile) -> bytes:
        return readback.stored(self.place, file.name) if file.name in self.marks else b""

    def _entries(self, files: Files, stored: Mapping[int, bytes]) -> Iterator[pl.DataFrame]:
        """Also give each entry its file's id as `old_file`."""
        contents = {}
        for id, file in files.items():
            data = readback.unpacked(stored[id])
            if not data:
                file.damaged = file.stale = True
                continue
            file.size, file.checksum = len(data), isal_zlib.crc32(data)
            file.lastmod = self._dates.get(file.name) if file.checksum in self._checksums else None
            contents[id] = data
        return readback.read_entries(files, contents)

    def untouched(self, file: PublishedFile) -> list[bytes]:
        """Return the entries of a file that an update leaves alone, each with its line break."""
        stored = self._stored(file)
        with room_for(readback.stated_size(stored)):
            if file.is_intact:
                batches = readback.lines({0: readback.unpacked(stored)})
            else:
                batches = self._entries({0: file}, {0: stored})
            texts = (rows["xml"].append(pl.Series([""])) for rows in file.without_touched(batches))
            return [each.str.join("\n").cast(pl.Binary).item() for each in texts]

    def _find_index(self, preferred: str | None) -> str | None:
        """Read the heads of the files that may be ours. Other XML files are a last resort."""
        names = [name for name in self.place.names("") if ".xml" in name]
        usual = [n for n in names if "sitemap" in n or mark.top_index_number(n, preferred or "")]
        self._read_heads(usual)
        if mark.TOP_INDEX not in self.marks:
            self._read_heads(sorted(filter(mark.can_be_top_index, set(names) - set(usual))))
        tops = [name for name, found in self.marks.items() if found.is_top_index]
        tops = [name for name in tops if name == preferred or not _FURTHER_INDEX.search(name)]
        return min(tops, key=lambda name: (name != preferred, name != mark.TOP_INDEX), default=None)

    def _read_heads(self, names: list[str]) -> None:
        stats = self.place.stats(names)
        self.stats |= stats
        heads = (map if self.place.local else _in_threads)(partial(head, self.place), stats)
        for name, start in zip(stats, heads, strict=True):
            found = mark.find_mark(start, self.place.address(name))
            if found and found.file == name:
                self.marks[name] = found
                if part := mark.PART_NAME.fullmatch(name):
                    self._sections_by_slug[part["slug"]] = found.section
            elif is_damaged(start):
                self.damaged.add(name)
            elif not found and _is_other_index(name, start):
                self.other_indexes.append(name)

    def _file(self, name: str) -> PublishedFile | None:
        found = self.marks.get(name, mark.Mark(name))
        facts = partial(PublishedFile, lines=found.lines, has_digests=found.digests)
        if bridge := mark.BRIDGE_NAME.fullmatch(name):
            return facts(name, None, "", int(bridge["number"]))
        if not (part := mark.PART_NAME.fullmatch(name)):
            return None
        # A file that has lost its mark keeps its number, if another file names its section.
        section = found.section or self._sections_by_slug.get(part["slug"])
        number = int(part["number"]) if section else None
        return facts(name, section, part["slug"], number)

    def _separate_own_files(self) -> None:
        places = (address.rpartition("/") for address in self._addresses)
        ours = Counter(f"{folder}/" for folder, _, name in places if name in self.marks)
        self.base_url = max(ours, key=ours.__getitem__, default=None)
        for address, lastmod in self._addresses.items():
            folder, _, name = address.rpartition("/")
            file = self._file(name) if self.base_url in (None, f"{folder}/") else None
            if file and (file.number or name not in self.stats or name in self.damaged):
                self.listed[name] = lastmod
            else:
                self.added_by_hand[address] = lastmod

    def _drop_second_formats(self) -> None:
        """A switch of gzip that was cut short leaves two files for one place. One keeps it."""
        places = {(file.slug, file.number): file for file in self.files}
        for file in self.files:
            if places[file.slug, file.number] is not file:
                file.number = None

    def _read_index(self, name: str) -> bool:
        data = content(self.place, name)
        try:
            batches = [Batch(*part) for part in readback.parts(data, self.place.address(name))]
        except ReadingStopped:
            return False
        for batch in batches:
            for row in batch.entries(["lastmod"]).iter_rows(named=True):
                self._addresses[row["loc"]] = row.get("lastmod")
        checksums, interim = documents.read_checksums(data)
        self._checksums |= checksums
        self.sizes |= documents.read_sizes(data)
        self.interrupted |= interim
        return all(batch.lossless for batch in batches)


def _is_other_index(name: str, start: bytes) -> bool:
    is_index = b"<sitemapindex" in start or name == f"{mark.TOP_INDEX}.gz"
    return is_index and name.startswith(("sitemap", "wp-sitemap.xml"))


def _note_touched(rows: pl.DataFrame, is_touched: pl.Series, files: Files) -> pl.DataFrame:
    """Return the touched ones of a batch's entries, and add what they show to their files."""
    loads = _loads(rows)
    place = pl.int_range(pl.len(), dtype=pl.UInt32)
    rows = rows.with_columns(place=place.over("old_file") if len(loads) > 1 else place)
    rows = rows.filter(is_touched)
    touched_loads = _loads(rows)
    for id, load in loads.items():
        files[id].untouched += load - touched_loads.get(id, Load())
    for (id,), own in rows.partition_by("old_file", as_dict=True).items():
        file = files[id]
        places = own["place"] + (file.load.urls - loads[id].urls)
        file.touched = places if file.touched is None else pl.concat([file.touched, places])
    return rows


def _loads(rows: pl.DataFrame) -> dict[int, Load]:
    if (
        rows.height
        and (first := rows["old_file"][0]) == rows["old_file"].max() == rows["old_file"].min()
    ):
        return {first: Load.of(rows)}
    return {id: Load(*load) for id, *load in rows.group_by("old_file").agg(LOAD).iter_rows()}
