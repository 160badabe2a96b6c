"""The spelling of URLs, for whole columns: percent-encoding, repair and identity."""

from collections.abc import Callable
from functools import cache
from string import ascii_letters, digits, hexdigits
from urllib.parse import quote, unquote

import ada_url
import polars as pl

from sitemapkit.core.addresses import NOWHERE, origin_of
from sitemapkit.core.table import as_bytes, patch

# What RFC 3986 allows in a path or query. Brackets are left out: the schema refuses them.
_PUNCTUATION = "-._~!$&'()*+,;=:@/?"
SAFE = r"A-Za-z0-9\-._~!$&'()*+,;=:@/?"

_ESCAPES = [f"%{high}{low}" for high in hexdigits for low in hexdigits]
_LOWER_ESCAPES = {escape: escape.upper() for escape in _ESCAPES if escape != escape.upper()}
_STRAY_PERCENT = r"%(?:[0-9A-Fa-f]?$|[^0-9A-Fa-f]|[0-9A-Fa-f][^0-9A-Fa-f])"
_ENCODED_LETTER = r"%20|%[C-F][0-9A-F](?:%[89AB][0-9A-F])+"
_BYTES_AT_ONCE = 2 << 20
_WORTH_SCREENING = 2000
# Encoders disagree on whether to escape these, and servers do not tell the spellings apart.
_PLAIN = ascii_letters + digits + "-._~!'()*,"
_NEEDLESS_ESCAPES = {escape: unquote(escape) for escape in _ESCAPES if unquote(escape) in _PLAIN}
_NEEDED_ESCAPE = "%[0189A-F][0-9A-F]|%2[02-6BF]|%3[A-F]|%[46]0|%5[B-E]|%7[B-DF]"

LETTERS = r"\u00c0-\u167f\u1e00-\u1fff\u3040-\ud7ff"  # no space, control or mark of a bad decoding
_ESCAPE = "%[013-9A-Fa-f][0-9A-Fa-f]|%2[0-9A-DFa-df]"
_HOST = r"https?://(?:[a-z0-9-]+\.)+[a-z][a-z0-9-]*/"
_DOT_SEGMENT = r"(?i)/(?:\.|%2e){1,2}(?:[/?]|$)"
_PADDING = r"^[\s\u200b\ufeff]+|[\s\u200b\ufeff]+$"
_GARBLED = r"[\x00-\x1f\x7f-\x9f\ufffd]| https?://"
_ORIGIN = r"(?i)^(?:https?:)?//[^/?]+"
_WEB = r"(?i)^[\s\u200b\ufeff]*https?://"
# Without a leading slash, only what cannot be a stray word or a host passes for a path.
_RELATIVE = r"(?i)^(?:\.\.?/|[^\s./:#?]+/\S*$|[^\s/:#?]+\.(?:s?html?|php|aspx?|jsp|pdf)(?:\?\S*)?$)"
_PLACEHOLDER = r"""(?i)^(?:n/a|н/д|https?/.*|\d+/\d+/\d+|[\[{<"'].*)$"""


def encode(texts: pl.Series) -> pl.Series:
    """Percent-encode paths and queries once: escapes that are there already stay as they are."""
    texts = patch(texts, texts.str.contains(_STRAY_PERCENT), _encode_stray_percent)
    texts = patch(texts, texts.str.contains("[\n\0]"), _encode_controls)
    return patch(texts, texts.str.contains(f"[^{SAFE}%]"), encode_letters)


def encode_letters(texts: pl.Series) -> pl.Series:
    """Do what `encode` does to texts with no null, control character or stray percent sign."""

    # Looking up the bytes, two at a time, is faster than replacing letters.
    def spelt(part: pl.Series) -> pl.Series:
        sizes = part.str.len_bytes()
        count = (int(sizes.sum()) + len(part) + 1) // 2
        text = (pl.first().str.join("\n") + "\n\0").cast(pl.Binary).bin.head(2 * count)
        pairs = part.to_frame().select_seq(text.bin.reinterpret(dtype=pl.Array(pl.UInt16, count)))
        data = _spellings()[pairs.to_series().explode()].explode()
        data = data.filter(data != 0)
        # Most letters have two bytes, which become six. Otherwise the ends must be searched for.
        ends = (sizes + (sizes - part.str.len_chars()) * 4 + 1).cum_sum() - 1
        if ends[-1] != len(data) - 1 or (data[ends] != ord("\n")).any():
            ends = (data == ord("\n")).arg_true()
        starts = (ends + 1).shift(1, fill_value=0)
        whole = data.implode().cast(pl.Binary).new_from_index(0, len(part))
        cut = pl.first().bin.slice(pl.lit(starts), pl.lit(ends - starts))
        return whole.to_frame().select_seq(cut).to_series().cast(pl.String)

    return _in_parts(texts, spelt)


