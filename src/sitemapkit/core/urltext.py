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
# Each byte's spelling, padded with zeros. A line break stays, to part the texts.
_SPELLINGS = pl.Series(
    [[*quote(bytes([byte]), _PUNCTUATION + "%\n").encode(), 0, 0][:3] for byte in range(256)],
    dtype=pl.Array(pl.UInt8, 3),
)
_ROWS_AT_ONCE = 8_000


def encode(texts: pl.Series) -> pl.Series:
    """Percent-encode paths and queries once: escapes that are there already stay as they are."""
    texts = patch(texts, texts.str.contains(_STRAY_PERCENT), _encode_stray_percent)
    texts = patch(texts, texts.str.contains("\n", literal=True), _encode_line_breaks)
    return patch(texts, texts.str.contains(f"[^{SAFE}%]"), encode_letters)


def encode_letters(texts: pl.Series) -> pl.Series:
    """Do what `encode` does to texts with no null, no line break and no stray percent sign."""

    # Looking up every byte is twice as fast as replacing letters.
    def spelt(part: pl.Series) -> pl.Series:
        data = part.str.join("\n").cast(pl.Binary).cast(pl.List(pl.UInt8)).explode()
        data = _SPELLINGS.gather(data).explode()
        text = data.filter(data != 0).implode().cast(pl.Binary).cast(pl.String)
        return text.str.split("\n").explode()

    starts = range(0, len(texts), _ROWS_AT_ONCE)
    return pl.concat((spelt(texts.slice(n, _ROWS_AT_ONCE)) for n in starts), rechunk=True)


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


def _encode_line_breaks(texts: pl.Series) -> pl.Series:
    return texts.str.replace_all("\n", "%0A", literal=True)


def _decode_letters(urls: pl.Series) -> pl.Series:
    escapes = urls.str.extract_all(_ENCODED_LETTER).explode().unique()
    letters = {escape: unquote(escape) for escape in escapes}
    whole = {escape: letter for escape, letter in letters.items() if "\ufffd" not in letter}
    return urls.str.replace_many(whole) if whole else urls
