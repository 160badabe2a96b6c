import random

import polars as pl
import pytest

from sitemapkit.build.store.texts import Texts
from sitemapkit.core import spill


@pytest.mark.parametrize("seed", range(40))
def test_texts_come_back_as_they_went_in_whatever_the_orders(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(spill, "MEMORY_BYTES", rng.choice([0, 1 << 20]))
    count, length = rng.choice([1, 2, 7, 600]), rng.choice([0, 3, 700])
    start, end = rng.choice(["", "<url>я"]), rng.choice(["", "я</url>"])
    given = [start + "".join(rng.choices("aяю\n", k=rng.randint(0, length))) + end] * count
    for place in rng.sample(range(count), rng.choice([1, count])):
        given[place] = rng.choice([start, start + "ю" * rng.randint(0, length) + end, end])
    order = rng.sample(range(count), count)
    wanted = rng.choice([order, sorted(order), order[::2]])
    stops = sorted({len(wanted), *rng.choices(range(1, len(wanted) + 1), k=3)})
    offsets = pl.Series(wanted, dtype=pl.UInt32)

    with spill.Spill() as store:
        texts = Texts(store, pl.Series(given), pl.Series(order, dtype=pl.UInt32))
        assert texts.get(offsets).to_list() == [given[place] for place in wanted]
        pieces = list(texts.lines(offsets, list(enumerate(stops))))
    for group, (first, stop) in enumerate(zip([0, *stops], stops, strict=False)):
        text = b"".join(piece for number, piece in pieces if number == group)
        assert text.decode() == "".join(given[place] + "\n" for place in wanted[first:stop])