def encode_one(text: str) -> str:
    """Percent-encode one path."""
    return str(encode(pl.Series([text])).item())


def identity(urls: pl.Series, repaired: bool = False) -> pl.Series:
    """Return the one spelling by which every command tells whether two URLs are the same page.

    Text that is no absolute URL only has its escapes respelled. `repaired` saves a pass over URLs
    that come from `repair`.
    """
    if urls.is_empty():
        return urls
    if not repaired:
        suspect = ~urls.str.contains(clean_form(_HOST))
        urls = patch(urls, suspect, lambda odd: patch(odd, odd.str.contains(_WEB), _repair_or_keep))
    return _respell_escapes(urls, _NEEDED_ESCAPE, _LOWER_ESCAPES | _NEEDLESS_ESCAPES)


def upper_escapes(texts: pl.Series) -> pl.Series:
    """Spell `%d1` as `%D1`, for matching patterns. To compare URLs, use `identity`."""
    return _respell_escapes(texts, "%[0-9A-F]{2}", _LOWER_ESCAPES)


def readable(urls: pl.Series) -> pl.Series:
    """Decode spaces and non-ASCII letters, and nothing that has a meaning in a URL."""
    urls = upper_escapes(urls)
    return patch(urls, urls.str.contains(_ENCODED_LETTER), _decode_letters)


def for_people(urls: pl.Series) -> pl.Series:
    """Show URLs as a browser's address bar does: with their letters, in the host too."""

    def decode_hosts(found: pl.Series) -> pl.Series:
        hosts = found.str.extract(r"^[^/]*//([^/:?#]*)").drop_nulls().unique()
        names = {f"//{host}": f"//{ada_url.idna.decode(host)}" for host in hosts}
        return found.str.replace_many(names) if names else found

    # A space would end the link in a terminal or a letter.
    urls = readable(urls).str.replace_all(" ", "%20", literal=True)
    return patch(urls, urls.str.contains("xn--", literal=True), decode_hosts)


def repair(given: pl.Series, base: str) -> pl.Series:
    """Return each value as an absolute, encoded URL; null if it is no web address."""
    ordinary = given.str.contains(clean_form(_HOST, LETTERS))
    urls = patch(given, ordinary & (given.str.len_chars() < given.str.len_bytes()), encode_letters)
    return patch(urls, ~ordinary, lambda odd: _repair_odd(odd, base))


def clean_form(start: str, letters: str = "") -> str:
    """Match a URL that needs at most its `letters` encoded. No segment may start with a dot."""
    plain = f"[{SAFE}{letters}&&[^/.]]|{_ESCAPE}"
    segment = rf"(?:(?:{plain})(?:{plain}|\.|%2[eE])*)?"
    return f"^(?:{start}){segment}(?:/{segment})*$"


def _repair_odd(given: pl.Series, base: str) -> pl.Series:
    origin = origin_of(base)
    text = given.str.strip_chars()
    text = patch(
        text, text.str.contains("[\u200b\ufeff]"), lambda t: t.str.replace_all(_PADDING, "")
    )
    text = patch(text, text.str.contains(_GARBLED), lambda garbled: garbled.clear(len(garbled)))
    text = patch(
        text, text.str.contains("#", literal=True), lambda t: t.str.splitn("#", 2).struct[0]
    )
    elsewhere = ~text.str.starts_with(f"{origin}/")
    urls = patch(text, ~elsewhere, lambda own: _encode_after(own, origin))
    urls = patch(urls, elsewhere, lambda other: _absolute(other, base, origin))
    return patch(urls, urls.str.contains(_DOT_SEGMENT), _without_dot_segments)


def _encode_after(urls: pl.Series, origin: str) -> pl.Series:
    if "[" not in origin:  # an IPv6 host is the only origin that encoding would harm
        return encode(urls)
    return origin + encode(urls.str.strip_prefix(origin))


