"""Applies the rules to a batch."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

import polars as pl

from sitemapkit.core import protocol, urltext
from sitemapkit.core.addresses import NOWHERE
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.faults import Breach, breaches
from sitemapkit.core.findings import Rule
from sitemapkit.core.table import EXTENSIONS, FIELDS, patch, present
from sitemapkit.output.files import FORMULA_START
from sitemapkit.rules import dates, exclusions, fields, locs, waste
from sitemapkit.rules.entries import entry_rules
from sitemapkit.rules.item_repairs import ItemScreen
from sitemapkit.rules.scope import HostsScope, Scope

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
REJECTING = frozenset({ROW_RAGGED, *entry_rules("loc")})


@dataclass(frozen=True)
class Screened:
    """The rows that may be published, repaired, and what became of the others.

    `items` has the extensions, an item a row. `aside` has the other rows, each with its `outcome`:
    "excluded", "rejected", or "outside" for a translation that belongs in another tree.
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
        self.disallowed = disallowed
        self._timezone, self._now = timezone, now or datetime.now(UTC)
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

        resolve = partial(urltext.repair, base=self.scope.pages)
        if isinstance(self.scope, HostsScope):
            resolve = partial(_only_full, nowhere=self.scope.pages)
        elif self._has_several_sites(rows["loc"]):
            resolve = partial(_without_paths, source=source, scope=self.scope)
            resolve(rows["loc"].filter(~rows["loc"].str.starts_with("http")))
        urls, suspect, unusual, paths = locs.repair_and_classify(rows["loc"], self.scope)
        rows = rows.with_columns(urls, given="loc", suspect=suspect, unusual=unusual, path=paths)
        if suspect.any():
            odd = rows.filter(suspect).filter(pl.col("given").str.contains(waste.NUMERIC_AMPERSAND))
            found += breaches(waste.URL_ESCAPED_TWICE, source, odd, "given")
        readable, aside = rows.height, [rows.clear().with_columns(outcome=pl.lit(""))]

        def without(
            rows: pl.DataFrame, unwanted: pl.Series, outcome: str = "excluded"
        ) -> pl.DataFrame:
            unwanted = unwanted.fill_null(False)
            aside.append(rows.filter(unwanted).with_columns(outcome=pl.lit(outcome)))
            return rows.filter(~unwanted)

        if excludes:
            rows = without(rows, excludes(rows["loc"]))
        if "verdict" in rows.columns:
            for rule in (*exclusions.EXCLUDING, exclusions.UNANSWERED):
                found += breaches(rule, source, rows.filter(verdict=rule.id), "given")
            rows = without(rows, rows["verdict"] != exclusions.UNANSWERED.id)
        if self.disallowed:
            rows = without(rows, self.disallowed(rows["loc"]))
            found += breaches(exclusions.DISALLOWED, source, aside[-1], "given")
        if present(rows, ("group", "alternates")) and rows["suspect"].any():
            rows = without(rows, self._is_outside_translation(rows), "outside")
            found += breaches(exclusions.OUTSIDE, source, aside[-1], "given")
        excluded = readable - rows.height

        faulty, reasons = self._judge(rows, "loc", rows["suspect"].arg_true(), source)
        if len(faulty):
            mask = pl.repeat(False, rows.height, eager=True).scatter(faulty, True)
            rows = without(rows, mask, "rejected")
        found += reasons

        items, screen_items = {}, ItemScreen(resolve, self._timezone, self._now)
        for column in present(rows, EXTENSIONS):
            items[column], reasons = screen_items(rows, column, source)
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

    def is_own(self, urls: pl.Series) -> pl.Series:
        """Tell which URLs belong in this tree, or would with the right scheme."""
        places = (pl.escape_regex(each.partition("://")[2]) for each in self.scope.prefixes)
        return urltext.upper_escapes(urls).str.contains(f"^https?://(?:{'|'.join(places)})")

    def _is_outside_translation(self, rows: pl.DataFrame) -> pl.Series:
        is_linked = pl.lit(False)
        if "group" in rows.columns:
            is_linked |= pl.col("group").str.strip_chars() != ""
        if "alternates" in rows.columns:
            is_linked |= pl.col("alternates").list.len() > 0
        is_usable = (
            ~pl.col("loc").str.contains("^https?://[^/]*@")
            & ~pl.col("given").str.contains("#[/!]")
            & (pl.col("loc").str.len_bytes() <= protocol.MAX_LOC_LENGTH)
        )
        suspect = rows["suspect"]
        few = rows.filter(suspect)
        outside = few.select(is_linked & is_usable & ~self.is_own(few["loc"])).to_series()
        return patch(suspect, suspect, lambda _: outside)

    def _has_several_sites(self, urls: pl.Series) -> bool:
        """Tell whether a path could be on more than one of the sites."""
        scope = self.scope
        if scope.site or not scope.implied_site or len(scope.origins) == 1:
            return False
        return len(scope.origins) > 2 or urls.str.starts_with(f"{scope.origin}/").any()

    def _judge(
        self, rows: pl.DataFrame, column: str, suspects: pl.Series, source: str
    ) -> tuple[pl.Series, list[Breach]]:
        """Return the suspects that break a rule, each reported for the first that it breaks."""
        if suspects.is_empty():
            return suspects, []
        rules = entry_rules(column)
        first = pl.coalesce(pl.when(rule.test(self.scope)).then(n) for n, rule in enumerate(rules))
        judged = rows.select("line", "given", value=column)[suspects]
        judged = judged.with_columns(place=suspects, rule=first).drop_nulls("rule")
        groups = judged.partition_by("rule", as_dict=True).items()
        found = [
            each for (n,), part in groups for each in breaches(rules[n], source, part, "given")
        ]
        return judged["place"], found


def _only_full(given: pl.Series, nowhere: str) -> pl.Series:
    """Repair URLs. A path is no address, since nothing tells its host."""
    urls = urltext.repair(given, nowhere)
    return patch(urls, urls.str.starts_with(nowhere), lambda paths: paths.clear(len(paths)))


def _without_paths(given: pl.Series, source: str, scope: Scope) -> pl.Series:
    """Repair URLs, but refuse a path, since nothing tells which site it is on."""
    nowhere = NOWHERE.replace("https", scope.base.partition(":")[0])
    urls = urltext.repair(given, nowhere)
    if len(paths := given.filter(urls.str.starts_with(nowhere))):
        raise ConfigError(
            f"{source}: {paths[0][:200]!r} is a path, and could be on any of "
            f"{', '.join(scope.origins)}. Give full URLs, or name its site with --site-url."
        )
    return urls


def _section_names(given: pl.Series) -> pl.Series:
    """Trim the names, and take off the apostrophe that keeps one from being a formula."""
    names = given.str.strip_chars()
    names = patch(
        names, names.str.starts_with("'"), lambda few: few.str.replace(f"^'({FORMULA_START})", "$1")
    )
    return patch(names, names == "", lambda empty: empty.clear(len(empty)))
