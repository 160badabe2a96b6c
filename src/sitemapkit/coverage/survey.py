"""One reading of a tree, for the commands that ask how it is indexed."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache, partial
from itertools import chain
from typing import NamedTuple, Self
from urllib.parse import quote

import ada_url
import polars as pl

from sitemapkit.core import protocol, table
from sitemapkit.core.addresses import Address, origin_of
from sitemapkit.core.errors import ConfigError, SourceError
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.mark import PART_NAME, section_index_name
from sitemapkit.core.parallel import Result
from sitemapkit.core.progress import Progress
from sitemapkit.core.spill import Ticket
from sitemapkit.core.table import copied
from sitemapkit.core.urltext import identity
from sitemapkit.coverage.engines.google import properties
from sitemapkit.coverage.kept_pages import PAGES, KeptPages
from sitemapkit.coverage.keys import NO_KEYS, among, hosts, keys
from sitemapkit.coverage.listings import Listing
from sitemapkit.coverage.matching import bare_hosts, on_hosts
from sitemapkit.coverage.population import Population
from sitemapkit.coverage.section_table import SectionTable
from sitemapkit.coverage.spilled import KeyRanges, Span, SpilledRows, new_spill
from sitemapkit.coverage.store import StoredExport
from sitemapkit.read.batch import Batch, SitemapFile
from sitemapkit.read.sharing import any_files
from sitemapkit.read.tree import Tree
from sitemapkit.sections.labels import REST, Census, is_named
from sitemapkit.sections.languages import languages
from sitemapkit.sections.matching import matcher
from sitemapkit.sections.selectors import ExcludeRules, Match, SectionRules, parse_selectors
from sitemapkit.sections.trees import TreeLabeller

NO_LANGUAGE = "default"
_EXAMPLES = 200
_NEARLY_ALL = 0.9
_MANY_FOLDERS = 1_000


class _Read(NamedTuple):
    """What one batch adds. `examples` has a URL of each file, and `by_host` one of each host."""

    files: list[SitemapFile]
    rows: pl.DataFrame
    label_counts: pl.DataFrame
    examples: list[str]
    by_host: dict[str, str]
    excluded: pl.Series
    pages: Ticket
    assigned: int


class Survey:
    """Use it in a `with`, and call `read` first. It sets `population` and `excluded_keys`."""

    def __init__(
        self,
        address: Address,
        base_url: str | None,
        sections: SectionRules,
        fetching: Fetching | None,
        progress: Progress,
        exclude: ExcludeRules = (),
        by_language: bool = False,
        sections_from: Address | None = None,
    ) -> None:
        self.section_table = SectionTable(sections_from) if sections_from else None
        self._entries = self.assigned = 0
        """The number of entries whose section the table gave."""
        self.tree = Tree(address, base_url=base_url, fetching=fetching, progress=progress)
        self._labels = TreeLabeller(self.tree, sections).labels
        self._exclude = matcher(parse_selectors(Match, "exclude", exclude))
        self.by_language = by_language
        self.spill = new_spill()
        self.kept = KeptPages(self.spill)
        self._files: dict[SitemapFile, int] = {}
        self.examples: list[str] = []
        """URLs from all over the tree, those of its main host first."""
        self.home = ""
        """The address that the site is filed under."""
        self.hosts: list[str] = []
        self.excluded = 0
        """The number of entries that the rules left out."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.tree.__exit__()
        self.spill.__exit__()

    def read(self, keep: pl.Series | None = NO_KEYS, dated: bool = False) -> None:
        """Read the tree. `kept` will have the sorted keys in `keep`, or with None all keys."""
        census, counted, examples = Census(self.spill), list[Ticket](), list[str]()
        by_host: dict[str, str] = {}
        excluded = SpilledRows(self.spill, [NO_KEYS.to_frame()])

        def listed() -> Iterator[pl.DataFrame]:
            work = partial(self._read_batch, keep=keep, dated=dated)
            for read in self.tree.map(work, share=any_files):
                numbers = [self._files.setdefault(file, len(self._files)) for file in read.files]
                files = pl.Series(numbers, dtype=pl.UInt32).gather(read.rows["owner"])
                census.add(read.label_counts)
                counted.append(self.spill.put(read.label_counts))
                examples.extend(read.examples)
                by_host.update(read.by_host)
                excluded.add(read.excluded.to_frame())
                self.assigned += read.assigned
                self._entries += read.rows.height + len(read.excluded)
                start = self.kept.add(read.pages)  # a place counts only if all pages are kept
                yield read.rows.with_columns(file=files).with_row_index("place", start)

        self.population = Population(self.spill, listed(), grouped=self.by_language)
        self.excluded, self.excluded_keys = (
            excluded.height,
            KeyRanges(self.spill, excluded, _unique),
        )
        self.tree.require_readable()
        sections = census.sections()
        names: dict[int, str] = {}
        for counts in map(self.spill.get, counted):
            named = counts.select("key", sections.of(counts["label"]))
            names |= dict(named.filter(pl.col("section") != REST).iter_rows())
        self.population.section_of = partial(_sections_of, names)
        self._find_home(examples)
        if self.section_table and not self.assigned:
            raise ConfigError(
                f"No URL in {self.section_table.name} is in this tree. Compare "
                f"{self.section_table.example} with {self.examples[0]}: scheme, host and final "
                "slash all count."
            )
        self.hosts = sorted(by_host)
        known = set(hosts(pl.Series(self.examples)))
        self.examples += [url for host, url in by_host.items() if host not in known][:_EXAMPLES]

    def notes(self, sizes: Mapping[str, int]) -> list[str]:
        """Say what a user should know of the sections, given the size of each."""
        notes, urls = [], sum(sizes.values())
        if self.excluded:
            notes.append(f"Left out by [[exclude]]: {self.excluded:,}.")
        if given := self.section_table:
            if (rest := self._entries - self.assigned) > 0:
                notes.append(f"Not in {given.name}, and left in their usual sections: {rest:,}.")
            if given.conflicts:
                notes.append(
                    f"URLs with more than one section in {given.name}: {given.conflicts:,}. "
                    "The first row counts."
                )
        elif not self.by_language and (len(sizes) == 1 or sizes.get(REST, 0) > _NEARLY_ALL * urls):
            notes.append(
                f"{'All' if len(sizes) == 1 else 'Nearly all'} URLs fall into one section. To "
                "divide them, pass --sections-from FILE, a table of URL and section, or add "
                "[[sections]] rules to sitemapkit.toml, by prefix, glob, regex or sitemap."
            )
        return notes

    def languages(self, urls: pl.Series) -> pl.Series:
        """Return the language that each URL's address names."""
        return languages(urls, self.tree.site.base_url).fill_null(NO_LANGUAGE)

    def is_in(self, site: str) -> bool:
        """Tell whether a property or an origin holds some of the tree."""
        return any(properties.covers(site, url) for url in self.examples)

    def may_hold(self, export: StoredExport) -> bool:
        """Tell whether an export may have some of the tree's URLs, without loading it."""
        named = export.facts.get("hosts")
        return named is None or not set(named).isdisjoint(self.hosts)

    def map_pages(
        self,
        work: Callable[[pl.DataFrame], Result],
        find: Callable[[Span, pl.DataFrame], pl.DataFrame] | None = None,
        table_bytes: int = 0,
    ) -> Iterator[Result]:
        """Work in threads on batches of `key`, `loc`, `lastmod` and `section`, in the tree's order.

        Each URL comes once. The tree must have been read with all keys kept. `find` adds columns to
        the rows of `Population.map`, from tables of this size; `work` gets those too.
        """
        has_repeats = self.population.has_repeats

        def found(span: Span, listed: pl.DataFrame) -> pl.DataFrame:
            rows = (find(span, listed) if find else listed).drop("key")
            if has_repeats:  # only the first place of each URL is joined, and has its section
                return rows
            is_known = pl.any_horizontal(False, pl.exclude("place").is_not_null())
            return rows.drop("group").filter(is_known)

        def with_sections(rows: pl.DataFrame) -> Result:
            has_group = "group" in rows.columns
            section = rows["group"] if has_group else self.population.section_of(rows["label"])
            further = rows.drop(*PAGES, "label", "group", strict=False)
            return work(table.conform(rows, PAGES).with_columns(*further, section=section))

        if not (find or has_repeats):
            return self.kept.map(with_sections)
        rows = self.population.map(found, table_bytes)
        return self.kept.map_joined(with_sections, rows, keep_all=not has_repeats)

    def keys_elsewhere(self, bare: set[str]) -> KeyRanges:
        """Return the keys of the URLs that are not on these hosts, with or without `www.`."""
        found: Iterable[pl.DataFrame] = ()
        if not bare_hosts(self.hosts) <= bare:
            found = self.kept.map(lambda rows: rows.filter(~on_hosts(rows["loc"], bare))[["key"]])
        return KeyRanges(self.spill, chain([NO_KEYS.to_frame()], found), _unique)

    def unlisted(self, span: Span, listed: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
        """Return those of a span's rows whose `key` no sitemap has, not even an excluded one."""
        known = pl.concat([listed.select("key"), self.excluded_keys.get(span)])
        return rows.join(known, "key", how="anti")

    def listings(self) -> list[Listing]:
        """Return every file that holds or leads to URLs, our sections' own indexes included."""
        counts = self.population.files().partition_by("file", as_dict=True, include_key=False)
        has_section_indexes = len({file.section for file in self._files}) > 1
        parts: Counter[str] = Counter()
        found: dict[object, Listing] = {}
        for file, number in self._files.items():
            holders: list[Listing] = []
            above: SitemapFile | None = file
            while above:
                listing = Listing(above.name, self._url(above), above is not file, not above.parent)
                holders.append(found.setdefault(above, listing))
                above = above.parent
            ours = file.document.mark and PART_NAME.fullmatch(file.name)
            if ours and has_section_indexes:
                page = parts[ours["slug"]] // protocol.MAX_INDEX_FILES + 1
                parts[ours["slug"]] += 1
                name = section_index_name(ours["slug"], page)
                url = holders[0].url and ada_url.join_url(holders[0].url, name)
                holders.append(found.setdefault(name, Listing(name, url, is_index=True)))
            for holder in holders if (number,) in counts else ():
                holder.files.add(number)
                holder.urls.update({name: urls for name, urls in counts[number,].rows() if urls})
        return [each for each in found.values() if each.files]

    def public_listings(self) -> list[Listing]:
        """Return the listings, all of which have a URL."""
        listings = self.listings()
        if not all(each.url for each in listings):
            raise ConfigError(
                "Pass --base-url: the public address of the folder that holds the tree."
            )
        return listings

    def _read_batch(self, batch: Batch, keep: pl.Series | None, dated: bool) -> _Read:
        entries = batch.entries(["lastmod"] if dated else [])
        urls = entries["loc"]
        entries = entries.with_columns(keys(urls))
        labels, assigned = self._labels(batch, urls), 0
        if self.section_table:
            given = self.section_table.sections(urls, entries["key"])
            labels, assigned = ("=" + given).fill_null(labels).alias("label"), given.count()
        rows = entries.select("key", labels.hash(), batch.owners.head(len(urls)))
        excluded = NO_KEYS
        if self._exclude:
            is_kept = self._exclude.first(urls).is_null()
            excluded = entries["key"].filter(~is_kept)
            entries, rows, labels = (
                entries.filter(is_kept),
                rows.filter(is_kept),
                labels.filter(is_kept),
            )
            urls = entries["loc"]
        if self.by_language:
            rows = rows.with_columns(group=self.languages(urls))
        if keep is None:
            entries = entries.hstack(rows.drop("key", "owner"))
        else:  # a copy, or a few rows would keep the whole batch in memory
            entries = copied(entries.filter(among(entries["key"], keep)))
        examples = urls.filter(rows["owner"].is_first_distinct()).to_list()
        counts = _counted(labels, rows["label"])
        pages = self.spill.put(entries)
        return _Read(batch.files, rows, counts, examples, _by_host(urls), excluded, pages, assigned)

    def _url(self, file: SitemapFile) -> str | None:
        # A local tree's address is detected from its index, so it is unknown when that is opened.
        is_known = any(each.url for each in self._files)
        return file.url or (f"{self.tree.site.base_url}{quote(file.name)}" if is_known else None)

    def _find_home(self, examples: list[str]) -> None:
        spread = examples[:: len(examples) // _EXAMPLES + 1]
        urls = [url for url in identity(pl.Series(spread, dtype=pl.String)) if _origin(url)]
        if not urls and self.excluded:
            raise ConfigError("The [[exclude]] rules leave no URL in the tree. Check the config.")
        if not urls:
            raise SourceError(
                "The tree lists no URL that starts with http. `sitemapkit urls` shows what it has.",
                self.tree.faults.findings(),
            )
        origin = Counter(map(_origin, urls)).most_common(1)[0][0]
        self.examples = sorted(urls, key=lambda url: _origin(url) != origin)
        base = self.tree.site.base_url
        self.home = base if base and all(url.startswith(base) for url in urls) else f"{origin}/"


def _sections_of(names: Mapping[int, str], labels: pl.Series) -> pl.Series:
    if len(labels) and labels.min() == labels.max():  # as in one of our own files
        return pl.Series(labels.name, [names.get(labels[0], REST)]).new_from_index(0, len(labels))
    return labels.replace_strict(names, default=REST, return_dtype=pl.String)


def _unique(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.unique()


def _by_host(urls: pl.Series) -> dict[str, str]:
    """Return one URL of each host. Most batches have one host, which a prefix test shows."""
    if urls.is_empty():
        return {}
    origin = origin_of(urls[0]) + "/"
    is_same = urls.str.starts_with(origin)
    if is_same.all() and (host := _host(origin)):
        return {host: urls[0]}
    others = urls.filter(~is_same)
    others = others.filter(others.str.splitn("/", 4).struct[2].is_first_distinct())
    some = pl.concat([urls.head(1), others])
    return {host: url for host, url in zip(hosts(some), some, strict=True) if host}


@lru_cache(maxsize=16)
def _host(origin: str) -> str | None:
    host: str | None = hosts(pl.Series([origin])).item()
    return host


def _counted(labels: pl.Series, hashes: pl.Series) -> pl.DataFrame:
    """Count labels. On a flat site every page is a folder, and those are not worth carrying."""
    if hashes.n_unique() > _MANY_FOLDERS:
        labels = labels.filter(hashes.is_duplicated() | is_named(labels))
    return Census.count(labels)


def _origin(url: str) -> str | None:
    return ada_url.URL(url).origin if url.startswith("http") and ada_url.check_url(url) else None
