"""The ways to cut pages in two by one column, and how strongly a cut goes with indexing."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import log
from typing import Self

import polars as pl

from sitemapkit.coverage.results import Relation, Value

MAX_CUTS = 19  # one at every twentieth of the pages
MAX_CATEGORIES = 50  # the most common ones
MIN_ANSWERS = 15  # on each side of a split, at equal weights

OPPOSITE: dict[Relation, Relation] = {"<=": ">", "=": "!=", "missing": "present"}

_weight, _indexed = pl.col("weight"), pl.col("indexed")
SUMS = {
    "answers": pl.len(),
    "weight": _weight.sum(),
    "indexed": (_weight * _indexed).sum(),
    "squares": (_weight * _weight).sum(),
}


@dataclass(frozen=True)
class Sums:
    """Some answers: their number, their weight, that of the indexed ones, and squared weights."""

    answers: int
    weight: float
    indexed: float
    squares: float

    def __sub__(self, other: Self) -> "Sums":
        return Sums(
            self.answers - other.answers,
            self.weight - other.weight,
            self.indexed - other.indexed,
            self.squares - other.squares,
        )

    @property
    def share(self) -> float:
        """The share that is indexed."""
        return min(max(self.indexed / self.weight, 0), 1)

    @property
    def effective(self) -> float:
        """The number of equally weighted answers that would be as precise (Kish)."""
        return self.weight**2 / self.squares


@dataclass(frozen=True)
class Split:
    """The pages whose value has the `relation` to `value` are `weak`: less indexed than `rest`."""

    relation: Relation
    value: Value
    weak: Sums
    rest: Sums

    @property
    def gap(self) -> float:
        """The difference between the two shares."""
        return self.rest.share - self.weak.share

    def holds(self, column: pl.Expr) -> pl.Expr:
        """Tell which rows are on the weak side. Rows on neither side give null."""
        if self.value is None:
            return column.is_null() if self.relation == "missing" else column.is_not_null()
        compare = {"<=": column.le, ">": column.gt, "=": column.eq, "!=": column.ne}
        return compare[self.relation](pl.lit(self.value))

    def deviance(self) -> float:
        """Return the likelihood-ratio statistic, which suits small groups better than Pearson's."""
        sides = [(side.effective, side.share) for side in (self.weak, self.rest)]
        count = sum(n for n, _ in sides)
        pooled = sum(n * share for n, share in sides) / count
        if not 0 < pooled < 1:
            return 0
        deviance = 2 * sum(
            n * seen * log(seen / expected)
            for n, share in sides
            for seen, expected in ((share, pooled), (1 - share, 1 - pooled))
            if seen > 0
        )
        # Williams's correction: without it, small and one-sided groups are named too often.
        unevenness = (sum(count / n for n, _ in sides) - 1) * (1 / (pooled * (1 - pooled)) - 1)
        return deviance / (1 + unevenness / (6 * count))


def splits(rows: pl.DataFrame) -> list[Split]:
    """Return the splits by the column `value`. Which ones are tried never depends on `indexed`."""
    by_value = rows.group_by("value").agg(**SUMS).sort("value")
    known = by_value.drop_nulls("value")
    everything, present = _total(by_value), _total(known)
    sides: list[tuple[Relation, Value, Sums, Sums]] = [
        ("missing", None, everything - present, present)
    ]
    dtype = rows.schema["value"]
    if dtype.is_numeric() or dtype.is_temporal():
        sides += [("<=", value, part, present - part) for value, part in _cuts(known)]
    else:
        sides += [("=", value, part, present - part) for value, part in _categories(known)]
    return [
        Split(relation, value, part, rest)
        if part.share <= rest.share
        else Split(OPPOSITE[relation], value, rest, part)
        for relation, value, part, rest in sides
        if all(side.answers and round(side.effective) >= MIN_ANSWERS for side in (part, rest))
    ]


def _total(by_value: pl.DataFrame) -> Sums:
    return Sums(*by_value.drop("value").sum().row(0))


def _cuts(by_value: pl.DataFrame) -> Iterator[tuple[Value, Sums]]:
    up_to = by_value.with_columns(pl.exclude("value").cum_sum())
    if up_to.height > MAX_CUTS + 1:
        step = pl.col("answers") / pl.col("answers").max() * (MAX_CUTS + 1)
        up_to = up_to.filter(step.floor().is_first_distinct())
    return ((value, Sums(*sums)) for value, *sums in up_to.iter_rows())


def _categories(by_value: pl.DataFrame) -> Iterator[tuple[Value, Sums]]:
    common = by_value.sort("answers", descending=True, maintain_order=True)
    # With two categories, the second would be the same split again.
    common = common.head(1 if common.height == 2 else MAX_CATEGORIES)
    return ((value, Sums(*sums)) for value, *sums in common.iter_rows())
