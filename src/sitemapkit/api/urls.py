"""Read a tree into the entries table."""

import fnmatch
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO

import polars as pl

from sitemapkit.core import table
from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.findings import Finding
from sitemapkit.core.mark import PART_NAME
from sitemapkit.core.progress import Progress, silent
from sitemapkit.output.files import refuse_overwriting
from sitemapkit.output.tables import table_format, write_table
from sitemapkit.read.batch import Batch, SitemapFile
from sitemapkit.read.sharing import any_files
from sitemapkit.read.tree import Tree
from sitemapkit.sections.labels import is_named, label_names
from sitemapkit.sections.selectors import SectionRules
from sitemapkit.sections.slugs import slug
from sitemapkit.sections.trees import TreeLabeller

SCHEMA = pl.Schema([*table.ENTRIES.items(), ("sitemap", pl.String())])


@dataclass(frozen=True)
class UrlsResult:
    """`complete` is false if anything was broken or unread; `findings` says what."""

    count: int
    files: int
    complete: bool
    findings: tuple[Finding, ...]
    frame: pl.DataFrame = field(repr=False, compare=False)
    """The entries. It is empty if they went to `output`."""


class UrlStream:
    """A tree's entries as frames, in flat memory. Once they are used up, read `result`."""

    def __init__(
        self,
        tree: Address,
        *,
        base_url: str | None = None,
        child: str | Sequence[str] = (),
        section: str | Sequence[str] = (),
        sections: SectionRules = (),
        index: bool = False,
        columns: Sequence[str] = tuple(SCHEMA),
        fetching: Fetching | None = None,
        progress: Progress = silent,
    ) -> None:
        if unknown := set(columns) - set(SCHEMA):
            raise ConfigError(f"No column {unknown.pop()!r}; there are {', '.join(SCHEMA)}.")
        self.schema = pl.Schema({name: SCHEMA[name] for name in columns})
        self._children = [child] if isinstance(child, str) else child
        self._only = [section] if isinstance(section, str) else list(section)
        sections = list(sections)
        self._has_rules = bool(sections)
        self._index = index
        self._tree = Tree(
            tree, base_url=base_url, fetching=fetching, wanted=self._wanted, progress=progress
        )
        self._labeller = TreeLabeller(self._tree, sections)
        self._count = 0
        self._started = self._finished = False

    def __iter__(self) -> Iterator[pl.DataFrame]:
        if self._started:
            raise ConfigError("A UrlStream can be read once. Make a new one.")
        self._started = True
        listed: list[pl.DataFrame] = []

        def on_index(batch: Batch) -> None:
            if self._index:
                listed.append(table.conform(_rows(batch, ["lastmod"]), self.schema))

        with self._tree as tree:
            for frame in tree.map(self._entries, on_index, share=any_files):
                self._count += frame.height
                yield frame
            self._count += sum(frame.height for frame in listed)
            yield from listed
            tree.require_readable()
        self._finished = True

    def result(self, frame: pl.DataFrame | None = None) -> UrlsResult:
        """Say how the reading went."""
        tree = self._tree
        frame = self.schema.to_frame() if frame is None else frame
        return UrlsResult(
            self._count,
            len(tree.files),
            tree.complete and self._finished,
            tree.faults.findings(),
            frame,
        )

    def _wanted(self, file: SitemapFile) -> bool:
        if self._index or (self._children and not self._picked(file)):
            return False
        if not self._only:
            return True
        if ours := file.parent and file.parent.document.mark and PART_NAME.fullmatch(file.name):
            return any(re.fullmatch(rf"{slug(name)}(_\d+)?", ours["slug"]) for name in self._only)
        return self._has_rules or file.section in (None, *self._only)

    def _picked(self, file: SitemapFile) -> bool:
        """A nested index that is picked brings all its files."""
        name = file.address.rpartition("/")[2].rpartition(os.sep)[2]
        for pattern in self._children:
            subject = (file.url or file.address) if "/" in pattern else name
            if pattern in subject or fnmatch.fnmatchcase(subject, pattern):
                return True
        return bool(file.parent and file.parent.parent and self._picked(file.parent))

    def _entries(self, batch: Batch) -> pl.DataFrame:
        frame = _rows(batch, self.schema.names())
        if self._only or (self._has_rules and "section" in self.schema):
            labels = self._labeller.labels(batch, frame["loc"])
            names = label_names(labels)
            frame = frame.with_columns(section=pl.when(is_named(labels)).then(names))
            frame = frame.filter(names.is_in(self._only)) if self._only else frame
        return table.conform(frame, self.schema)


def _rows(batch: Batch, columns: Sequence[str]) -> pl.DataFrame:
    rows = batch.entries(columns)
    return rows.with_columns(sitemap=batch.of_files(lambda f: f.url or f.address, rows.height))


def urls(
    tree: Address,
    *,
    output: Address | IO[bytes] | None = None,
    format: str | None = None,
    base_url: str | None = None,
    child: str | Sequence[str] = (),
    section: str | Sequence[str] = (),
    sections: SectionRules = (),
    index: bool = False,
    fetching: Fetching | None = None,
    progress: Progress = silent,
) -> UrlsResult:
    """Read every entry of a tree: into the result's frame, or in flat memory into `output`.

    `format` is text, csv, jsonl or parquet; by default the output's suffix decides. `child` and
    `section` narrow the reading. With `index`, the files that the index lists are the entries.
    """
    format = table_format(format, output, default="text")
    refuse_overwriting(tree, output)
    stream = UrlStream(
        tree,
        base_url=base_url,
        child=child,
        section=section,
        sections=sections,
        index=index,
        columns=["loc"] if output is not None and format == "text" else SCHEMA.names(),
        fetching=fetching,
        progress=progress,
    )
    if output is None:
        return stream.result(pl.concat([SCHEMA.to_frame(), *stream]))
    write_table(iter(stream), stream.schema, output, format)
    return stream.result()
