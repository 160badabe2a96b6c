"""Attributes are read as lxml reads them, however the tags of a file differ."""

import random

import polars as pl
import pytest
from lxml import etree

from sitemapkit.read.xml.elements import attributes

VALUES = ["de", "", " a b ", "x&amp;y", "it's", " href='no'", 'say "a"', "a=b/"]


@pytest.mark.parametrize("layouts", [1, 3, 40])
def test_attributes_in_any_order_and_spelling(layouts):
    rng = random.Random(layouts)

    def layout():
        names = rng.sample(["rel", "hreflang", "href", "data-href"], rng.randint(0, 4))
        spelt = (rng.choice([" {}=", " {}=", "\n\t{} = "]).format(name) + "{}" for name in names)
        return "link" + "".join(spelt) + rng.choice(["/", " /"])

    def value():
        text = rng.choice(VALUES)
        return f"'{text}'" if '"' in text else f'"{text}"'

    forms = [layout() for _ in range(layouts)]
    tags = [rng.choice(forms).format(*(value() for _ in range(4))) for _ in range(300)]
    for found in attributes(pl.Series("tag", tags), "hreflang", "href"):
        expected = (etree.fromstring(f"<{tag}>").get(found.name, "") for tag in tags)
        assert list(found) == [text.strip() or None for text in expected]
