"""Which section a URL belongs to.

Each URL first gets a label, which needs no other URL: `=name` where a column or a rule names
its section, else its first folder. Only once all labels are counted can folders become sections.
"""

import contextlib
import fnmatch
import re
from collections.abc import Collection, Sequence

import polars as pl

from sitemapkit.core import urltext
from sitemapkit.core.mark import LONGEST_SECTION
from sitemapkit.core.regexes import joined
from sitemapkit.core.spill import Buckets, Spill, Ticket, numbers
from sitemapkit.core.table import before, patch
from sitemapkit.sections.languages import LANGUAGE, paths_below
from sitemapkit.sections.selectors import Match, Section

MAX_FOLDER_SECTIONS = 20
MIN_FOLDER_URLS = 10
DATED = "dated"
REST = "other"

_NAMED = "="
_FEW_LABELS = 1000
_ORDINARY = "^[a-z][a-z0-9]{2}[a-z0-9_-]*$"  # no language, no date, nothing to tidy
_DATE = r"^(?:19|20)\d\d(?:[-_]?[01]\d(?:[-_]?[0-3]\d)?)?$"
_RESPELT = re.compile(r"\\.|(\(\?P?<[\w.\[\]]+>)")
_COUNTS = pl.Schema({"key": pl.UInt64, "label": pl.String, "urls": pl.Int64})


def matcher(rules: Sequence[Match]) -> "Matcher | None":
    """Return a matcher, unless there is nothing to match."""
    return Matcher(rules) if any(rule.patterns() for rule in rules) else None


class Matcher:
    """Finds the first of the user's rules that picks each URL."""

    def __init__(self, rules: Sequence[Match]) -> None:
        given = [rule.patterns() for rule in rules]
        texts = pl.Series([_in_punycode(x) for each in given for _, x in each], dtype=pl.String)
        spelt = iter(urltext.upper_escapes(urltext.encode(texts)).str.escape_regex())
        patterns = [[_pattern(kind, x, next(spelt)) for kind, x in each] for each in given]
        self._subjects = {subject for each in patterns for subject, _ in each}
        self._count = len(rules)
        steps = [1 << bit for bit in reversed(range(self._count.bit_length()))]
        self._rounds = [(step, _round(patterns, step)) for step in steps]

    def first(self, urls: pl.Series) -> pl.Series:
        """Return the number of the rule, or null."""
        subjects = {"url": urltext.upper_escapes(urls)}
        if self._subjects - {"url"}:
            subjects["path"] = _paths(subjects["url"])
        for name in self._subjects - subjects.keys():
            subjects[name] = urltext.readable(subjects[name.removeprefix("readable ")])
        # A binary search, so that 200 rules cost 8 passes. `start` is the first rule that may
        # still pick the URL; each round moves it on unless one of the next `step` rules does.
        rows, start = (
            pl.DataFrame(subjects).with_columns(start=pl.lit(0, pl.UInt32)),
            pl.col("start"),
        )
        for step, regexes in self._rounds:
            tests = (pl.format("{}\n{}", start, name).str.contains(x) for name, x in regexes)
            picked = pl.any_horizontal(False, *tests).fill_null(False)
            rows = rows.with_columns(pl.when(picked).then(start).otherwise(start + step))
        return rows.select(pl.when(start < self._count).then(start)).to_series()


def _round(rules: list[list[tuple[str, str]]], step: int) -> list[tuple[str, str]]:
    """Return regexes for subjects that have a line above them, with the number of a rule."""
    branches: dict[str, list[str]] = {}
    for number, patterns in enumerate(rules):
        for subject, regex in patterns if not number & step else ():
            # Without a search for where it starts, a pattern fails at its first wrong byte.
            search = "" if re.fullmatch(r"\^(?![?*{])[^|]*", regex) else ".*?"
            branches.setdefault(subject, []).append(
                f"{number - number % step}\n{search}(?:{regex})"
            )
    return [
        (subject, regex) for subject, each in branches.items() for regex in joined(r"(?m)\A", each)
    ]


def _in_punycode(pattern: str) -> str:
    if pattern.isascii() or not pattern.startswith(("http://", "https://")):
        return pattern
    scheme, _, host, *rest = pattern.split("/", 3)
    with contextlib.suppress(UnicodeError):  # no host at all, so it matches nothing
        host = host.encode("idna").decode()
    return "/".join([scheme, "", host, *rest])


def _pattern(kind: str, pattern: str, escaped: str) -> tuple[str, str]:
    """Return what a pattern looks at, and the pattern as a regex. `escaped` matches it as text."""
    subject = "url" if re.match(r"\^?https?\??://", pattern) else "path"
    if kind == "regex":
        plain = pattern.isascii() and " " not in pattern and r"\p{" not in pattern
        # Joined to others below a line, it may name no group, and its start is that of a line.
        # The ASCII classes are a hundredth the size of Unicode's.
        same = {r"\A": "^"} | ({r"\w": "[[:word:]]", r"\d": "[0-9]"} if plain else {})
        pattern = _RESPELT.sub(lambda x: "(?:" if x[1] else same.get(x[0], x[0]), pattern)
        return (subject if plain else f"readable {subject}"), pattern
    return subject, f"^{escaped}" if kind == "prefix" else "^" + escaped.replace(r"\*", ".*") + "$"


def _paths(urls: pl.Series) -> pl.Series:
    """Return each URL from the slash after its host."""
    return urls.str.replace(r"^[^/]*//[^/]*", "")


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
        `sitemap` need a column of that name, with the name of each entry's file.
        """
        urls = entries["loc"]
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


def _folders(urls: pl.Series, base_url: str | None, below: str) -> pl.Series:
    path = paths_below(urls, base_url)
    path = path.str.strip_prefix(below) if below else path
    folder = before(path, "/")
    odd = ~folder.str.contains(_ORDINARY)
    return patch(folder, odd, lambda few: _odd_folders(few, path.filter(odd))).fill_null("")


def _odd_folders(folder: pl.Series, path: pl.Series) -> pl.Series:
    is_language = folder.str.contains(LANGUAGE)
    folder = patch(
        folder, is_language, lambda _: path.filter(is_language).str.splitn("/", 3).struct[1]
    )
    names = folder.unique()
    # A few encoded folders usually hold all the URLs.
    return (
        _tidy(folder)
        if len(names) > 1000
        else folder.replace_strict(names, _tidy(names), return_dtype=pl.String)
    )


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
        return counts.with_columns(key=pl.col("label").hash())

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
