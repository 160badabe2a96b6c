"""A robots.txt as regexes, so that a million URLs cost one pass and not a million calls."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby

import polars as pl
from protego import Protego

from sitemapkit.core import urltext
from sitemapkit.core.table import patch

MAX_BYTES = 512_000  # Google reads no further
_PATTERNS_PER_REGEX = 200
_LINE = re.compile(r"(?i)\s*(user[- ]?agent|allow|disallow)\s*:\s*([^#]*)")
_TOKEN = re.compile(r"[a-z_-]+|\*(?=\s|$)")

Pattern = tuple[str, bool]
"""A path pattern, and whether it allows."""


class RobotsFile:
    """`address` is the path or URL that it was read from."""

    def __init__(self, address: str, origin: str, data: bytes) -> None:
        self.address = address
        self.origin = origin
        self.is_cut = len(data) > MAX_BYTES
        self._text = data[:MAX_BYTES].decode("utf-8-sig", errors="replace")
        self._groups = _groups(self._text)

    @cached_property
    def parsed(self) -> Protego:
        """The records that are not about paths: sitemaps and crawl delays."""
        return Protego.parse(self._text)

    def blocks(self, urls: pl.Series, agents: Sequence[str]) -> pl.Series:
        """Tell which normalised URLs of this origin the crawler may not fetch.

        The first of `agents` that has a group counts. The longest pattern wins; on a tie, allow.
        """
        patterns = next((self._groups[a] for a in (*agents, "*") if a in self._groups), [])
        blocked = self._match(urls, [text for text, allows in patterns if not allows])
        allowing = [text for text, allows in patterns if allows]
        if not (allowing and blocked.any()):
            return blocked
        contested = patch(blocked, blocked, lambda _: self._match(urls.filter(blocked), allowing))
        return patch(blocked, contested, lambda _: self._decide(urls.filter(contested), patterns))

    def _decide(self, urls: pl.Series, patterns: list[Pattern]) -> pl.Series:
        blocked = pl.repeat(False, len(urls), eager=True)
        undecided = pl.int_range(len(urls), eager=True)
        for allows, run in groupby(patterns, key=lambda pattern: pattern[1]):
            hit = self._match(urls, [text for text, _ in run])
            if hit.any():
                blocked.scatter(undecided.filter(hit), not allows)
                urls, undecided = urls.filter(~hit), undecided.filter(~hit)
        return blocked

    def _match(self, urls: pl.Series, patterns: list[str]) -> pl.Series:
        found = pl.repeat(False, len(urls), eager=True)
        for start in range(0, len(patterns), _PATTERNS_PER_REGEX):
            choices = "|".join(map(_regex, patterns[start : start + _PATTERNS_PER_REGEX]))
            regex = f"^{pl.escape_regex(self.origin)}(?:{choices})"
            found |= urls.str.contains(regex).fill_null(False)
        return found


def _regex(pattern: str) -> str:
    pieces = re.split(r"\*+", pattern.removesuffix("$"))
    return "[!-~]*".join(map(pl.escape_regex, pieces)) + "$" * pattern.endswith("$")


def _groups(text: str) -> dict[str, list[Pattern]]:
    """Return each agent's patterns, encoded as URLs are, in the order in which they decide."""
    lines = [found for line in re.split(r"[\r\n]", text) if (found := _LINE.match(line))]
    values = pl.Series([found[2].strip() for found in lines], dtype=pl.String)
    groups: dict[str, list[Pattern]] = {}
    current: set[str] = set()
    has_rules = False
    for found, pattern in zip(lines, urltext.identity(urltext.encode(values)), strict=True):
        field = found[1].lower()
        if field.endswith("agent"):
            current, has_rules = set() if has_rules else current, False
            if token := _TOKEN.match(found[2].lower()):
                current.add(token[0])
                groups.setdefault(token[0], [])
            continue
        has_rules = True
        for agent in current if pattern else ():
            groups[agent].append((pattern, field == "allow"))
    return {
        agent: sorted(set(patterns), key=lambda p: (len(p[0]), p[1], p[0]), reverse=True)
        for agent, patterns in groups.items()
    }
