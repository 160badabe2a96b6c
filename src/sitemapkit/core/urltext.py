"""Percent-encoding, for whole columns."""

from string import hexdigits
from urllib.parse import quote, unquote

import polars as pl

from sitemapkit.core.table import patch

# What RFC 3986 allows in a path or query. Brackets are left out: the schema refuses them.
_PUNCTUATION = "-._~!$&'()*+,;=:@/?"
SAFE = r"A-Za-z0-9\-._~!$&'()*+,;=:@/?"

_ESCAPES = [f"%{high}{low}" for high in hexdigits for low in hexdigits]
_LOWER_ESCAPES = {escape: escape.upper() for escape in _ESCAPES if escape != escape.upper()}
_STRAY_PERCENT = r"%(?:[0-9A-Fa-f]?$|[^0-9A-Fa-f]|[0-9A-Fa-f][^0-9A-Fa-f])"
_ENCODED_LETTER = r"%20|%[C-F][0-9A-F](?:%[89AB][0-9A-F])+"
_SAMPLE_ROWS = 500


def encode(texts: pl.Series) -> pl.Series:
    """Percent-encode paths and queries once: escapes that are there already stay as they are."""
    texts = patch(texts, texts.str.contains(_STRAY_PERCENT), _encode_stray_percent)
    return _encode_characters(texts, _SAMPLE_ROWS)


def encode_one(text: str) -> str:
    """Percent-encode one path."""
    return str(encode(pl.Series([text])).item())


def identity(urls: pl.Series) -> pl.Series:
    """Return the spelling by which URLs are compared: `%d1` and `%D1` are the same byte."""

    def raise_case(escaped: pl.Series) -> pl.Series:
        # Anchored, since a search that starts at every % is slow where there are many.
        lower = ~escaped.str.contains("^(?:[^%]|%[0-9A-F]{2})*$")
        return patch(escaped, lower, lambda found: found.str.replace_many(_LOWER_ESCAPES))

    return patch(urls, urls.str.contains("%", literal=True), raise_case)


def readable(urls: pl.Series) -> pl.Series:
    """Decode spaces and non-ASCII letters, and nothing that has a meaning in a URL."""
    urls = identity(urls)
    return patch(urls, urls.str.contains(_ENCODED_LETTER), _decode_letters)


def _encode_stray_percent(texts: pl.Series) -> pl.Series:
    doubled = texts.str.replace_all("%", "%25", literal=True)
    return doubled.str.replace_all("%25([0-9A-Fa-f]{2})", "%$1")


def _encode_characters(texts: pl.Series, sample: int) -> pl.Series:
    # A site uses few distinct letters. A sample shows most; what it missed goes round again.
    def replace(suspects: pl.Series) -> pl.Series:
        letters = set("".join(suspects.head(sample)))
        escapes = {letter: quote(letter, safe=_PUNCTUATION + "%") for letter in letters}
        changed = {letter: escape for letter, escape in escapes.items() if letter != escape}
        return _encode_characters(suspects.str.replace_many(changed), sample * 8)

    return patch(texts, texts.str.contains(f"[^{SAFE}%]"), replace)


def _decode_letters(urls: pl.Series) -> pl.Series:
    escapes = urls.str.extract_all(_ENCODED_LETTER).explode().unique()
    letters = {escape: unquote(escape) for escape in escapes}
    whole = {escape: letter for escape, letter in letters.items() if "\ufffd" not in letter}
    return urls.str.replace_many(whole) if whole else urls
