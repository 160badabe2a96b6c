"""Product feeds in XML: Yandex's YML, and Google Merchant's RSS and Atom.

They are cut up with regular expressions and not parsed. That is faster, it never reads a DOCTYPE,
and it survives the bare ampersands and HTML that real feeds have in their descriptions.
"""

import codecs
import contextlib
import html
import re
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from sitemapkit.core.errors import SourceError
from sitemapkit.core.faults import breaches
from sitemapkit.core.findings import Rule
from sitemapkit.core.table import patch
from sitemapkit.tables import lines
from sitemapkit.tables.chunk import Chunk, Reading
from sitemapkit.tables.columns import SourceColumns
from sitemapkit.tables.lines import MAX_ROW_BYTES, Readable

NO_URL = Rule(
    "feed_item_without_url",
    "warning",
    "A product in the feed has no URL, so it is not listed",
    "If it has a page, make the feed's generator write its address.",
)

_HEAD_BYTES = 1 << 16
_COMMENT = "<!--.*?-->"
_CDATA = r"<!\[CDATA\[.*?\]\]>"
_GOOGLE = r"""xmlns:([\w.-]+)\s*=\s*["']https?://base\.google\.com/ns/1\.0"""
_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'"}


@dataclass(frozen=True)
class Feed:
    """A feed's element names. `urls` has the best one first."""

    kind: str
    root: str
    item: str
    urls: tuple[str, ...]
    images: tuple[str, ...]
    dates: tuple[str, ...] = ()


def feed_in(head: bytes) -> Feed | None:
    """Tell from the start of a file which kind of feed it is, if any."""
    if not head[:1000].removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"<"):
        return None
    text = head[:_HEAD_BYTES].decode("latin-1")
    text = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", text)
    root = found[1] if (found := re.search(r"<([A-Za-z][\w:.-]*)", text)) else ""
    if root == "yml_catalog":
        return Feed("a Yandex YML feed", root, "offer", ("url",), ("picture",))
    declared = re.search(_GOOGLE, text)
    if root not in ("rss", "feed", "rdf:RDF") or not (declared or "<g:id>" in text):
        return None
    g = declared[1] if declared else "g"
    return Feed(
        "a Google Merchant feed",
        root,
        "entry" if root == "feed" else "item",
        (f"{g}:canonical_link", f"{g}:link", "link"),
        (f"{g}:image_link", f"{g}:additional_image_link", "image_link"),
        ("updated", "pubDate"),
    )


def declared_encoding(head: bytes) -> str | None:
    """Return the encoding in an XML declaration, unless that is Unicode or unknown."""
    found = re.match(rb"""\s*<\?xml[^>]*encoding\s*=\s*["'](?!(?i:utf))([\w-]+)""", head)
    with contextlib.suppress(LookupError):
        if found and not "".encode(found[1].decode()):  # a text encoding with no mark
            return found[1].decode()
    return None


def read_feed(
    feed: Feed, head: bytes, stream: Readable, source: str, reading: Reading
) -> Iterator[Chunk]:
    """Read each product's page and images. A feed that breaks off raises."""
    used = {"loc": feed.urls[-1], "images": feed.images[0]}
    reading.columns.sources[source] = SourceColumns(source, used, kind=feed.kind)
    reading.columns.feeds.add(source)
    # A piece runs to the end of an item. The last one is whatever is left.
    piece = rf"(?s)(?:[^<]|<[^!]|{_COMMENT}|{_CDATA}|<![^\[-])*?</{feed.item}\s*>|.+"
    line, rest = 1, ""
    for text in lines.texts(head, stream, source):
        pieces = pl.Series("piece", [f"{rest}{text} "]).str.extract_all(piece).explode()
        rest, pieces = pieces[-1][:-1], pieces.head(-1)
        if len(pieces):
            breaks = pieces.str.count_matches("\n", literal=True)
            last_lines = breaks.cum_sum() + line
            rows, line = _items(feed, pieces, last_lines, source), last_lines[-1]
            reading.faults.add(*breaches(NO_URL, source, rows.filter(loc=""), "loc"))
            yield Chunk(source, rows.filter(pl.col("loc") != "").clone)
        if len(rest) > 4 * MAX_ROW_BYTES:  # the categories come before the first offer
            raise SourceError(f"{source}:{line}: no <{feed.item}> ends within {len(rest):,} bytes.")
    rest = pl.Series([rest]).str.replace_all(f"(?s){_COMMENT}|{_CDATA}", "").item()
    if not re.search(rf"</{feed.root}\s*>", rest) or re.search(rf"<{feed.item}[\s>]|<!\[", rest):
        raise SourceError(
            f"{source}:{line}: the feed is broken or cut short after this line.",
            remedy="Export it again.",
        )


