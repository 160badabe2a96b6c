"""Well-formed XML as a table of tags, with no Python work per tag.

A token is what is inside one pair of angle brackets (`tag`) and the raw text up to the next
tag (`text`), which includes any CDATA, comments and instructions, and is null if empty. Two
tokenisers give this one table: a CSV reader for nearly all XML, and a regex for the rest.
"""

import polars as pl

from sitemapkit.core.table import patch

_SCHEMA = pl.Schema({"tag": pl.String, "text": pl.String})
_TAG = r"""(?:[^<>"']|"[^"]*"|'[^']*')*"""
_TOKEN = rf"(?s)<{_TAG}>(?:[^<]|<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>)*"
_MASK = "\x01"  # no XML may hold it


def offsets(tokens: pl.DataFrame) -> pl.Series:
    """Return the byte at which each token starts."""
    size = tokens["tag"].str.len_bytes() + tokens["text"].str.len_bytes().fill_null(0) + 2
    return size.cum_sum() - size


def slices(document: bytes, start: pl.Series, length: pl.Series) -> pl.Series:
    """Return parts of a document, as text."""
    whole = pl.Series([document]).new_from_index(0, len(start)).to_frame()
    parts = whole.select(pl.first().bin.slice(pl.lit(start), pl.lit(length)))
    return parts.to_series().cast(pl.String)


def tokenise_plain(document: bytes) -> pl.DataFrame | None:
    """Tokenise a document from its root's tag, unless a < or > in it needs a real parser.

    Any comment or CDATA in the result is well-formed.
    """
    if b"!" not in document or b"<!" not in document:
        return _cut_at_brackets(document)
    masked, lost = _masked(document)
    tokens = _cut_at_brackets(masked) if masked else None
    if tokens is None:
        return None
    tokens = tokens.rechunk()
    # The texts that lost something to a mask are cut from the document again.
    holders = tokens["text"].str.contains(_MASK, literal=True).arg_true()
    tag, text = tokens[holders]
    count = text.str.count_matches(_MASK, literal=True)
    if count.sum() != len(lost):  # one is inside a tag
        return None
    until = lost.cum_sum().gather(count.cum_sum() - 1)
    earlier = until.shift(fill_value=0)
    start = offsets(tokens).gather(holders) + tag.str.len_bytes() + 2 + earlier
    restored = slices(document, start, text.str.len_bytes() + until - earlier)
    return tokens.with_columns(tokens["text"].scatter(holders, restored))


def _masked(document: bytes) -> tuple[bytes | None, pl.Series]:
    """Put a mask for each comment and CDATA section, and say how many bytes each took away."""
    try:
        pieces = pl.Series([document]).cast(pl.String).str.split("<!").explode().cast(pl.Binary)
    except pl.exceptions.PolarsError:  # not UTF-8
        return None, pl.Series()
    piece = pl.first()
    comment = piece.bin.slice(2).bin.find(b"--") + len("---->")
    is_comment = piece.bin.starts_with(b"--") & (piece.bin.slice(comment - 1, 1) == b">")
    end: pl.Expr = pl.when(piece.bin.starts_with(b"[CDATA[")).then(
        piece.bin.find(b"]]>") + len("]]>")
    )
    hidden = pieces.slice(1).to_frame()
    if hidden.to_series().bin.starts_with(b"--").any():
        end = pl.when(is_comment).then(comment).otherwise(end)
    ends = hidden.select(end).to_series()
    if ends.has_nulls() or _MASK.encode() in document:
        return None, ends
    shown = pieces.head(1).append(hidden.select(piece.bin.slice(pl.lit(ends))).to_series())
    masked = shown.cast(pl.String).str.join(_MASK).cast(pl.Binary).item()
    return masked, ends + len("<!") - len(_MASK)


def _cut_at_brackets(document: bytes) -> pl.DataFrame | None:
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
        )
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
