"""What an experiment's answers show so far."""

from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl

from sitemapkit.coverage.experiments.pairs import by_pair_and_day
from sitemapkit.coverage.experiments.sequence import WINDOWS, Verdict, Window, best_window


@dataclass(frozen=True)
class Outcome:
    """`effect` is the mean gain in the share indexed, over `pairs` pairs inspected from `since` on.

    `fixed` and `holdout` are the two shares. `low` and `high` are a 95 % interval that holds
    however often it is looked at. `incomplete` counts pairs passed over for want of an answer.
    """

    verdict: Verdict = "undecided"
    effect: float | None = None
    low: float = -1.0
    high: float = 1.0
    since: date | None = None
    pairs: int = 0
    fixed: float | None = None
    holdout: float | None = None
    incomplete: int = 0


def outcome(
    pairs: pl.DataFrame, answers: pl.DataFrame, *, live: date, size: int | None = None
) -> Outcome:
    """Judge the answers. Give `size`, the number of pairs, if `pairs` is only part of the split."""
    size = size or pairs.height // 2
    asked = by_pair_and_day(pairs, answers).filter(pl.col("day") >= live)
    whole = asked.filter("is_whole").sort("day")
    incomplete = asked.height - whole.height
    fixed, held = pl.col("fixed"), pl.col("held")
    windows, indexed = [], {}
    for start in WINDOWS:
        # A second answer about the same pair would count the luck of the split twice.
        rows = whole.filter(pl.col("day") >= live + timedelta(start)).unique("pair", keep="first")
        wins, losses, indexed[start] = rows.select(
            wins=(fixed & ~held).sum(), losses=(held & ~fixed).sum(), indexed=fixed.sum()
        ).row(0)
        windows.append(Window(start, size, rows.height, wins, losses))
    best = best_window(windows)
    if best is None:
        return Outcome(incomplete=incomplete)
    share = indexed[best.start] / best.pairs
    return Outcome(
        verdict=best.verdict,
        effect=best.effect,
        low=max(best.effect - best.margin, -1),
        high=min(best.effect + best.margin, 1),
        since=live + timedelta(best.start),
        pairs=best.pairs,
        fixed=share,
        holdout=share - best.effect,
        incomplete=incomplete,
    )
