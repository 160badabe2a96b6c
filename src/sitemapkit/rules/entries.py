"""The kind of rule that tests one field of an entry."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from sitemapkit.core.findings import RULES, Rule
from sitemapkit.rules.scope import Scope


@dataclass(frozen=True, kw_only=True, eq=False)
class EntryRule(Rule):
    """`test` is true for a breach. It sees `given`, the value as it came, and `value`, repaired.

    `bad` and `good` are values of `column`, for sitemaps at `EXAMPLE_BASE_URL`.
    """

    column: str
    test: Callable[[Scope], pl.Expr]
    bad: str
    good: str


EXAMPLE_BASE_URL = "https://example.com/shop/"


def entry_rules(column: str) -> list[EntryRule]:
    """Return the rules about one column, in the order of their declaration."""
    return [rule for rule in RULES if isinstance(rule, EntryRule) and rule.column == column]
