"""Well-formed XML as a table of tags, with no Python work per tag.

A token is what stands inside one pair of angle brackets (`tag`) and the raw text up to the next
tag (`text`), which includes any CDATA, comments and instructions. Two tokenisers give this one
table: a CSV reader where the XML is plain, and a regex everywhere.
"""

import polars as pl

from sitemapkit.core.table import patch

_SCHEMA = pl.Schema({"tag": pl.String, "text": pl.String})
_TAG = r"""(?:[^<>"']|"[^"]*"|'[^']*')*"""
_TOKEN = rf"(?s)<{_TAG}>(?:[^<]|<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>)*"

TOKEN_BYTES = pl.col("tag").str.len_bytes() + pl.col("text").str.len_bytes().fill_null(0) + 2


def tokenise(document: bytes) -> pl.DataFrame:
    """Tokenise a document that starts with its root's tag. Empty text is null."""
    tokens = tokenise_plain(document)
    return tokenise_any(document) if tokens is None else tokens


def tokenise_plain(document: bytes) -> pl.DataFrame | None:
    """Return None unless every < and > belongs to a tag."""
    if b"!" in document and b"<!" in document:
        return None
    tokens = pl.read_csv(
        document,
        has_header=False,
        skip_rows=1,
        eol_char="<",
        separator=">",
        quote_char=None,
        schema=_SCHEMA,
        truncate_ragged_lines=True,
    ).rechunk()
    lossless = tokens.select(TOKEN_BYTES.sum()).item() == len(document)
    return tokens if lossless and not tokens["tag"].str.starts_with("?").any() else None


def tokenise_any(document: bytes) -> pl.DataFrame:
    """Tokenise whatever is well-formed."""
    whole = pl.Series([document]).cast(pl.String).str.extract_all(_TOKEN).explode()
    whole = whole.str.strip_prefix("<")
    tag = whole.str.splitn(">", 2).struct[0]
    quoted = tag.str.contains("[\"']")
    if quoted.any():  # an attribute may hold a >
        cut = ~tag.str.contains(f"^{_TAG}$")
        tag = patch(tag, cut, lambda _: whole.filter(cut).str.extract(f"^{_TAG}", 0))
    text = pl.col("whole").str.strip_prefix(pl.col("tag")).str.strip_prefix(">")
    return pl.DataFrame({"whole": whole, "tag": tag}).select(
        "tag", text=pl.when(text != "").then(text)
    )
