"""The rules about extensions, on values as a checker reads them."""

import polars as pl
import pytest

from sitemapkit.core.table import ENTRIES
from sitemapkit.rules.extensions import ITEM_RULES, faulty_items
from sitemapkit.rules.items import EXAMPLE_LOC, EXAMPLE_NOW


def broken(column, *values):
    entries = pl.DataFrame(
        [pl.Series("loc", [EXAMPLE_LOC] * len(values)), pl.Series(column, values, ENTRIES[column])]
    )
    return {rule.id: found.rows() for rule, found in faulty_items(entries, EXAMPLE_NOW)}


@pytest.mark.parametrize("rule", ITEM_RULES, ids=lambda rule: rule.id)
def test_a_rule_fires_on_its_bad_example_alone(rule):
    found = broken(rule.column, None, rule.good, rule.bad)
    assert list(found) == [rule.id]
    [(entry, value)] = found[rule.id]
    assert entry == 2
    assert value


@pytest.mark.parametrize("code", ["de", "de-ch", "en-GB", "zh-Hant", "zh-Hans-US", "be", "uk"])
def test_known_hreflang(code):
    assert not broken("alternates", [{"hreflang": code, "href": EXAMPLE_LOC}])


@pytest.mark.parametrize("code", ["es-419", "en-EU", "eng", "en_US", "ua", "kz", "GB", "", None])
def test_unknown_hreflang(code):
    assert "hreflang_invalid" in broken("alternates", [{"hreflang": code, "href": EXAMPLE_LOC}])


@pytest.mark.parametrize("href", ["//example.de/x", "/x", "https://a:b@example.de/", None])
def test_an_href_must_be_absolute(href):
    assert "hreflang_href_not_url" in broken("alternates", [{"hreflang": "de", "href": href}])
