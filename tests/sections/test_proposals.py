"""Proposed sections do not depend on how much fits in memory."""

import polars as pl
from support import BASE

from sitemapkit.sections import proposals


def test_large_folders_outlast_a_flood_of_single_pages(monkeypatch):
    monkeypatch.setattr(proposals, "_KEPT_BYTES", 5_000)
    batches = [
        pl.Series([f"{BASE}{folder}/a" for folder in ("tea", "tea", "tea", "cups", "cups")]).append(
            pl.Series([f"{BASE}post-{batch}{n:03}/" for n in range(100)])
        )
        for batch in range(6)
    ]
    found = proposals.propose(batches, BASE)
    assert [(rule.name, rule.prefix) for rule in found.rules] == [
        ("tea", ["/tea/"]),
        ("cups", ["/cups/"]),
    ]
    assert found.examples == [f"{BASE}post-0{n:03}/" for n in range(5)]
