"""Finds the first of the user's rules that picks each URL."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from sitemapkit.core import urltext
from sitemapkit.core.regexes import Pieces, joined, trie
from sitemapkit.sections.selectors import Match

_RESPELT = re.compile(r"\\.|(\(\?P?<[\w.\[\]]+>)")
_PLAIN_START = re.compile(r"(\^?)([A-Za-z0-9/_=-]*)(?![?*+{])")
_ANY_TEXT = ".*?"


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


def _round(rules: list[list[tuple[str, Pieces]]], step: int) -> list[tuple[str, str]]:
    """Return regexes for subjects that have a line above them, with the number of a rule."""
    branches: defaultdict[str, list[Pieces]] = defaultdict(list)
    for number, patterns in enumerate(rules):
        for subject, pieces in patterns if not number & step else ():
            branches[subject].append((*f"{number - number % step}\n", *pieces))
    return [
        (subject, regex)
        for subject, each in branches.items()
        for regex in joined(r"(?m)\A", each, trie)
    ]


def _in_punycode(pattern: str) -> str:
    if pattern.isascii() or not pattern.startswith(("http://", "https://")):
        return pattern
    scheme, _, host, *rest = pattern.split("/", 3)
    with contextlib.suppress(UnicodeError):  # no host at all, so it matches nothing
        host = host.encode("idna").decode()
    return "/".join([scheme, "", host, *rest])


def _pattern(kind: str, pattern: str, escaped: str) -> tuple[str, Pieces]:
    """Return what a pattern looks at, and the pieces of a regex that matches from its start.

    `escaped` matches the pattern as text.
    """
    subject = "url" if re.match(r"\^?https?\??://", pattern) else "path"
    if kind == "regex":
        plain = pattern.isascii() and " " not in pattern and r"\p{" not in pattern
        # Joined to others below a line, it may name no group, and its start is that of a line.
        # The ASCII classes are a hundredth the size of Unicode's.
        same = {r"\A": "^"} | ({r"\w": "[[:word:]]", r"\d": "[0-9]"} if plain else {})
        pattern = _RESPELT.sub(lambda x: "(?:" if x[1] else same.get(x[0], x[0]), pattern)
        return (subject if plain else f"readable {subject}"), _regex_pieces(pattern)
    letters: list[str] = re.findall(r"\\?.", escaped)
    if kind == "prefix":
        return subject, tuple(letters)
    pieces = [_ANY_TEXT if letter == r"\*" else letter for letter in letters]
    # A last * needs no matching. It would make the engine remember every rule that has matched.
    return subject, tuple(pieces[:-1] if pieces[-1] == _ANY_TEXT else [*pieces, "$"])


def _regex_pieces(regex: str) -> Pieces:
    """Take the plain letters off the start of a regex, so that rules can share them."""
    start = _PLAIN_START.match(regex)
    if not start or "|" in regex:
        return _ANY_TEXT, f"(?:{regex})"
    # Without a search for where it starts, a pattern fails at its first wrong byte.
    search = () if start[1] else (_ANY_TEXT,)
    return *search, *start[2], f"(?:{regex[start.end() :]})"


def _paths(urls: pl.Series) -> pl.Series:
    """Return each URL from the slash after its host."""
    return urls.str.replace(r"^[^/]*//[^/]*", "")
