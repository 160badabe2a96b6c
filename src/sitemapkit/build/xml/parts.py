"""Entries that are not joined yet. Translations share their links, which are most of their text."""

from collections.abc import Iterable
from functools import reduce
from operator import or_
from typing import NamedTuple, Self

import polars as pl

END = "</url>"


class Part(NamedTuple):
    """One part of every entry: its distinct `texts`, and which of them each entry `picks`."""

    texts: pl.Series
    picks: pl.Series

    @classmethod
    def unshared(cls, texts: pl.Series) -> Self:
        """Give each entry its own text."""
        return cls(texts, pl.int_range(len(texts), dtype=pl.UInt32, eager=True))

    def filter(self, mask: pl.Series) -> "Part":
        """Keep some entries, and only their texts."""
        if mask.all():
            return self
        picks = self.picks.filter(mask)
        used = picks.unique().sort()
        return Part(self.texts[used], used.search_sorted(picks))


class Parts:
    """Each entry is its text of every part, followed by `END`."""

    def __init__(self, parts: Iterable[Part]) -> None:
        self.parts = list(parts)

    def filter(self, mask: pl.Series) -> "Parts":
        """Keep some entries."""
        return Parts(part.filter(mask) for part in self.parts)

    def len_bytes(self) -> pl.Series:
        """Return the size of each entry."""
        first, *others = (texts.str.len_bytes()[picks] for texts, picks in self.parts)
        return sum(others, first) + len(END)

    def contains(self, text: str) -> pl.Series:
        """Tell which entries have the text in one of their parts."""
        found = (texts.str.contains(text, literal=True)[picks] for texts, picks in self.parts)
        return reduce(or_, found)

    def joined(self) -> pl.Series:
        """Return each entry as one text."""
        values = (texts[picks] for texts, picks in self.parts)
        return pl.select(xml=pl.format("{}" * len(self.parts) + END, *values)).to_series()
