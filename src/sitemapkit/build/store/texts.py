"""A segment's entries in little space. They are most of a run's temporary files."""

from collections.abc import Iterator
from typing import Self

import polars as pl

from sitemapkit.core.spill import Spill

_SAMPLE = 200
_REPETITIVE_FROM = 400  # bytes: longer entries repeat their URL in alternates and images


class Texts:
    """Stores texts end to end, without the start and the end that they all share."""

    def __init__(self, spill: Spill, texts: pl.Series) -> None:
        self._spill, self._gap = spill, 0
        sample = texts.gather_every(len(texts) // _SAMPLE + 1).to_list()
        start = _shared_start(sample)
        self._start = start if texts.str.starts_with(start).all() else ""
        end = _shared_start([text[len(self._start) :][::-1] for text in sample])[::-1]
        middles = texts.str.strip_prefix(self._start)
        self._end = end if middles.str.ends_with(end).all() else ""
        middles = middles.str.strip_suffix(self._end)
        sizes = middles.str.len_bytes()
        stored = pl.DataFrame(
            {"whole": middles.str.join("").cast(pl.Binary), "sizes": sizes.implode()}
        )
        self._ticket = spill.put(stored, pack=int(sizes.sum()) > _REPETITIVE_FROM * len(texts))

    @classmethod
    def of_lines(cls, spill: Spill, lines: pl.Series, sizes: pl.Series) -> Self:
        """Store texts that are joined by line breaks already. Each size counts a line break."""
        texts = cls.__new__(cls)
        texts._spill, texts._gap, texts._start, texts._end = spill, 1, "", ""
        stored = pl.DataFrame({"whole": lines.cast(pl.Binary), "sizes": sizes.implode()})
        texts._ticket = spill.put(stored, pack=int(sizes.sum()) > _REPETITIVE_FROM * len(sizes))
        return texts

    def get(self, offsets: pl.Series) -> pl.Series:
        """Return some of the texts."""
        whole = pl.format("{}{}{}", pl.lit(self._start), "middle", pl.lit(self._end))
        return self._middles(offsets).to_frame().select(xml=whole).to_series()

    def lines(self, offsets: pl.Series, groups: pl.Series) -> Iterator[tuple[int, bytes]]:
        """Yield pieces that, joined by group, are the texts with a line break after each.

        It is fast if each group's offsets are next to each other.
        """
        start, end = self._start.encode(), f"{self._end}\n".encode()
        rows = pl.DataFrame({"group": groups, "middle": self._middles(offsets)})
        rows = rows.with_columns(run=pl.col("group").rle_id().set_sorted())
        joined = pl.col("middle").str.join(f"{self._end}\n{self._start}").cast(pl.Binary)
        runs = rows.group_by("run", maintain_order=True).agg(pl.col("group").first(), joined)
        for _, group, text in runs.iter_rows():
            yield from ((group, start), (group, text), (group, end))

    def _middles(self, offsets: pl.Series) -> pl.Series:
        stored = self._spill.get(self._ticket)
        sizes = stored["sizes"][0]
        offsets, sizes = (sizes.cum_sum() - sizes).gather(offsets), sizes.gather(offsets)
        whole = stored["whole"].new_from_index(0, len(offsets)).to_frame()
        cut = pl.col("whole").bin.slice(pl.lit(offsets), pl.lit(sizes - self._gap))
        return whole.select(middle=cut.cast(pl.String)).to_series()


def _shared_start(texts: list[str]) -> str:
    first, last = min(texts, default=""), max(texts, default="")
    return first[: next((n for n, char in enumerate(first) if char != last[n]), len(first))]
