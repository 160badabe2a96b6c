"""Every rule of `check`, gathered from the modules that declare them."""

import difflib
import fnmatch
from collections.abc import Collection, Iterable, Iterator, Sequence
from types import ModuleType

from sitemapkit.check import (
    addresses,
    engines,
    files,
    links,
    pages,
    register,
    robots,
    structure,
    values,
)
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.findings import Rule, Severity
from sitemapkit.read import faults
from sitemapkit.rules import fields, hreflang, images, locs, news, video

# With only some rules selected, a file that was not read must still not look clean.
ALWAYS_SELECTED = frozenset(rule for rule in faults.LOSSY if rule.shown == faults.MAX_FILES)


def declared_in(*modules: ModuleType) -> Iterator[Rule]:
    """Yield the rules that stand in the modules, by themselves or as a dict's values."""
    for module in modules:
        for name, value in list(vars(module).items()):
            found = value.values() if isinstance(value, dict) and name.isupper() else [value]
            yield from (each for each in found if isinstance(each, Rule))


def _grouped(groups: dict[str, Sequence[ModuleType]]) -> dict[str, list[Rule]]:
    """A module may import another's rule, which stays in the first group that has it."""
    homes: dict[Rule, str] = {}
    for title, modules in groups.items():
        for rule in declared_in(*modules):
            homes.setdefault(rule, title)
    return {title: [rule for rule, home in homes.items() if home == title] for title in groups}


GROUPS = _grouped(
    {
        "Reading a file": [faults],
        "Files and indexes": [files, register],
        "Elements": [structure],
        "URLs": [locs, addresses],
        "Dates, changefreq and priority": [fields, values],
        "robots.txt": [robots],
        "Images, hreflang, video and news": [images, hreflang, links, video, news],
        "Pages": [pages],
        "Other engines": [engines],
    }
)
RULES = {rule.id: rule for rules in GROUPS.values() for rule in rules}


def severity(rule: Rule) -> Severity:
    """Return how grave a rule is in `check`."""
    return rule.in_check or rule.severity


def no_such_rule(name: str, known: Iterable[str] = RULES) -> ConfigError:
    """Word the refusal of an unknown id."""
    near = difflib.get_close_matches(name, known, n=3)
    hint = f"Did you mean {' or '.join(near)}? " if near else ""
    return ConfigError(f"No rule {name!r}. {hint}`sitemapkit explain` lists them all.")


def active(select: Sequence[str], ignore: Sequence[str], engine: Sequence[str]) -> set[Rule]:
    """Return the rules that are on. An id may hold a `*`."""
    chosen = _matching(select) | ALWAYS_SELECTED if select else set(RULES.values())
    off = tuple(f"--engine {name}" for name in engines.AGENTS if name not in engine)
    return {rule for rule in chosen - _matching(ignore) if not rule.needs.startswith(off)}


def dormant(select: Sequence[str], ignore: Sequence[str], on: Collection[Rule]) -> Iterator[str]:
    """Say which of the selected rules are off for want of their engine."""
    off = sorted(_matching(select) - _matching(ignore) - set(on), key=lambda rule: rule.id)
    for name in engines.AGENTS:
        if ids := [rule.id for rule in off if rule.needs.startswith(f"--engine {name}")]:
            yield f"Selected, but off without --engine {name}: {', '.join(ids)}."


def _matching(patterns: Sequence[str]) -> set[Rule]:
    found: set[Rule] = set()
    for pattern in " ".join(patterns).replace(",", " ").split():
        names = fnmatch.filter(RULES, pattern.replace("-", "_").lower())
        if not names:
            raise no_such_rule(pattern)
        found.update(RULES[name] for name in names)
    return found
