"""Well-formed XML as a table of tags, with no Python work per tag.

A token is what stands inside one pair of angle brackets (`tag`) and the raw text up to the next
tag (`text`), which includes any CDATA, comments and instructions, and is null if empty.
 Two tokenisers give this one
table: a CSV reader where the XML is plain, and a regex everywhere.
"""

import polars as pl

from sitemapkit.core.table import patch

_SCHEMA = pl.Schema({"tag": pl.String, "text": pl.String})
_TAG = r"""(?:[^<>"']|"[^"]*"|'[^']*')*"""
_TOKEN = rf"(?s)<{_TAG}>(?:[^<]|<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>)*"

TOKEN_BYTES = pl.col("tag").str.len_bytes() + pl.col("text").str.len_bytes().fill_null(0) + 2


def tokenise_plain(document: bytes) -> pl.DataFrame | None:
    """Tokenise a document from its root's tag, if every < and > in it belongs to a tag."""
    if b"!" in document and b"<!" in document:
        return None
    try:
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
    except pl.exceptions.PolarsError:  # not UTF-8, or not XML
        return None
    # Each token must have had its one >, and lost no other.
    tag, text = tokens
    size = sum(int(column.str.len_bytes().sum()) for column in (tag, text)) + 2 * tokens.height
    whole = size == len(document) and not tag.has_nulls()
    return tokens if whole and not (b"?" in document and tag.str.starts_with("?").any()) else None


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
