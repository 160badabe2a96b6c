"""Which URLs a robots.txt disallows, by RFC 9309, for whole columns.

A robots.txt library answers for one URL at a time, which would take longer than the whole build.
"""

import re
from itertools import groupby

import polars as pl

from sitemapkit.core import protocol, urltext
from sitemapkit.core.regexes import joined
from sitemapkit.core.table import patch
from sitemapkit.robots.parse import RobotsTxt

DEFAULT_AGENT = "Googlebot"
_PATTERNS_AT_ONCE = 200  # with more wildcards than that, the regex engine slows down


class Disallowed:
    """The rules that one crawler obeys on the site at `origin`."""

    def __init__(self, robots: RobotsTxt, origin: str, agent: str = DEFAULT_AGENT) -> None:
        self._origin = origin
        rules = list(robots.rules(agent))
        encoded = urltext.upper_escapes(
            urltext.encode(pl.Series([p for _, p in rules], dtype=pl.String))
        )
        # The longest pattern decides, and on a tie one that allows.
        ranked = sorted(
            {(len(path), allows, path) for (allows, _), path in zip(rules, encoded, strict=True)},
            reverse=True,
        )
        self._suspects = _regexes([path for _, allows, path in ranked if not allows])
        self._runs = [
            (allows, _regexes([path for _, _, path in run]))
            for allows, run in groupby(ranked, key=lambda rule: rule[1])
        ]

    def __call__(self, urls: pl.Series) -> pl.Series:
        """Tell which of the encoded URLs may not be crawled. Other sites' URLs may."""
        paths = urltext.upper_escapes(urls).str.strip_prefix(self._origin).alias("path")
        suspect = paths.to_frame().select(_matches(self._suspects).fill_null(False)).to_series()
        suspect &= paths.str.starts_with("/").fill_null(False)
        first = (pl.when(_matches(regexes)).then(not allows) for allows, regexes in self._runs)
        return patch(
            suspect,
            suspect,
            lambda _: paths.filter(suspect).to_frame().select(pl.coalesce(first)).to_series(),
        )


def _regexes(paths: list[str]) -> list[str]:
    each = [
        ".*".join(map(pl.escape_regex, re.split(r"\*+", path.removesuffix("$"))))
        + "$" * (path[-1] == "$")
        for path in paths
        if len(path) - path.count("*") <= protocol.MAX_LOC_LENGTH  # else no URL can match
    ]
    starts = range(0, len(each), _PATTERNS_AT_ONCE)
    return [regex for n in starts for regex in joined("(?s)^", each[n : n + _PATTERNS_AT_ONCE])]


def _matches(regexes: list[str]) -> pl.Expr:
    never = pl.repeat(False, pl.len())
    return pl.any_horizontal(never, *map(pl.col("path").str.contains, regexes))
