"""Collects breaches of rules in bulk, and describes only the few that are shown."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import polars as pl

from sitemapkit.core.findings import SEVERITIES, Example, Finding, Rule
from sitemapkit.core.spill import Spill, Ticket

PLACES = pl.Schema({"file": pl.String, "line": pl.Int64, "value": pl.String})


@dataclass(frozen=True)
class Breach:
    """Places that break one rule, as a frame of `PLACES`. More columns may follow."""

    rule: Rule
    places: pl.DataFrame


def breach(rule: Rule, file: str, line: int | None = None, value: str = "") -> Breach:
    """Describe one place."""
    return Breach(rule, pl.DataFrame([(file, line, value)], PLACES, orient="row"))


def breaches(rule: Rule, file: str, rows: pl.DataFrame, value: str | pl.Expr) -> list[Breach]:
    """Describe each of the rows, which have a `line`. No rows give an empty list."""
    if rows.is_empty():
        return []
    return [Breach(rule, rows.select(file=pl.lit(file), line="line", value=value).cast(PLACES))]


def without_passwords(values: pl.Expr) -> pl.Expr:
    """Hide the credentials in any URL among the values."""
    return values.str.replace_all(r"//[^/\s]*@", "//***@")


@dataclass(frozen=True)
class Summary:
    """What `Faults` needs of a breach: its first places, their count, and where all are kept."""

    rule: Rule
    first: pl.DataFrame
    count: int
    kept: Ticket | None


class Faults:
    """Counts breaches by rule. Given a spill, it also keeps every place for `everything`."""

    def __init__(self, spill: Spill | None = None) -> None:
        self.counts: Counter[Rule] = Counter()
        self._examples: defaultdict[Rule, list[pl.DataFrame]] = defaultdict(list)
        self._spill = spill
        self._kept: list[tuple[Rule, Ticket]] = []

    def summary(self, found: Breach) -> Summary:
        """Shrink a breach for `merge`. Any thread may call it."""
        kept = self._spill.put(found.places) if self._spill else None
        return Summary(found.rule, found.places.head(found.rule.shown), found.places.height, kept)

    def add(self, *found: Breach) -> None:
        """Take breaches, in the order they should be shown. Call it from one thread."""
        self.merge(map(self.summary, found))

    def merge(self, found: Iterable[Summary]) -> None:
        """Take summaries, as `add` takes breaches."""
        for each in found:
            if (room := each.rule.shown - self.counts[each.rule]) > 0:
                self._examples[each.rule].append(each.first.head(room))
            self.counts[each.rule] += each.count
            if each.kept is not None:
                self._kept.append((each.rule, each.kept))

    @property
    def has_errors(self) -> bool:
        """Tell whether anything worse than a warning was found."""
        return any(rule.severity == "error" for rule in self.counts)

    def findings(self) -> tuple[Finding, ...]:
        """Return one finding a rule, the most severe first."""
        rules = sorted(self.counts, key=lambda rule: SEVERITIES.index(rule.severity))
        return tuple(
            Finding(r.id, r.severity, self.counts[r], r.message, r.advice, self.examples(r))
            for r in rules
        )

    def examples(self, rule: Rule) -> tuple[Example, ...]:
        """Return the first places that broke a rule."""
        places = pl.concat([PLACES.to_frame(), *self._examples[rule]], how="diagonal_relaxed")
        return tuple(Example(*row) for row in _presentable(places[PLACES.names()]).iter_rows())

    def everything(self) -> Iterator[Breach]:
        """Yield every place that was kept."""
        assert self._spill, "places are kept only when a spill is given"
        for rule, ticket in self._kept:
            yield Breach(rule, _presentable(self._spill.get(ticket)))


def _presentable(places: pl.DataFrame) -> pl.DataFrame:
    return places.with_columns(
        without_passwords(pl.col("file", "value")).fill_null(""),
        without_passwords(pl.col("^(url|target)$")),
    )
