"""The user's rules for sections and exclusions. Importing this loads no engine."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Self, TypeVar

from sitemapkit.core.errors import ConfigError
from sitemapkit.core.regexes import regex_mistake

KINDS = ("prefix", "glob", "regex")
LONGEST_PATTERN = 100_000  # characters


@dataclass(frozen=True, kw_only=True)
class Match:
    """Picks the URLs that fit any of its patterns.

    Patterns see the path and query, or the whole URL if they start with a scheme.
    """

    prefix: str | Sequence[str] = ()
    glob: str | Sequence[str] = ()
    regex: str | Sequence[str] = ()

    def __iter__(self) -> Iterator[Self]:
        """Let one rule stand wherever a list of rules is taken."""
        yield self

    def sitemap_globs(self) -> list[str]:
        """Return the globs that pick URLs by the name of their sitemap."""
        return []

    def patterns(self) -> list[tuple[str, str]]:
        """Return each pattern with its kind."""
        values = {kind: getattr(self, kind) for kind in KINDS}
        return [
            (kind, pattern)
            for kind, value in values.items()
            for pattern in ([value] if isinstance(value, str) else value)
        ]


@dataclass(frozen=True)
class Section(Match):
    """Sends the URLs that it picks, and in `build` the rows of `sql`, to the section `name`.

    A query that returns no rows stops a run that would remove URLs, unless it `may_be_empty`.
    `sitemap` picks the URLs of an existing tree by the name of their file, as a glob.
    """

    name: str
    sql: str | None = None
    may_be_empty: bool = False
    sitemap: str | Sequence[str] = ()

    def sitemap_globs(self) -> list[str]:
        """Return the globs of `sitemap`."""
        return [self.sitemap] if isinstance(self.sitemap, str) else list(self.sitemap)


SectionRules = Iterable[Section | Mapping[str, object]]
ExcludeRules = Iterable[Match | Mapping[str, object]]
Selector = TypeVar("Selector", bound=Match)


def parse_selectors(
    kind: type[Selector], key: str, given: Iterable[object], queries: bool = False
) -> list[Selector]:
    """Turn mappings into selectors, naming every mistake with its key.

    A section that has only a query picks no URL, so it is left out unless `queries` are wanted.
    """
    known = [field.name for field in fields(kind)]
    parsed, mistakes = [], []
    for number, item in enumerate([given] if isinstance(given, Mapping | str) else given, 1):
        values = vars(item) if isinstance(item, kind) else item
        if not isinstance(values, Mapping):
            mistakes.append(f"{key}[{number}]: expected a table with {', '.join(known)}")
            continue
        values = {str(name).replace("-", "_"): value for name, value in values.items()}
        if found := list(_mistakes(values, known)):
            mistakes += [f"{key}[{number}]{mistake}" for mistake in found]
        else:
            parsed.append(kind(**values))
    if mistakes:
        raise ConfigError("\n".join(mistakes))
    return [each for each in parsed if queries or each.patterns() or each.sitemap_globs()]


def _mistakes(values: Mapping[str, object], known: list[str]) -> Iterable[str]:
    name = values.get("name")
    if "name" in known and not (isinstance(name, str) and name.strip()):
        yield '.name: give the section a name, such as name = "products"'
    if not isinstance(values.get("sql") or "", str):
        yield ".sql: expected one query, in quotes"
    if not isinstance(values.get("may_be_empty", False), bool):
        yield ".may-be-empty: expected true or false"
    if not any(values.get(kind) for kind in (*KINDS, "sql", "sitemap")):
        yield ': give a prefix, a glob or a regex, such as prefix = "/products/"'
    for key, value in values.items():
        if key not in known:
            yield f".{key}: unknown key; use {', '.join(known)}"
        elif key in (*KINDS, "sitemap"):
            for pattern in value if isinstance(value, list | tuple) else [value]:
                if mistake := _pattern_mistake(key, pattern):
                    yield f".{key}: {mistake}"


def _pattern_mistake(kind: str, pattern: object) -> str | None:
    if not isinstance(pattern, str) or not pattern:
        return "expected text in quotes, or a list of such texts"
    if len(pattern) > LONGEST_PATTERN:
        return f"a pattern is over {LONGEST_PATTERN:,} characters long; give a list of short ones"
    if kind == "sitemap":
        return None
    starts = ("/", "http://", "https://", *(["*"] if kind == "glob" else []))
    if kind != "regex":
        fits = pattern.startswith(starts)
        return None if fits else f"{pattern!r} can match nothing; write {'/' + pattern!r}"
    mistake = regex_mistake(pattern)
    return mistake and f"{pattern[:200]!r} {mistake}"
