"""Which section a URL belongs to.

Each URL first gets a label, which needs no other URL: `=name` where a column or a rule names
its section, else its first folder. Only once all labels are counted can folders become sections.
"""

import fnmatch
import re
from collections.abc import Collection, Sequence

import polars as pl

from sitemapkit.core import urltext
from sitemapkit.core.mark import LONGEST_SECTION
from sitemapkit.core.spill import Buckets, Spill, Ticket, numbers
from sitemapkit.core.table import before, by_distinct, copied, patch, present
from sitemapkit.sections.languages import LANGUAGE, paths_below
from sitemapkit.sections.matching import matcher
from sitemapkit.sections.selectors import Section

MAX_FOLDER_SECTIONS = 20
MIN_FOLDER_URLS = 10
DATED = "dated"
REST = "other"

_NAMED = "="
_LANGUAGE_FOLDER = "/"  # stands in until the next folder is looked at
_FEW_LABELS = 1000
_ORDINARY = "^[a-z][a-z0-9]{2}[a-z0-9_-]*$"  # no language, no date, nothing to tidy
_DATE = r"^(?:19|20)\d\d(?:[-_]?[01]\d(?:[-_]?[0-3]\d)?)?$"
_COUNTS = pl.Schema({"key": pl.UInt64, "label": pl.String, "urls": pl.Int64})


class Labeller:
    """Labels URLs by the `section` column, the user's rules and their folders.

    `below` is a path such as `shop/` that comes before the folders on every host.
    """

    def __init__(self, rules: Sequence[Section] = (), below: str = "") -> None:
        self._below = below
        self._matcher = matcher(rules)
        self._globs = [(n, glob) for n, rule in enumerate(rules) for glob in rule.sitemap_globs()]
        self._names = pl.Series([_NAMED + rule.name.strip() for rule in rules], dtype=pl.String)

    def labels(
        self, entries: pl.DataFrame, base_url: str | None, rules_first: bool = False
    ) -> pl.Series:
        """Label each entry. With `rules_first`, a rule outranks the `section` column.

        Folders count from `base_url`, or from the host for a URL outside it. Rules that pick by
        `sitemap` need a column of that name, with the name of each entry's file. A `path` column,
        of the URLs without `base_url`, saves a pass.
        """
        urls = entries[present(entries, ("loc", "path"))]
        given = []
        if "section" in entries.columns:
            given.append(_NAMED + entries["section"])
        if (rule := self._first_rule(entries)) is not None:
            given.append(self._names.gather(rule))
        if not given:
            return _folders(urls, base_url, self._below).alias("label")
        named = given[-1].fill_null(given[0]) if rules_first else given[0].fill_null(given[-1])
        unnamed = named.is_null()
        return patch(
            named, unnamed, lambda _: _folders(urls.filter(unnamed), base_url, self._below)
        ).alias("label")

    @property
    def needs_sitemap(self) -> bool:
        """Whether any rule picks by the name of the file."""
        return bool(self._globs)

    def _first_rule(self, entries: pl.DataFrame) -> pl.Series | None:
        found = {"by_url": self._matcher.first(entries["loc"])} if self._matcher else {}
        if self._globs and "sitemap" in entries.columns:
            names = entries["sitemap"]
            rules = {name: self._rule_of_file(name) for name in names.drop_nulls().unique()}
            found["by_file"] = names.replace_strict(rules, default=None, return_dtype=pl.UInt32)
        return pl.DataFrame(found).min_horizontal() if found else None

    def _rule_of_file(self, name: str) -> int | None:
        names = (name.lower(), name.lower().removesuffix(".gz"))
        return next((n for n, glob in self._globs if fnmatch.filter(names, glob.lower())), None)


def _folders(urls: pl.DataFrame, base_url: str | None, below: str) -> pl.Series:
    path = paths_below(urls["loc"], base_url, urls.get_column("path", default=None))
    path = path.str.strip_prefix(below) if below else path
    folder = before(path, "/")
    labels = by_distinct(folder, _language_or_label)
    is_language = labels == _LANGUAGE_FOLDER

    def second_folders(_: pl.Series) -> pl.Series:
        return by_distinct(path.filter(is_language).str.splitn("/", 3).struct[1], _tidy_odd)

    return patch(labels, is_language, second_folders).fill_null("")


def _language_or_label(folders: pl.Series) -> pl.Series:
    def label(odd: pl.Series) -> pl.Series:
        return _tidy(odd).set(odd.str.contains(LANGUAGE), _LANGUAGE_FOLDER)

    return patch(folders, ~folders.str.contains(_ORDINARY), label)


