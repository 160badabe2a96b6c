"""Rows of JSON. Translations repeat their images and links, which are kept and decoded once."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Self

import polars as pl

from sitemapkit.rules.items import first_copies

_SAMPLE_ROWS = 200
_CLOSE = ' "":0}'  # the space makes a backslash before it an error


@dataclass(frozen=True)
class JsonRows:
    """A row that is cut in two objects has its `head`, and `picks` one of the distinct `tails`.

    The `head` of any other row is all of it. `lines` are their numbers in the source.
    """

    lines: pl.Series
    heads: pl.Series
    tails: pl.Series
    picks: pl.Series

    @classmethod
    def of(cls, rows: pl.Series, lines: pl.Series, shared_keys: Sequence[str]) -> Self:
        """Cut the rows at the first of the keys, if that makes them much smaller."""
        lines = lines.cast(pl.UInt32)
        if not (shared_keys and _repeats_much(rows.head(_SAMPLE_ROWS), shared_keys)):
            return cls(lines, rows, rows.clear(), lines.clear(len(rows)))
        heads, tails = _halves(rows, shared_keys)
        is_first, picks = first_copies(tails)
        heads = heads + _CLOSE
        if tails.has_nulls():
            heads = heads.fill_null(rows)
        return cls(lines, heads, "{" + tails.filter(is_first), picks)

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        """Put the parts one after another."""
        starts = accumulate((len(part.tails) for part in parts), initial=0)
        return cls(
            pl.concat(part.lines for part in parts),
            pl.concat(part.heads for part in parts),
            pl.concat(part.tails for part in parts),
            pl.concat(part.picks + start for part, start in zip(parts, starts, strict=False)),
        )

    def pieces(self) -> pl.Series:
        """Return the heads and the tails, which together have every key of the rows."""
        return pl.concat([self.heads, self.tails], rechunk=True)

    def whole(self) -> pl.Series:
        """Return the rows as they came."""
        if self.tails.is_empty():
            return self.heads
        tails = self.tails.str.strip_prefix("{")[self.picks]
        return (self.heads.str.strip_suffix(_CLOSE) + tails).fill_null(self.heads)

    def decoded(self, dtype: pl.Struct) -> pl.DataFrame:
        """Return a column for each key. Raises Polars' error if a row does not fit."""
        if len(self.tails):
            # A cut anywhere but before one of the row's own keys leaves no valid JSON.
            with contextlib.suppress(pl.exceptions.PolarsError):
                pieces = self.pieces().str.json_decode(dtype).struct.unnest()
                heads, tails = pieces.head(len(self.heads)), pieces.slice(len(self.heads))
                return pl.DataFrame(list(map(_either, heads, tails[self.picks])))
        return self.whole().str.json_decode(dtype).struct.unnest()


def _repeats_much(sample: pl.Series, keys: Sequence[str]) -> bool:
    tails = _halves(sample, keys)[1]
    repeated = tails.filter(~tails.is_first_distinct())
    return 3 * repeated.str.len_bytes().sum() > sample.str.len_bytes().sum()


def _halves(rows: pl.Series, keys: Sequence[str]) -> list[pl.Series]:
    """Return each row's text before the first of the keys, and the rest. Both may be null."""
    data, cut = pl.first().cast(pl.Binary), pl.col("cut")
    starts = (data.bin.find(f'"{key}":'.encode()) for key in keys)
    found = rows.to_frame("row").with_columns_seq(cut=pl.min_horizontal(starts))
    halves = found.select_seq(head=data.bin.head(cut), tail=data.bin.slice(cut))
    return halves.cast(pl.String).get_columns()


def _either(head: pl.Series, tail: pl.Series) -> pl.Series:
    if not (head.count() and tail.count()):
        return head if head.count() else tail
    return head.zip_with(head.is_not_null(), tail)
