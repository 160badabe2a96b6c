"""Checks and joins regexes that come from users. Importing this loads no engine."""

from collections.abc import Sequence

from sitemapkit.core.errors import ConfigError


def joined(start: str, branches: Sequence[str]) -> list[str]:
    """Return as few regexes for `start` and then any branch as the limit on their size allows."""
    regex, middle = f"{start}(?:{'|'.join(branches)})", len(branches) // 2
    if not (mistake := regex_mistake(regex)):
        return [regex] if branches else []
    if not middle:
        raise ConfigError(f"A rule ending in {branches[0][-60:]!r} {mistake}. Simplify it.")
    return joined(start, branches[:middle]) + joined(start, branches[middle:])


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
