"""Finds the columns that go with being unindexed. What it finds is an association, not a cause."""

from collections.abc import Mapping
from math import erfc, sqrt

import polars as pl

from sitemapkit.coverage.drivers.splits import SUMS, Split, Sums, splits
from sitemapkit.coverage.results import Driver, Group
from sitemapkit.coverage.stats.estimator import wilson_low

FALSE_ALARMS = 0.05  # the chance of naming a driver in a section that has none
MIN_GAP = 0.05  # on a million pages, a gap that nobody would act on is still no accident
USUAL_COLUMNS = ("depth", "inlinks", "words", "visits", "age", "subfolder")
_Z_OF_ITS_OWN = 2.58  # what a driver must keep once the stronger ones are held fixed


def find_drivers(
    indexed: pl.Series,
    columns: pl.DataFrame,
    *,
    weights: pl.Series | None = None,
    is_sample: bool = True,
) -> list[Driver]:
    """Return one section's drivers, strongest first, or none if nothing stands out.

    `indexed` and `columns` have a row for each URL of a random sample, or of the whole section.
    Numbers and dates are cut in two, and any other value is set against the rest. `weights` say
    how many URLs each answer stands for.
    """
    answers = pl.DataFrame({"indexed": indexed}).with_columns(
        weight=pl.lit(1.0) if weights is None else weights.cast(pl.Float64)
    )
    usable = answers.select(pl.col("indexed").is_not_null() & (pl.col("weight") > 0)).to_series()
    answers = answers.filter(usable)
    if answers["indexed"].n_unique() < 2:
        return []
    values = {
        column.name: _comparable(column.filter(usable))
        for column in columns
        if not column.dtype.is_nested()
    }
    tried = {name: splits(answers.with_columns(value=column)) for name, column in values.items()}
    inflation = 1.0 if weights is None else _inflation(answers)
    total = float(answers["weight"].sum())

    drivers: list[Driver] = []
    sides: list[pl.Series] = []
    for p_value, name, split in _significant(tried, inflation):
        weak = values[name].to_frame("value").select(split.holds(pl.col("value"))).to_series()
        if not sides or _adds_to(sides, answers.with_columns(weak=weak), inflation):
            sides.append(weak.alias(f"side{len(sides)}"))
            lower, rest = (_group(s, total, inflation, is_sample) for s in (split.weak, split.rest))
            drivers.append(Driver(name, split.relation, split.value, lower, rest, p_value))
    return drivers


def _comparable(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column.fill_nan(None)
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column


def _significant(
    tried: Mapping[str, list[Split]], inflation: float
) -> list[tuple[float, str, Split]]:
    """Return each column's best split, if it passes Bonferroni's correction, strongest first."""
    names = [name for name, candidates in tried.items() if candidates]
    # An export's forty further columns share one allowance, so as not to drown the usual ones.
    others = sum(name not in USUAL_COLUMNS for name in names)
    allowance = {n: 1 if n in USUAL_COLUMNS else min(1, len(USUAL_COLUMNS) / others) for n in names}
    found = []
    for name, candidates in tried.items():
        wide = (split for split in candidates if split.gap >= MIN_GAP)
        if best := max(wide, key=Split.deviance, default=None):
            chance = erfc(sqrt(max(best.deviance(), 0) / inflation / 2))
            columns = sum(allowance.values()) / allowance[name]
            p_value = chance * len(candidates) * columns
            if p_value <= FALSE_ALARMS:
                found.append((p_value, name, best))
    # On a large table every p-value rounds to 0.
    return sorted(found, key=lambda each: (each[0], -each[2].deviance()))


def _inflation(answers: pl.DataFrame) -> float:
    """Return how far the variance exceeds Kish's, as it does when heavy answers vary the most."""
    weight, indexed = pl.col("weight"), pl.col("indexed").cast(pl.Float64)
    share = (weight * indexed).sum() / weight.sum()
    variance = (weight * (indexed - share)).pow(2).sum() / weight.pow(2).sum()
    return max(1.0, float(answers.select(variance / (share * (1 - share))).item()))


def _adds_to(stronger: list[pl.Series], answers: pl.DataFrame, inflation: float) -> bool:
    """Tell whether a gap remains among pages that are alike in the stronger drivers.

    Deep pages also have few inlinks, which would otherwise be named as a second finding. This is
    the test of Cochran, Mantel and Haenszel.
    """
    names = [side.name for side in stronger]
    cells = answers.with_columns(stronger).drop_nulls("weak").group_by(*names, "weak").agg(**SUMS)
    gap = precision = variance = 0.0
    for _, both in cells.sort("weak").group_by(names):
        if both.height == 2:
            rest, weak = (Sums(*row) for row in both.select(list(SUMS)).iter_rows())
            pooled = (rest.indexed + weak.indexed) / (rest.weight + weak.weight)
            size = 1 / (1 / rest.effective + 1 / weak.effective)
            gap += size * (rest.share - weak.share)
            precision += size
            variance += size * pooled * (1 - pooled) * inflation
    return gap > max(MIN_GAP * precision, _Z_OF_ITS_OWN * sqrt(max(variance, 0)))


def _group(sums: Sums, total: float, inflation: float, is_sample: bool) -> Group:
    share, count = sums.share, sums.effective / inflation
    low, high = wilson_low(share, count), 1 - wilson_low(1 - share, count)
    if not is_sample:
        low = high = share
    return Group(sums.answers, sums.weight / total, share, low, high)
