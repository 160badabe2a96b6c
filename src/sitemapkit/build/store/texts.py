"""A segment's entries in little space. They are most of a run's temporary files."""

from collections.abc import Iterator, Sequence
from typing import Self

import polars as pl
from isal import isal_zlib

from sitemapkit.core.spill import Piece, Spill

GAP = "\0"  # no XML holds it
_SAMPLE = 50
_REPETITIVE_FROM = 400  # bytes: longer entries repeat their URL in alternates and images
_TEXTS_PER_RANGE = 40

Runs = Sequence[tuple[int, int]]
"""A group's number, and where its entries end."""


class Texts:
    """Stores texts as one, without the start and the end that they all share.

    `order` puts those together that will go to one file, which can then be copied in one piece.
    """

    def __init__(self, spill: Spill, texts: pl.Series, order: pl.Series | None = None) -> None:
        self._spill = spill
        self._start, self._end = _shared_ends(texts)
        skipped = len(self._start.encode())
        sizes = texts.str.len_bytes() - (skipped + len(self._end.encode()))
        middles = _cut(texts, skipped, sizes)
        middles = (middles if order is None else middles[order]).str.join(GAP)
        self._store(_bytes(middles), sizes, order)

    @classmethod
    def of_joined(cls, spill: Spill, joined: pl.Series, sizes: pl.Series) -> Self:
        """Store texts of these sizes that are joined by `GAP` already."""
        texts = cls.__new__(cls)
        texts._spill, texts._start, texts._end = spill, "", ""
        texts._store(_bytes(joined), sizes)
        return texts

    def get(self, offsets: pl.Series) -> pl.Series:
        """Return some of the texts."""
        middles = self._middles(*self._spill.get(self._places)[offsets]).to_frame("middle")
        whole = pl.format("{}{}{}", pl.lit(self._start), "middle", pl.lit(self._end))
        return middles.select_seq(xml=whole).to_series()

    def lines(self, offsets: pl.Series, runs: Runs) -> list[Piece]:
        """Return pieces that, joined by group, are the texts with a line break after each."""
        return list(self._lines(offsets, runs))

    def _lines(self, offsets: pl.Series, runs: Runs) -> Iterator[Piece]:
        starts, sizes = self._spill.get(self._places)[offsets]
        run_ends = [stop - 1 for _, stop in runs]
        gaps = (starts[1:] != (starts + sizes)[:-1] + len(GAP)).arg_true()
        if len(gaps) <= len(runs) + len(offsets) // _TEXTS_PER_RANGE:
            whole, range_ends = memoryview(self._whole()), sorted({*gaps, *run_ends})
        else:  # they are wanted in another order than they were stored in
            whole = memoryview(_bytes(self._middles(starts, sizes).str.join(GAP)))
            starts, range_ends = _starts(sizes), run_ends
        firsts = starts[[0, *(last + 1 for last in range_ends[:-1])]]
        stops = (starts + sizes)[range_ends]
        start, end, gap = self._start.encode(), f"{self._end}\n".encode(), GAP.encode()
        groups, parts = {stop - 1: group for group, stop in runs}, []
        for first, stop, last in zip(firsts, stops, range_ends, strict=True):
            parts.append(whole[first:stop])
            if (group := groups.get(last)) is not None:
                text = gap.join(parts).replace(gap, end + start)
                yield from ((group, start), (group, text), (group, end))
                parts = []

    def _store(self, whole: bytes, sizes: pl.Series, order: pl.Series | None = None) -> None:
        if order is None:
            starts = _starts(sizes)
        else:
            starts = sizes.clone().scatter(order, _starts(sizes[order]))
        self._places = self._spill.put(pl.DataFrame({"start": starts, "size": sizes}))
        self._is_packed = len(whole) > _REPETITIVE_FROM * len(sizes)
        self._text = self._spill.put_bytes(
            isal_zlib.compress(whole, 1) if self._is_packed else whole
        )

    def _whole(self) -> bytes:
        stored = self._spill.get_bytes(self._text)
        return isal_zlib.decompress(stored) if self._is_packed else stored

    def _middles(self, starts: pl.Series, sizes: pl.Series) -> pl.Series:
        whole = pl.Series([self._whole()]).new_from_index(0, len(starts))
        return _cut(whole, pl.lit(starts), sizes)


def _bytes(text: pl.Series) -> bytes:
    return bytes(text.cast(pl.Binary).item())


def _starts(sizes: pl.Series) -> pl.Series:
    """Return where each text starts, once they are joined."""
    steps = sizes + len(GAP)
    return steps.cum_sum() - steps


def _cut(data: pl.Series, starts: pl.Expr | int, sizes: pl.Series) -> pl.Series:
    cut = pl.first().bin.slice(starts, pl.lit(sizes))
    return data.cast(pl.Binary).to_frame().select_seq(cut).to_series().cast(pl.String)


def _shared_ends(texts: pl.Series) -> tuple[str, str]:
    """Guess from a sample, then make sure."""
    sample = texts[:: len(texts) // _SAMPLE + 1].to_list()
    start = _shared_start(sample)
    if len(others := texts.filter(~texts.str.starts_with(start))):
        start = _shared_start([start, str(others.min()), str(others.max())])
    guess = _shared_start([text[len(start) :][::-1] for text in sample])[::-1]
    shortest = texts.str.len_bytes().min()
    for end in (guess, "</url>"):
        fits = isinstance(shortest, int) and len((start + end).encode()) <= shortest
        if fits and texts.str.ends_with(end).all():
            return start, end
    return start, ""


def _shared_start(texts: list[str]) -> str:
    first, last = min(texts, default=""), max(texts, default="")
    return first[: next((n for n, char in enumerate(first) if char != last[n]), len(first))]
