"""Set SIMULATION_TRIALS to run the simulations longer, and pass -s to see their rates."""

import os
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from sitemapkit.coverage.drivers.search import find_drivers

TRIALS = int(os.environ.get("SIMULATION_TRIALS", 40))
PLANTED = {
    "depth": pl.col("depth") > 4,
    "words": pl.col("words") < 370,
    "subfolder": pl.col("subfolder") == "a",
}


def section(random, size=400, correlation=0.0):
    """Seven columns. Any two of the first five share `correlation` before they are rounded."""
    common = random.normal(size=size) * correlation**0.5
    depth, inlinks, words, visits, age = (
        common + random.normal(size=(5, size)) * (1 - correlation) ** 0.5
    )
    return pl.DataFrame(
        {
            "depth": np.clip(np.round(4 + 1.5 * depth), 1, 9).astype(int),
            "inlinks": np.exp(2 - inlinks).astype(int),
            "words": np.exp(6.2 - 0.7 * words).astype(int),
            "visits": np.exp(-visits).astype(int),
            "age": np.exp(5 + age).astype(int),
            "subfolder": random.choice(list("abcdef"), size, p=[0.3, 0.2, 0.2, 0.1, 0.1, 0.1]),
            "author": random.choice(list("stuvwxyz"), size),
        }
    )


def answers(random, columns, share, weak=None, gap=0.25):
    is_weak = 0 if weak is None else columns.select(weak).to_series().to_numpy()
    return pl.Series(random.random(columns.height) < share - gap * is_weak)


@pytest.mark.parametrize(
    ("name", "share", "correlation"),
    [("depth", 0.85, 0), ("depth", 0.6, 0.5), ("words", 0.85, 0.5), ("subfolder", 0.7, 0.5)],
)
def test_a_planted_driver_is_named_first(name, share, correlation):
    random, first = np.random.default_rng(1), 0
    for _ in range(TRIALS):
        columns = section(random, correlation=correlation)
        found = find_drivers(answers(random, columns, share, PLANTED[name]), columns)
        first += bool(found) and found[0].by == name
    print(f"{name} at {share}, correlation {correlation}: first in {first} of {TRIALS}")
    assert first >= 0.85 * TRIALS  # the rate is over 0.9; few trials scatter around it


@pytest.mark.parametrize(("share", "is_weighted"), [(0.5, False), (0.93, False), (0.5, True)])
def test_chance_is_rarely_named(share, is_weighted):
    random, named = np.random.default_rng(2), 0
    for _ in range(TRIALS):
        columns = section(random)
        # Pages with impressions are nearly all indexed, and here are drawn ten times as often.
        shown = (random.random(400) < 0.5) & is_weighted
        indexed = answers(random, columns, np.where(shown, 0.98, share))
        weights = pl.Series(np.where(shown, 1, 10)) if is_weighted else None
        named += bool(find_drivers(indexed, columns, weights=weights))
    print(f"no driver at {share}, weighted {is_weighted}: named in {named} of {TRIALS}")
    assert named <= 0.05 * TRIALS + 1


def table(*groups):
    """Each group is a value, its number of indexed pages, and its number of others."""
    values = [value for value, yes, no in groups for _ in range(yes + no)]
    indexed = [n < yes for _, yes, no in groups for n in range(yes + no)]
    return pl.Series(indexed), pl.DataFrame({"x": values})


def test_a_driver_has_its_cut_shares_and_intervals():
    (driver,) = find_drivers(*table((2, 85, 15), (4, 170, 30), (5, 13, 37), (7, 12, 38)))
    assert (driver.by, driver.relation, driver.value) == ("x", ">", 4)
    assert (driver.weak.answers, driver.weak.part, driver.weak.share) == (100, 0.25, 0.25)
    assert driver.rest.share == pytest.approx(0.85)
    # Wilson's interval with a continuity correction, for 25 of 100.
    assert (driver.weak.low, driver.weak.high) == pytest.approx((0.1712, 0.3484), abs=1e-3)


@pytest.mark.parametrize(
    ("weak", "others", "expected"),
    [
        (None, (1, 2), ("missing", None)),
        (float("nan"), (1.0, 2.0), ("missing", None)),
        ("блог", ("a", "b"), ("=", "блог")),
        (True, (False, False), ("!=", False)),
        (date(2026, 1, 1), [date(2026, 5, 1) + timedelta(n) for n in (0, 1)], None),
    ],
)
def test_any_kind_of_column_can_be_a_driver(weak, others, expected):
    (driver,) = find_drivers(*table((weak, 20, 80), *((value, 80, 20) for value in others)))
    assert (driver.relation, driver.value) == (expected or ("<=", weak))
    assert driver.weak.share == pytest.approx(0.2)


def test_a_full_table_names_each_real_driver_but_no_echo_and_no_trifle():
    random = np.random.default_rng(3)
    columns = section(random, 50_000, correlation=0.6)
    loss = 0.4 * PLANTED["depth"] + 0.15 * PLANTED["subfolder"] + 0.03 * (pl.col("author") == "s")
    found = find_drivers(answers(random, columns, 0.9, loss, 1), columns, is_sample=False)
    assert [(d.by, d.relation, d.value) for d in found] == [
        ("depth", ">", 4),
        ("subfolder", "=", "a"),
    ]
    assert found[0].weak.low == found[0].weak.share == found[0].weak.high


def test_strata_are_weighed_by_their_sizes():
    indexed, columns = table((1, 100, 0), (1, 0, 100), (2, 200, 0))
    strata = pl.Series(["shown"] * 100 + ["other"] * 300)
    sizes = strata.replace_strict({"shown": 100, "other": 2_700})
    weights = sizes / strata.replace_strict(dict(strata.value_counts().iter_rows()))
    (driver,) = find_drivers(indexed, columns, weights=weights)
    assert driver.weak.share == pytest.approx(0.1)
    assert driver.weak.part == pytest.approx(1_000 / 2_800)


def test_unknown_answers_and_useless_columns_name_nothing():
    indexed = pl.Series([True, False] * 50 + [None] * 100)
    columns = pl.DataFrame(
        {"late": [0] * 100 + [1] * 100, "id": map(str, range(200)), "list": [[1]] * 200}
    ).with_columns(empty=None, weight=1)
    assert find_drivers(indexed, columns) == []
    assert find_drivers(indexed.clear(), columns.clear()) == []


def test_many_further_columns_cost_the_usual_ones_little():
    indexed, columns = table((1, 57, 43), (2, 78, 22))
    noise = np.random.default_rng(4).random((60, 200))
    columns = columns.with_columns(pl.Series(f"c{n}", each) for n, each in enumerate(noise))
    assert find_drivers(indexed, columns) == []
    assert [driver.by for driver in find_drivers(indexed, columns.rename({"x": "depth"}))] == [
        "depth"
    ]