def _tidy_odd(folders: pl.Series) -> pl.Series:
    return patch(folders, ~folders.str.contains(_ORDINARY), _tidy)


def _tidy(folders: pl.Series) -> pl.Series:
    folders = urltext.upper_escapes(urltext.encode(before(before(folders, "?"), "#")))
    folder = pl.col(folders.name)
    tidy = (
        pl.when(folder.str.contains(_DATE))
        .then(pl.lit(DATED))
        .when(~folder.str.contains(r"(?i)^=|\.(?:php|s?html?|aspx?|jsp|cgi)$"))
        .then(folder)
    )
    return folders.to_frame().select(tidy).to_series()


class Census:
    """Counts labels, then settles the section of each."""

    def __init__(self, spill: Spill) -> None:
        self._spill = spill
        self._counts = Buckets(spill, _COUNTS)

    @staticmethod
    def count(labels: pl.Series) -> pl.DataFrame:
        """Count a batch's labels for `add`. Any thread may call it."""
        counts = labels.alias("label").value_counts(name="urls").cast({"urls": pl.Int64})
        return copied(counts.with_columns(key=pl.col("label").hash()))

    def add(self, counts: Ticket, sign: int = 1) -> None:
        """Add counts, or with a negative sign take them back."""
        self._counts.add(counts, *([] if sign > 0 else [-pl.col("urls")]))

    def sections(self, published: Collection[str] = (), room: int | None = None) -> "Sections":
        """Give sections to the largest folders, and to those that have the name of one."""
        label, urls = pl.col("label"), pl.col("urls")
        is_named = label.str.starts_with(_NAMED)

        def total(number: int) -> pl.DataFrame:
            # A flat site has a label for every page, so hashes weed them out before any text.
            counts = self._counts.get(number)
            if counts.height > _FEW_LABELS:
                sums = counts.group_by("key").agg(urls.sum()).filter(urls >= MIN_FOLDER_URLS)
                counts = counts.filter(is_named | pl.col("key").is_in(sums["key"].implode()))
            enough = (is_named & (urls > 0)) | (urls >= MIN_FOLDER_URLS)
            return counts.group_by("label").agg(urls.sum()).filter(enough)

        totals = self._spill.concat(total, numbers(self._counts))
        named = {each: each.removeprefix(_NAMED) for each in totals.filter(is_named)["label"]}
        short = label.str.len_bytes() <= LONGEST_SECTION
        folders = totals.filter(~is_named, short, ~label.is_in(["", REST]))
        largest = folders.sort("urls", "label", descending=[True, False])["label"]
        largest = largest.head(MAX_FOLDER_SECTIONS if room is None else max(room, 0))
        known = pl.Series([*published, *named.values()], dtype=pl.String)
        # A run for many hosts comes here for each, and most names need no respelling.
        is_plain = re.fullmatch(r"[a-z0-9_-]*", "".join([*known, *largest]))
        encoded = known if is_plain else urltext.upper_escapes(urltext.encode(known))
        readable = largest if is_plain else urltext.readable(largest)
        names = dict(zip(encoded, known, strict=True))
        return Sections(dict(zip(largest, readable, strict=True)) | names | named)


class Sections:
    """The settled sections."""

    def __init__(self, by_label: dict[str, str]) -> None:
        self._by_label = {"": REST, **by_label}
        self.names = sorted({*self._by_label.values(), REST})
        places = {name: place for place, name in enumerate(self.names)}
        self._labels = pl.Enum(list(self._by_label))
        self._places = pl.Series(
            [places[name] for name in self._by_label.values()], dtype=pl.UInt32
        )

    def of(self, labels: pl.Series) -> pl.Series:
        """Return the section's name for each label."""
        return pl.Series("section", self.names).gather(self.numbers(labels))

    def numbers(self, labels: pl.Series) -> pl.Series:
        """Return for each label the place of its section in `names`."""
        return self._places.gather(
            labels.cast(self._labels, strict=False).to_physical().fill_null(0)
        )

    def is_automatic(self, name: str) -> bool:
        """Tell whether no column and no rule named the section."""
        return _NAMED + name not in self._by_label


def is_named(labels: pl.Series) -> pl.Series:
    """Tell which labels come from a column or a rule."""
    return labels.str.starts_with(_NAMED)


def label_names(labels: pl.Series) -> pl.Series:
    """Return the section that each label would name if every folder were one."""
    folder = ~is_named(labels)
    return patch(labels.str.strip_prefix(_NAMED), folder, urltext.readable).replace("", REST)
