"""Sources that give every URL the time of their export."""

from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from support import BASE, rules, urlset, write

import sitemapkit
from sitemapkit.rules.stamped_dates import DateRange, stamped

NOW = datetime(2026, 3, 9, 23, 59, 30, tzinfo=UTC)


def spaced(count, seconds, days_ago=0):
    return [(NOW - timedelta(days_ago, n * seconds)).isoformat() for n in range(count)]


@pytest.mark.parametrize(
    ("dates", "is_stamped"),
    [
        (spaced(200, 1), True),
        (spaced(200, -1), True),
        (spaced(200, 1, days_ago=1), True),
        (spaced(29, 1), False),
        (spaced(200, 300), False),
        (spaced(200, 1, days_ago=30), False),
        (["2026-03-09"] * 50, True),
        (["2026-03-09"] * 50 + ["2026-03-08"], False),
    ],
)
def test_check_and_the_shared_rule_agree(dates, is_stamped):
    halves = {"a": DateRange.of(pl.Series(dates[::2])), "b": DateRange.of(pl.Series(dates[1::2]))}
    assert bool(list(stamped(halves, NOW))) == is_stamped
    entries = [
        f"<url><loc>{BASE}p{n}</loc><lastmod>{x}</lastmod></url>" for n, x in enumerate(dates)
    ]
    write("sitemap.xml", urlset(entries))
    assert ("lastmod_identical" in rules(sitemapkit.check("sitemap.xml", now=NOW))) == is_stamped
