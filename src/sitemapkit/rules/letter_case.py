"""Capital letters in percent-encoded text: Latin with accents, Greek and Cyrillic."""

from collections import defaultdict
from urllib.parse import quote

import polars as pl

from sitemapkit.core import urltext

_LEAD_BYTES = (0xC3, 0xC4, 0xC5, 0xC6, 0xCE, 0xD0, 0xD2, 0xD3)
_LETTERS = [bytes([lead, last]).decode() for lead in _LEAD_BYTES for last in range(0x80, 0xC0)]
CAPITALS = "".join(each for each in _LETTERS if each != each.lower())
_LOWER = {quote(each): quote(each.lower()[0]) for each in CAPITALS}  # İ gives i and a dot


def _escapes(letters: list[str]) -> str:
    """Match the letters when they are encoded."""
    last_digits: defaultdict[str, str] = defaultdict(str)
    for escape in map(quote, letters):
        last_digits[escape[:-1]] += escape[-1]
    return "|".join(f"{start}[{digits}]" for start, digits in last_digits.items())


ESCAPED_CAPITAL = _escapes(list(CAPITALS))
ESCAPED_SMALL = _escapes([each for each in _LETTERS if each not in CAPITALS])
"""The other letters that start with the same bytes as the capitals."""


def lower(texts: pl.Series) -> pl.Series:
    """Put encoded texts in lower case, apart from the digits of their escapes."""
    return urltext.upper_escapes(texts.str.to_lowercase()).str.replace_many(_LOWER)
