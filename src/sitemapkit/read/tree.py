"""Walks a tree of sitemaps, reading each file once."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import IO, Protocol, Self, TypeVar

from sitemapkit.core.addresses import Address, is_live
from sitemapkit.core.errors import ConfigError, SourceError
from sitemapkit.core.faults import Breach, Faults, breach
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.findings import Rule
from sitemapkit.core.host_sets import is_set
from sitemapkit.core.parallel import WORKERS, ordered_map
from sitemapkit.core.progress import Progress, silent
from sitemapkit.read import faults
from sitemapkit.read.batch import Batch, SitemapFile
from sitemapkit.read.naming import section_from_name
from sitemapkit.read.sharing import BatchKey, Part, batch_groups, batch_of
from sitemapkit.read.transport.compression import ReadingStopped, decompressed
from sitemapkit.read.transport.local import LocalSite
from sitemapkit.read.xml.blocks import Block, blocks
from sitemapkit.read.xml.document import Opened, open_document
from sitemapkit.storage.addresses import bucket_at, is_stored

Result = TypeVar("Result")
# Each holds several copies of a block, and one thread unpacks the blocks for all of them.
_PARSERS = min(WORKERS, 5)


class Site(Protocol):
    """Where a tree's files come from."""

    workers: int
    size_limit: int
    base_url: str | None

    def roots(self) -> list[SitemapFile]: ...
    def identity(self, file: SitemapFile) -> str: ...
    def locate(self, parent: SitemapFile, locs: Sequence[str]) -> Iterator[SitemapFile | None]: ...
    def open(self, file: SitemapFile) -> IO[bytes] | None: ...
    def close(self) -> None: ...


