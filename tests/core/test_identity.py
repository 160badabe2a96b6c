"""Every command must agree on when two URLs are the same page."""

from urllib.parse import unquote

import polars as pl
import pytest
from support import BASE, rules, urlset, write

import sitemapkit
from sitemapkit.core.urltext import identity

SAME = [
    ("https://example.com", "https://example.com/"),
    ("HTTPS://Example.COM:443/a", "https://example.com/a"),
    ("https://example.com/чай", "https://example.com/%d1%87%d0%b0%d0%b9"),
    ("https://example.com/a%2Db%7e", "https://example.com/a-b~"),
    ("https://example.com/a%2Cb", "https://example.com/a,b"),
    ("https://example.com/b/../a#top", "https://example.com/a"),
]
DIFFERENT = [
    ("https://example.com/a", "https://example.com/a/"),
    ("https://example.com/a", "https://example.com/A"),
    ("https://example.com/a%2Fb", "https://example.com/a/b"),
    ("https://example.com/?a=1%26b", "https://example.com/?a=1&b"),
    ("https://example.com/a%252D", "https://example.com/a-"),
]


@pytest.mark.parametrize(("first", "second"), SAME + DIFFERENT)
def test_the_commands_agree(first, second):
    same = (first, second) in SAME
    assert identity(pl.Series([first, second])).n_unique() == 2 - same
    assert sitemapkit.build([first, second], base_url=BASE, out="out").duplicates == same
    first, second = (url.replace("&", "&amp;") for url in (first, second))
    changes = sitemapkit.diff(write("a.xml", urlset([first])), write("b.xml", urlset([second])))
    assert (changes.added, changes.removed) == (not same, not same)
    checked = sitemapkit.check(write("c.xml", urlset([first, second])), base_url=BASE)
    assert ("url_duplicate" in rules(checked)) == same


def test_each_escape_has_one_spelling_that_means_the_same():
    spelt = [f"{BASE}a%{byte:02{case}}" for byte in range(256) for case in "xX"]
    found = identity(pl.Series(spelt))
    assert found.n_unique() == 256
    assert [unquote(url, "latin-1") for url in found] == [unquote(url, "latin-1") for url in spelt]
    assert identity(found).equals(found)


def test_text_that_is_no_url_stays():
    given = ["/a", "tea", "", None, "https://exa mple/"]
    assert identity(pl.Series(given)).to_list() == given