def _absolute(texts: pl.Series, base: str, origin: str) -> pl.Series:
    head, rest = pl.col("head"), pl.col("rest")
    heads = patch(texts.clear(len(texts)), texts.str.contains(_ORIGIN), lambda _: _heads(texts))
    parts = pl.DataFrame({"text": texts, "head": heads})
    rests = parts.select(pl.col("text").str.strip_prefix(head.fill_null(""))).to_series()
    origins = {each: _origin(each, base) for each in heads.drop_nulls().unique()}
    text = pl.col("text")
    start = (
        pl.when(head.is_not_null())
        .then(
            head.replace_strict(origins, default=None, return_dtype=pl.String)
            + pl.when(rest.str.starts_with("/")).then(pl.lit("")).otherwise(pl.lit("/"))
        )
        .when(text.str.starts_with("/") & ~text.str.starts_with("//"))
        .then(pl.lit(origin))
        .when(text.str.contains(_RELATIVE) & ~text.str.contains(_PLACEHOLDER))
        .then(pl.lit(base))
    )
    return parts.with_columns(rest=encode(rests)).select(start + rest).to_series()


def _heads(texts: pl.Series) -> pl.Series:
    return texts.filter(texts.str.contains(_ORIGIN)).str.extract(_ORIGIN, 0)


def _origin(head: str, base: str) -> str | None:
    """Lower the case, spell the host in punycode and drop a default port."""
    if "\\" in head or head.endswith(" "):  # ada would end the host there, and so change the path
        return None
    try:
        return ada_url.join_url(base, head).removesuffix("/")
    except ValueError:
        return None


def _without_dot_segments(urls: pl.Series) -> pl.Series:
    def resolve(url: str) -> str:
        path, mark, query = url.partition("?")
        return ada_url.normalize_url(path) + mark + query

    return pl.Series([resolve(url) for url in urls], dtype=pl.String)


def _repair_or_keep(urls: pl.Series) -> pl.Series:
    return repair(urls, NOWHERE).fill_null(urls)


def _respell_escapes(texts: pl.Series, right: str, spellings: dict[str, str]) -> pl.Series:
    def respell(escaped: pl.Series) -> pl.Series:
        # Anchored, since a search that starts at every % is slow where there are many.
        wrong = ~escaped.str.contains(f"^(?:[^%]|{right})*$")
        return patch(escaped, wrong, lambda found: found.str.replace_many(spellings))

    def screen(escaped: pl.Series) -> pl.Series:
        if len(escaped) < _WORTH_SCREENING:
            return respell(escaped)
        return patch(escaped, _in_parts(escaped, _has_odd_escape), respell)

    return patch(texts, texts.str.contains("%", literal=True), screen)


def _has_odd_escape(texts: pl.Series) -> pl.Series:
    """Tell which texts have an escape other than %80 to %FF in capitals, which spell letters."""
    data = as_bytes(texts.str.join("") + "  ")
    is_small = data >= ord("a")
    is_odd = (data[:-2] == ord("%")) & ((data[1:-1] < ord("8")) | is_small[1:-1] | is_small[2:])
    found = pl.repeat(False, len(texts), eager=True)
    if is_odd.any():
        found.scatter(
            texts.str.len_bytes().cum_sum().search_sorted(is_odd.arg_true(), "right"), True
        )
    return found


def _encode_stray_percent(texts: pl.Series) -> pl.Series:
    doubled = texts.str.replace_all("%", "%25", literal=True)
    return doubled.str.replace_all("%25([0-9A-Fa-f]{2})", "%$1")


def _encode_controls(texts: pl.Series) -> pl.Series:
    return texts.str.replace_many({"\n": "%0A", "\0": "%00"})


@cache
def _spellings() -> pl.Series:
    """Return each pair of bytes as it is spelt, padded with zeros. Line breaks stay."""
    spellings = (quote(bytes([byte]), _PUNCTUATION + "%\n\0").encode() for byte in range(256))
    single = [each.ljust(3, b"\0") for each in spellings]
    data = b"".join(second.join(single) + second for second in single)
    return as_bytes(pl.Series([data])).reshape((-1, 6))


def _in_parts(texts: pl.Series, work: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Work on a few texts at a time, so that their bytes stay in the processor's cache."""
    step = _BYTES_AT_ONCE * len(texts) // (int(texts.str.len_bytes().sum()) + 1) + 1
    parts = [work(texts.slice(start, step)) for start in range(0, len(texts), step)]
    return pl.concat(parts, rechunk=True).alias(texts.name)


def _decode_letters(urls: pl.Series) -> pl.Series:
    escapes = urls.str.extract_all(_ENCODED_LETTER).explode().unique()
    letters = {escape: unquote(escape) for escape in escapes}
    whole = {escape: letter for escape, letter in letters.items() if "\ufffd" not in letter}
    return urls.str.replace_many(whole) if whole else urls