class Tree:
    """A TREE as the commands take it. Use it in a `with`, and read it once, with `map`.

    `wanted` picks the files to read; those that an index lists are not even fetched otherwise.
    `oversize` lets a live file be as large as a local one.
    """

    def __init__(
        self,
        address: Address,
        *,
        base_url: str | None = None,
        fetching: Fetching | None = None,
        wanted: Callable[[SitemapFile], bool] = lambda _: True,
        oversize: bool = False,
        found: Faults | None = None,
        progress: Progress = silent,
    ) -> None:
        address = os.fspath(address)
        if is_set(address):
            raise ConfigError("This command reads one tree. Put a host in the place of {host}.")
        self.site: Site
        if is_live(address):
            from sitemapkit.read.transport.live import LiveSite

            self.site = LiveSite(address, fetching or Fetching())
        elif is_stored(address):
            bucket = bucket_at(address)  # first, since it says what to install

            from sitemapkit.read.transport.stored import StoredSite

            self.site = StoredSite(bucket, base_url, fetching or Fetching())
        else:
            self.site = LocalSite(address, base_url)
        if oversize:
            self.site.size_limit = faults.MAX_FILE_BYTES
        self.faults = found or Faults()
        self.files: list[SitemapFile] = []
        """Every file that could be opened, indexes included, in the order of reading."""
        self._broken: set[Rule] = set()
        self._wanted = wanted
        self._progress = progress
        self._listed: dict[str, SitemapFile] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.site.close()

    def map(
        self,
        work: Callable[[Batch], Result],
        on_index: Callable[[Batch], None] | None = None,
        share: BatchKey | None = None,
    ) -> Iterator[Result]:
        """Run `work` in threads on each batch of pages, and yield the results in order.

        `work` may add to the batch's `breaches`. `on_index` sees the batches of indexes. With
        `share`, a batch may hold many small files, and its `file` is only the first of them.
        """

        def parse(group: list[Part]) -> tuple[Result, int, set[Rule], list[Breach]]:
            batch = batch_of(group)
            broken = {each.rule for each in batch.breaches}
            return work(batch), batch.height, broken, batch.all_breaches()

        parts = (
            (file, block)
            for file, opened in self.sitemaps(on_index)
            for block in _blocks(file, opened)
        )
        count = 0
        groups = batch_groups(parts, share or id)
        for result, height, broken, found in ordered_map(parse, groups, _PARSERS):
            self.faults.add(*found)
            self._broken |= broken
            count += height
            self._progress("URLs read", count)
            yield result

    @property
    def complete(self) -> bool:
        """Tell whether reading found no error, so that no URL can have been missed."""
        return all(rule.severity != "error" for rule in self._broken)

    @property
    def lossless(self) -> bool:
        """Tell whether the entries can be copied unchanged, even any that are faulty."""
        return self._broken.isdisjoint(faults.LOSSY)

    def require_readable(self) -> None:
        """After reading, refuse a tree of which not one file could be opened."""
        if not self.files and not self.complete:
            raise SourceError("No sitemap could be read.", self.faults.findings())

    def sitemaps(
        self, on_index: Callable[[Batch], None] | None = None
    ) -> Iterator[tuple[SitemapFile, Opened]]:
        """Yield each file that is not an index. Its content must be read before the next."""
        level = self._name_sections(self._admit(self.site.roots()))
        while level:
            below: list[SitemapFile] = []
            ahead = partial(ordered_map, workers=self.site.workers)
            for file, stream in (ahead if self.site.workers > 1 else map)(self._open, level):
                if isinstance(stream, ReadingStopped):
                    self._note(stream.rule, file.address, None, str(stream))
                elif stream is not None:
                    with contextlib.closing(stream):
                        opened = self._start(file, stream)
                        if opened and file.document.kind == "sitemapindex":
                            below += self._children(file, opened, on_index)
                        elif opened and self._wanted(file):
                            yield file, opened
            level = [file for file in self._name_sections(below) if self._wanted(file)]

    def _open(self, file: SitemapFile) -> tuple[SitemapFile, IO[bytes] | ReadingStopped | None]:
        try:
            return file, self.site.open(file)
        except ReadingStopped as error:
            return file, error

    def _start(self, file: SitemapFile, stream: IO[bytes]) -> Opened | None:
        def on_gzip() -> None:
            file.gzip_layers += 1

        def measured() -> Iterator[bytes]:
            for chunk in decompressed(stream, self.site.size_limit, on_gzip):
                file.size += len(chunk)
                yield chunk

        try:
            opened = open_document(measured(), file.address)
        except ReadingStopped as error:
            self._note(error.rule, file.address, None, str(error))
            return None
        file.document = opened.document
        if opened.document.mark:
            file.section = opened.document.mark.section
        self.files.append(file)
        return opened

    def _children(
        self, index: SitemapFile, opened: Opened, on_index: Callable[[Batch], None] | None
    ) -> list[SitemapFile]:
        if index.parent:
            self._note(faults.NESTED_INDEX, index.parent.address, index.line, index.address)
        if len(index.above) >= faults.MAX_DEPTH:
            too_deep = f"indexes nested more than {faults.MAX_DEPTH} deep"
            self._note(faults.OVER_LIMIT, index.address, None, too_deep)
            return []
        children: list[SitemapFile] = []
        for block in _blocks(index, opened):
            batch = Batch(index, block)
            self._broken |= {each.rule for each in batch.breaches}
            if on_index:
                on_index(batch)
            self.faults.add(*batch.breaches)
            rows = batch.entries(["lastmod", "line"])
            if len(self._listed) + len(children) + rows.height > faults.MAX_FILES:
                too_many = f"more than {faults.MAX_FILES:,} files in the tree"
                self._note(faults.OVER_LIMIT, index.address, None, too_many)
                return []
            located = self.site.locate(index, rows["loc"].to_list())
            for row, child in zip(rows.iter_rows(named=True), located, strict=True):
                if child is None:
                    self._note(faults.OTHER_SITE, index.address, row["line"], row["loc"])
                else:
                    child.parent, child.line, child.lastmod = index, row["line"], row.get("lastmod")
                    children.append(child)
        return self._admit(children)

    def _admit(self, files: list[SitemapFile]) -> list[SitemapFile]:
        """Return the files that were not listed before."""
        new = []
        for file in files:
            first = self._listed.setdefault(self.site.identity(file), file)
            if first is file:
                new.append(file)
            elif file.parent and first.document.kind == "sitemapindex":
                self._note(faults.NESTED_INDEX, file.parent.address, file.line, file.address)
        return new

    def _name_sections(self, files: list[SitemapFile]) -> list[SitemapFile]:
        """Names that differ only by a number say nothing about sections."""
        names = [section_from_name(file.name) for file in files]
        if len(set(names)) > 1:
            for file, name in zip(files, names, strict=True):
                file.section = name
        return files

    def _note(self, rule: Rule, file: str, line: int | None, value: str) -> None:
        self.faults.add(breach(rule, file, line, value))
        self._broken.add(rule)


def _blocks(file: SitemapFile, opened: Opened) -> Iterator[Block]:
    return takewhile(lambda _: not file.is_abandoned, blocks(opened, file.address))
