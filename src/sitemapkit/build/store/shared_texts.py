"""A segment's entries, with each part that several of them share stored once."""

from collections.abc import Iterator

import polars as pl

from sitemapkit.build.store.texts import Runs, Texts
from sitemapkit.build.xml.parts import END, Part, Parts
from sitemapkit.core.spill import Piece, Spill

_PIECE_BYTES = 2 << 20  # joining is fastest within the processor's cache


class SharedTexts:
    """Has the methods of `Texts`."""

    def __init__(self, spill: Spill, entries: Parts) -> None:
        picks: dict[str, pl.Series] = {}
        self._spill, self._count = spill, 0
        for number, part in enumerate(entries.parts):
            picks[str(number)] = part.picks + self._count
            self._count += len(part.texts)
        self._picks = spill.put(pl.DataFrame(picks))
        self._texts = Texts(spill, pl.concat(part.texts for part in entries.parts))

    def get(self, offsets: pl.Series) -> pl.Series:
        """Return some of the entries."""
        texts = self._all_texts()
        return Parts(Part(texts, each) for each in self._spill.get(self._picks)[offsets]).joined()

    def lines(self, offsets: pl.Series, runs: Runs) -> Iterator[Piece]:
        """Yield pieces that, joined by group, are the entries with a line break after each.

        They are many times what is stored, so each is made only when it is drawn.
        """
        texts = self._all_texts().append(pl.Series([f"{END}\n"])).rechunk()
        rows = self._spill.get(self._picks)[offsets]
        picks = rows.select_seq(pl.concat_arr(pl.all(), pl.lit(self._count, pl.UInt32))).to_series()
        return _joined(texts[picks.explode()], [(x, stop * (rows.width + 1)) for x, stop in runs])

    def _all_texts(self) -> pl.Series:
        return self._texts.get(pl.int_range(self._count, dtype=pl.UInt32, eager=True))


def _joined(parts: pl.Series, runs: Runs) -> Iterator[Piece]:
    step = _PIECE_BYTES * len(parts) // (int(parts.str.len_bytes().sum()) + 1) + 1
    join, start = pl.first().str.join("").cast(pl.Binary), 0
    for group, stop in runs:
        for first in range(start, stop, step):
            some = parts.slice(first, min(step, stop - first))
            yield group, some.to_frame().select_seq(join).item()
        start = stop