def _items(feed: Feed, pieces: pl.Series, last_lines: pl.Series, source: str) -> pl.DataFrame:
    names = "|".join(map(pl.escape_regex, (*feed.urls, *feed.images, *feed.dates)))
    start = rf"<{feed.item}(?:\s[^<>]*[^/<>]|\s)?>"
    element = rf"<(?:{names})(?:\s[^<>]*)?>(?:[^<]|{_CDATA}|{_COMMENT})*"
    token = pl.col("token")
    rows = pl.DataFrame({"line": last_lines}).with_row_index("item")
    tokens = (
        rows.with_columns(
            token=pieces.str.extract_all(f"(?s){_COMMENT}|{_CDATA}|{start}|{element}")
        )
        .explode("token")
        .filter(~token.str.starts_with("<!"))
        .with_columns(name=token.str.extract(r"^<[\w:.-]+", 0).str.slice(1))
    )
    is_start = pl.col("name") == feed.item
    starts = tokens.filter(is_start)["item"]
    if not starts.equals(rows["item"]):
        wrong = last_lines.filter(~rows["item"].is_in(starts.filter(starts.is_unique()).implode()))
        raise SourceError(
            f"{source}:{wrong[0]}: the <{feed.item}> tags up to this line do not pair up, so "
            "products would be lost.",
            remedy="Export the feed again.",
        )
    # What comes before an item's start belongs to the shop.
    inside = tokens.filter(is_start.cum_sum() > pl.col("item"), ~is_start)
    inside = inside.with_columns(value=_values(inside["token"])).filter(pl.col("value") != "")
    _refuse_entities(inside, source)
    name, value = pl.col("name"), pl.col("value")
    urls = inside.filter(name.is_in(feed.urls))
    urls = urls.sort(name.cast(pl.Enum(feed.urls)), maintain_order=True)
    columns = (
        urls.group_by("item").agg(loc=value.first()),
        inside.filter(name.is_in(feed.images)).group_by("item").agg(images=value.str.join("\n")),
        inside.filter(name.is_in(feed.dates)).group_by("item").agg(lastmod=value.first()),
    )
    for column in columns:
        rows = rows.join(column, on="item", how="left", maintain_order="left")
    return rows.drop("item").with_columns(pl.col("loc").fill_null(""))


def _refuse_entities(elements: pl.DataFrame, source: str) -> None:
    """Raise for an entity that XML does not define."""
    elements = elements.filter(pl.col("token").str.contains("&", literal=True))
    text = pl.col("token").str.replace_all(f"(?s){_CDATA}|{'|'.join(_ENTITIES)}", "")
    found = elements.select("line", text.str.extract(r"&[\w.-]+;", 0)).drop_nulls()
    for line, entity in found.iter_rows():
        raise SourceError(
            f"{source}:{line}: a URL has the entity {entity}, and those of a DOCTYPE are never "
            "expanded.",
            remedy="Make the feed's generator write the URL in full.",
        )


def _values(elements: pl.Series) -> pl.Series:
    """Return each element's text, or the `href` of an Atom link to the page itself."""
    texts = elements.str.splitn(">", 2).struct.field("field_1")
    is_link = elements.str.contains(r"^<link\s[^>]*href")
    texts = patch(texts, is_link, lambda _: _hrefs(elements.filter(is_link)))
    has_markup = texts.str.contains("<!|&#")
    plain = texts.str.replace_many(_ENTITIES)
    values = patch(plain, has_markup, lambda _: _unescaped(texts.filter(has_markup)))
    return values.str.strip_chars()


def _hrefs(links: pl.Series) -> pl.Series:
    is_other = links.str.contains(r"\srel\s*=") & ~links.str.contains(r"""["']alternate["']""")
    hrefs = links.str.extract(r"""href\s*=\s*("[^"]*"|'[^']*')""").str.slice(1).str.head(-1)
    return hrefs.set(is_other, "")


def _unescaped(texts: pl.Series) -> pl.Series:
    """Read text that has CDATA, comments or numbered characters."""
    parts = texts.str.extract_all(f"(?s){_CDATA}|{_COMMENT}|&#[0-9a-fA-Fx]{{1,8}};|[^<&]+|&\\w+;|.")
    numbered = parts.explode().filter(parts.explode().str.starts_with("&#")).unique()
    known = _ENTITIES | {reference: html.unescape(reference) for reference in numbered}
    part = pl.element()
    text = (
        pl.when(part.str.starts_with("<![CDATA["))
        .then(part.str.strip_prefix("<![CDATA[").str.strip_suffix("]]>"))
        .when(~part.str.starts_with("<!--"))
        .then(part.replace(known))
    )
    return parts.list.eval(text).list.join("")
