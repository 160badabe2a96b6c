"""Applies the rules to a batch."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

import polars as pl

from sitemapkit.core.faults import Breach, breaches
from sitemapkit.core.findings import Rule
from sitemapkit.core.table import EXTENSIONS, FIELDS, patch, present
from sitemapkit.output.files import FORMULA_START
from sitemapkit.rules import dates, exclusions, fields, locs
from sitemapkit.rules.item_repairs import ItemScreen
from sitemapkit.rules.registry import RULES
from sitemapkit.rules.scope import Scope

ROW_RAGGED = Rule(
    "row_ragged",
    "error",
    "The row has more cells than the header, so its URL may be cut in two",
    "Put quotes around a value that holds the separator.",
)
NEEDS_REPAIR = Rule(
    "needs_repair",
    "warning",
    "A value is not spelt as the protocol asks, and was kept as it is",
    "URLs must be absolute and percent-encoded, and times need a zone. `build` repairs these.",
)
REJECTING = frozenset({ROW_RAGGED, *(rule for rule in RULES if rule.column == "loc")})


@dataclass(frozen=True)
class Screened:
    """The rows that may be published, repaired, and what became of the others.

    `items` has the extensions, an item a row; `aside` the rows that were excluded or rejected.
    """

    entries: pl.DataFrame
    excluded: int
    rejected: int
    breaches: list[Breach]
    aside: pl.DataFrame
    items: dict[str, pl.DataFrame] = field(default_factory=dict)


class Screen:
    """Repairs entries, and sets aside those that no sitemap in the scope may list."""

    def __init__(
        self,
        scope: Scope,
        timezone: str | None = None,
        now: datetime | None = None,
        disallowed: Callable[[pl.Series], pl.Series] | None = None,
    ) -> None:
        dates.check_timezone(timezone)
        self.scope = scope
        self._disallowed = disallowed
        self._items = ItemScreen(scope.base, timezone, now or datetime.now(UTC))
        self._repairs: dict[str, Callable[[pl.Series], pl.Series]] = {
            "lastmod": partial(dates.repair, timezone=timezone),
            "changefreq": fields.repair_changefreq,
            "priority": fields.repair_priority,
        }

    def __call__(
        self,
        rows: pl.DataFrame,
        source: str,
        excludes: Callable[[pl.Series], pl.Series] | None = None,
    ) -> Screened:
        """Screen rows that have a `line`. A URL that `excludes` picks is never also rejected."""
        height = rows.height
        found: list[Breach] = []
        if "ragged" in rows.columns:
            found += breaches(ROW_RAGGED, source, rows.filter("ragged"), "loc")
            rows = rows.filter(~pl.col("ragged")).drop("ragged")

        urls, suspect = locs.repair_in_scope(rows["loc"], self.scope)
        rows = rows.with_columns(urls, given="loc", suspect=suspect)
        readable, aside = rows.height, [rows.clear()]

        def without(rows: pl.DataFrame, unwanted: pl.Series) -> pl.DataFrame:
            unwanted = unwanted.fill_null(False)
            aside.append(rows.filter(unwanted))
            return rows.filter(~unwanted)

        if excludes:
            rows = without(rows, excludes(rows["loc"]))
        if "verdict" in rows.columns:
            for rule in (*exclusions.EXCLUDING, exclusions.UNANSWERED):
                found += breaches(rule, source, rows.filter(verdict=rule.id), "given")
            rows = without(rows, rows["verdict"] != exclusions.UNANSWERED.id)
        if self._disallowed:
            rows = without(rows, self._disallowed(rows["loc"]))
            found += breaches(exclusions.DISALLOWED, source, aside[-1], "given")
        excluded = readable - rows.height

        faulty, reasons = self._judge(rows, "loc", rows["suspect"].arg_true(), source)
        if len(faulty):
            rows = without(rows, pl.repeat(False, rows.height, eager=True).scatter(faulty, True))
        found += reasons

        items = {}
        for column in present(rows, EXTENSIONS):
            items[column], reasons = self._items(rows, column, source)
            found += reasons
        for column in present(rows, self._repairs):
            rows = rows.with_columns(
                self._repairs[column](rows[column]).alias(column), given=column
            )
            lost = (rows[column].is_null() & rows["given"].is_not_null()).arg_true()
            found += self._judge(rows, column, lost, source)[1]
        if "section" in rows.columns:
            rows = rows.with_columns(_section_names(rows["section"]))
        rows = rows.drop("given", "suspect", *items)
        rejected = height - excluded - rows.height
        return Screened(rows, excluded, rejected, found, pl.concat(aside), items)

    def report(
        self, rows: pl.DataFrame, source: str, lines: Callable[[], pl.Series]
    ) -> list[Breach]:
        """Find the faults in rows that are to stay as they are. Only a fault needs `lines`."""
        rows = rows.select(present(rows, FIELDS)).with_row_index("line").drop_nulls("loc")
        screened = self(rows, source)
        kept, found = screened.entries, screened.breaches
        before = (
            rows
            if kept.height == rows.height
            else rows.join(kept, on="line", how="semi", maintain_order="left")
        )
        for column in present(rows, FIELDS):
            respelt = kept[column] != before[column]
            if column == "loc":  # a bare host is as good as one with a slash
                respelt &= before[column] != self.scope.origin
            found += breaches(NEEDS_REPAIR, source, before.filter(respelt), column)
        numbers = lines() if found else None
        return [
            Breach(each.rule, each.places.with_columns(line=numbers.gather(each.places["line"])))
            for each in found
            if numbers is not None
        ]

    def _judge(
        self, rows: pl.DataFrame, column: str, suspects: pl.Series, source: str
    ) -> tuple[pl.Series, list[Breach]]:
        """Return the suspects that break a rule, each reported for the first that it breaks."""
        if suspects.is_empty():
            return suspects, []
        rules = [rule for rule in RULES if rule.column == column]
        first = pl.coalesce(pl.when(rule.test(self.scope)).then(n) for n, rule in enumerate(rules))
        judged = rows.select("line", "given", value=column)[suspects]
        judged = judged.with_columns(place=suspects, rule=first).drop_nulls("rule")
        groups = judged.partition_by("rule", as_dict=True).items()
        found = [
            each for (n,), part in groups for each in breaches(rules[n], source, part, "given")
        ]
        return judged["place"], found


def _section_names(given: pl.Series) -> pl.Series:
    """Trim the names, and take off the apostrophe that keeps one from being a formula."""
    names = given.str.strip_chars()
    names = patch(
        names, names.str.starts_with("'"), lambda few: few.str.replace(f"^'({FORMULA_START})", "$1")
    )
    return patch(names, names == "", lambda empty: empty.clear(len(empty)))
