"""Rules about one entry, declared once with their words, their test and their examples."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from sitemapkit.core.findings import Rule, Severity
from sitemapkit.rules.scope import Scope

Test = Callable[[Scope], pl.Expr]

EXAMPLE_BASE_URL = "https://example.com/shop/"


@dataclass(frozen=True, kw_only=True, eq=False)
class EntryRule(Rule):
    """`test` is true for a breach. It sees `given`, the value as it came, and `value`, repaired.

    `bad` and `good` are values of `column`, for sitemaps at `EXAMPLE_BASE_URL`.
    """

    column: str
    test: Test
    bad: str
    good: str


RULES: list[EntryRule] = []


def rule(
    column: str, message: str, advice: str, *, bad: str, good: str, severity: Severity = "error"
) -> Callable[[Test], EntryRule]:
    """Declare a rule. Its id is the function's name."""

    def declare(test: Test) -> EntryRule:
        made = EntryRule(
            test.__name__, severity, message, advice, column=column, test=test, bad=bad, good=good
        )
        RULES.append(made)
        return made

    return declare
