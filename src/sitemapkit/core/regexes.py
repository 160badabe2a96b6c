"""Checks and joins regexes that come from users. Importing this loads no engine."""

from collections.abc import Callable, Sequence
from itertools import groupby
from operator import itemgetter
from os.path import commonprefix
from typing import TypeVar

from sitemapkit.core.errors import ConfigError

Pieces = tuple[str, ...]
Branch = TypeVar("Branch", str, Pieces)
_DEEPEST_TRIE = 30  # the engine limits nesting


def joined(
    start: str, branches: Sequence[Branch], union: Callable[..., str] = "|".join
) -> list[str]:
    """Return as few regexes for `start` and then any branch as the limit on their size allows."""
    if not branches:
        return []
    regex, middle = f"{start}(?:{union(branches)})", len(branches) // 2
    if not (mistake := regex_mistake(regex)):
        return [regex]
    if not middle:
        raise ConfigError(f"A rule ending in {union(branches)[-60:]!r} {mistake}. Simplify it.")
    return joined(start, branches[:middle], union) + joined(start, branches[middle:], union)


def trie(branches: Sequence[Pieces], depth: int = _DEEPEST_TRIE) -> str:
    """Return a regex that finds any of the branches, with their common starts written once.

    The engine then follows a few branches at each letter, and not thousands.
    """
    shared = commonprefix(branches)  # noqa: RUF071  # these are no paths
    rests = sorted(branch[len(shared) :] for branch in branches)
    if not rests[0]:  # this branch is found wherever a longer one is
        return "".join(shared)
    if depth:
        choices = [trie(list(same), depth - 1) for _, same in groupby(rests, itemgetter(0))]
    else:
        choices = list(map("".join, rests))
    return f"{''.join(shared)}(?:{'|'.join(choices)})"


def regex_mistake(pattern: str) -> str | None:
    """Say why a regex cannot be run, if it cannot."""
    import polars as pl  # the engine that will run the pattern is its only judge

    try:
        pl.Series([""]).str.contains(pattern)
    except pl.exceptions.PolarsError as error:
        lines = str(error).splitlines()
        reason = next((x for x in lines if x.startswith("error: ")), lines[0])
        return f"is not a usable regex ({reason.removeprefix('error: ')})"
    return None
