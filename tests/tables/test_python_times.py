"""Python's times are spelt as `isoformat` spells them."""

import random
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from sitemapkit.tables.objects import text_column

ZONES = [UTC, timezone(-timedelta(hours=3, minutes=30)), ZoneInfo("Europe/Berlin"), None]


@pytest.mark.parametrize("zone", ZONES, ids=str)
@pytest.mark.parametrize("years", [(2026, 2026), (1900, 2100), (2, 9998)])
def test_times_keep_their_offset_and_microseconds(zone, years):
    rng = random.Random(1)
    times = [
        datetime(rng.randint(*years), rng.randint(1, 12), 9, 23, 59, rng.randrange(60), micro, zone)
        for micro in (0, 1, 120_000, 999_999, *rng.sample(range(10**6), 200))
    ]
    for values in (times, [None, *times, None]):
        assert list(text_column("a", values)) == [x and x.isoformat() for x in values]
