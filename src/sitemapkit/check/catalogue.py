"""Looks rules up in the registry, and decides which of them are on."""

import contextlib
import difflib
import fnmatch
import importlib
import pkgutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache

import sitemapkit
from sitemapkit.check.engines import AGENTS
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.findings import RULES, Group, Rule, Severity
from sitemapkit.read import faults

# With only some rules selected, a file that was not read must still not look clean.
ALWAYS_SELECTED = frozenset(rule for rule in faults.LOSSY if rule.shown == faults.MAX_FILES)


@cache
def check_rules() -> dict[str, Rule]:
    """Return the rules of `check` by id, sorted by group and id."""
    _import_all("sitemapkit.check")
    by_id = sorted(RULES, key=lambda rule: rule.id)
    return {rule.id: rule for group in Group for rule in by_id if rule.group is group}


def all_rules() -> dict[str, Rule]:
    """Return the rules of every command by id."""
    _import_all(sitemapkit.__name__)
    return {normal_id(rule.id): rule for rule in RULES}


def _import_all(package: str) -> None:
    folders = importlib.import_module(package).__path__
    for module in pkgutil.walk_packages(folders, f"{package}."):
        if not module.name.endswith(".__main__"):
            with contextlib.suppress(ModuleNotFoundError):  # it needs an extra
                importlib.import_module(module.name)


def normal_id(typed: str) -> str:
    """Accept an id in any letter case, with hyphens, or in a finding's brackets."""
    return typed.strip().strip("[]").lower().replace("-", "_")


def severity(rule: Rule) -> Severity:
    """Return a rule's severity in `check`."""
    return rule.in_check or rule.severity


def no_such_rule(name: str, known: Iterable[str]) -> ConfigError:
    """Return the error for an unknown id."""
    near = difflib.get_close_matches(name, known, n=3)
    hint = f"Did you mean {' or '.join(near)}? " if near else ""
    return ConfigError(f"No rule {name!r}. {hint}`sitemapkit explain` lists them all.")


def active(select: Sequence[str], ignore: Sequence[str], engines: Sequence[str]) -> set[Rule]:
    """Return the rules that are on. An id may hold a `*`."""
    chosen = _matching(select) | ALWAYS_SELECTED if select else set(check_rules().values())
    return {rule for rule in chosen - _matching(ignore) if rule.engine in (None, *engines)}


def lacking_engine(
    select: Sequence[str], ignore: Sequence[str], on: Collection[Rule]
) -> Iterator[str]:
    """Say which of the selected rules are off because their engine was not given."""
    off = _matching(select) - _matching(ignore) - set(on)
    for name in AGENTS:
        if ids := sorted(rule.id for rule in off if rule.engine == name):
            yield f"Selected, but off without --engine {name}: {', '.join(ids)}."


def _matching(patterns: Sequence[str]) -> set[Rule]:
    rules = check_rules()
    found: set[Rule] = set()
    for pattern in " ".join(patterns).replace(",", " ").split():
        names = fnmatch.filter(rules, normal_id(pattern))
        if not names:
            raise no_such_rule(pattern, rules)
        found.update(rules[name] for name in names)
    return found
