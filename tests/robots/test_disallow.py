"""robots.txt matching, against protego."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from protego import Protego

from sitemapkit.robots.disallow import Disallowed
from sitemapkit.robots.parse import RobotsTxt

ORIGIN = "https://example.com"
_PIECES = ["a", "b", "/", "-", "%D1%87", "%d1%87"]


def text_of(pieces):
    return st.lists(st.sampled_from(pieces), max_size=4).map(lambda each: "/" + "".join(each))


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["Allow", "disallow"]),
            text_of([*_PIECES, "*", "ч"]),
            st.sampled_from(["", "", "$"]),
        ),
        max_size=8,
    ),
    st.lists(text_of(_PIECES), min_size=10, max_size=40),
)
def test_the_verdicts_are_protegos(rules, paths):
    robots = "User-agent: *\n" + "".join(f"{kind}: {path}{end}\n" for kind, path, end in rules)
    urls = [ORIGIN + path for path in paths]
    expected = [not Protego.parse(robots).can_fetch(url, "Googlebot") for url in urls]
    assert Disallowed(RobotsTxt(robots.encode()), ORIGIN)(pl.Series(urls)).to_list() == expected


@pytest.mark.parametrize(
    ("robots", "disallowed"),
    [
        ("", ""),
        ("Disallow: /a", ""),
        ("User-agent: *\nDisallow:", ""),
        ("User-agent: *\rDisallow: /a # old\r", "a"),
        ("User-agent: google\nDisallow: /a\nUser-agent: *\nDisallow: /b", "b"),
        ("User-agent: *\nDisallow: /\nUser-agent: Googlebot\nDisallow:", ""),
        ("User-agent: Yandex\nUser-agent: googlebot/2.1\n\nSitemap: /s\nDisallow: /a", "a"),
        ("User-agent: Googlebot\nDisallow: /a\nUser-agent: Googlebot\nDisallow: /b", "ab"),
        ("User-agent: Googlebot-Image\nDisallow: /", ""),
        (
            "User-agent: *\n" + "".join(f"Disallow: /x{n}\n" for n in range(900)) + "Disallow: *b",
            "b",
        ),
    ],
)
def test_groups(robots, disallowed):
    urls = pl.Series([f"{ORIGIN}/a", f"{ORIGIN}/b", "https://example.com.test/b", None])
    assert Disallowed(RobotsTxt(robots.encode()), ORIGIN)(urls).to_list() == [
        *("a" in disallowed, "b" in disallowed, False, False)
    ]
