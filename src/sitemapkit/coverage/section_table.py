"""`--sections-from`: a user's table of URL and section, for sitemaps that cannot be changed."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import partial

import polars as pl

from sitemapkit.core.addresses import NOWHERE, Address
from sitemapkit.core.errors import SourceError
from sitemapkit.core.urltext import identity, repair
from sitemapkit.coverage.keys import keys
from sitemapkit.coverage.matching import Lookup
from sitemapkit.coverage.spilled import KeyRanges, new_spill
from sitemapkit.tables.table import Table, table_parts

MAX_SECTIONS = 10_000  # a column with more values holds titles or the like
# The best name comes first.
_NAMES = (
    r"(?:site )?sections?|раздел(?: сайта)?|bölmə",
    r"segments?(?: name)?|сегменты?|seqment",
    r"(?:page ?)?(?:type|template|group)|тип(?: страницы)?|шаблон|группа|növ",
    r"category|категория|рубрика|kateqoriya",
)


class SectionTable:
    """Keeps a key and a number for each row. Of two rows for one URL, the first counts."""

    def __init__(self, path: Address) -> None:
        self.name = str(path)
        self.example = ""
        self._has_paths = False
        self._spellings: Counter[str] = Counter()
        parts = table_parts(path, keep=_candidates, header="url,section")
        with new_spill() as spill:
            rows = KeyRanges(spill, map(self._rows, parts), _once_in_each_section)
            if not rows.height:
                raise SourceError(f"{self.name} has no row with both a URL and a section.")
            usual = _in_one_case(self._spellings)
            sections, conflicts = zip(*rows.map(partial(_first_sections, usual)), strict=True)
        self.conflicts = sum(conflicts)
        self._by_key = Lookup(pl.concat(sections))

    def sections(self, urls: pl.Series, url_keys: pl.Series) -> pl.Series:
        """Return each URL's section, or null if the table lacks it. Any thread may call it."""
        found = self._by_key.find(url_keys)["section"]
        if self._has_paths:  # a path stands for that path on any host
            paths = identity(urls).str.replace(r"^[^/]*//[^/]*/", NOWHERE)
            found = found.fill_null(self._by_key.find(keys(paths))["section"])
        return found.cast(pl.String)

    def _rows(self, table: Table) -> pl.DataFrame:
        names = table.cells[_section_column(table)]
        self._check_count(names.n_unique())
        rows = pl.DataFrame({"url": repair(table["loc"], NOWHERE), "section": names}).drop_nulls()
        self._has_paths |= bool(rows["url"].str.starts_with(NOWHERE).any())
        if rows.height and not self.example:
            self.example = rows["url"][0].replace(NOWHERE, "/")
        self._spellings.update(dict(rows["section"].value_counts().rows()))
        self._check_count(len(self._spellings))
        return rows.select(keys(rows["url"]), pl.col("section").cast(pl.Categorical))

    def _check_count(self, count: int) -> None:
        if count > MAX_SECTIONS:
            raise SourceError(
                f"{self.name} names more than {MAX_SECTIONS:,} sections. Give the column that "
                "holds the sections the name section."
            )


def _in_one_case(counts: Counter[str]) -> dict[str, str]:
    """Give names that differ only by letter case their most common spelling."""
    usual = {name.casefold(): name for name in sorted(counts, key=lambda n: (counts[n], n))}
    return {name: usual[name.casefold()] for name in counts}


def _once_in_each_section(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.unique(maintain_order=True)


def _first_sections(usual: Mapping[str, str], rows: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """Return each key's first section, sorted by key, and how many keys have another."""
    names = pl.Enum(sorted(set(usual.values())))
    section = pl.col("section").cast(pl.String).replace_strict(usual, return_dtype=names)
    rows = rows.with_columns(section).sort("key", maintain_order=True)
    is_repeat = (pl.col("key") == pl.col("key").shift()).fill_null(False)
    differs = pl.col("section") != pl.col("section").shift()
    return rows.filter(~is_repeat), rows.filter(is_repeat & differs)["key"].n_unique()


def _candidates(titles: list[str]) -> list[str]:
    """Return the column that is named like a section or, if none is, all of them."""
    for pattern in _NAMES:
        for title in titles:
            if re.fullmatch(pattern, title.lower().replace("_", " ")):
                return [title]
    return titles


def _section_column(table: Table) -> str:
    others = [name for name in table.cells.columns if name != table.fields["loc"]]
    candidates = _candidates(others)
    if len(candidates) != 1:
        names = ", ".join(name[:40] for name in table.cells.columns[:12])
        raise SourceError(
            f"{table.name} does not say which column holds the section (it has {names}). "
            "Give that column the name section."
        )
    return candidates[0]
