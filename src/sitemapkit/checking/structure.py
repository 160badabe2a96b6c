"""The elements inside entries: repeated, unknown, empty, out of order or without a part."""

import polars as pl

from sitemapkit.checking.sheet import Sheet
from sitemapkit.core import protocol, table, xmltext
from sitemapkit.core.examples import PAGE, SHOP, page, urlset
from sitemapkit.core.findings import Rule
from sitemapkit.reader.elements import Elements, attribute

_DATE = "<lastmod>2026-03-09</lastmod>"
_IMAGE = f"<image:image><image:loc>{SHOP}tea.jpg</image:loc></image:image>"
_LINK = f'<xhtml:link rel="alternate" hreflang="en" href="{SHOP}tea"/>'

ELEMENT_REPEATED = Rule(
    "element_repeated",
    "error",
    "An element that may stand once is repeated",
    "Keep one. Each page needs a <url> of its own.",
    bad=page("tea", f"<loc>{SHOP}coffee</loc>"),
    good=f"{PAGE}\n{page('coffee')}",
)
ELEMENT_UNKNOWN = Rule(
    "element_unknown",
    "error",
    "An element is unknown, or stands where it does not belong",
    "Check its spelling, its case and its prefix. Your own elements need a namespace of their own.",
    bad=page("tea", "<lastMod>2026-03-09</lastMod>"),
    good=page("tea", _DATE),
)
ELEMENT_EMPTY = Rule(
    "element_empty",
    "error",
    "A lastmod, changefreq or priority is empty, or holds other elements",
    "Leave the element out when its value is unknown.",
    bad=page("tea", "<lastmod/>"),
    good=PAGE,
)
ELEMENT_ORDER = Rule(
    "element_order",
    "advice",
    "An entry's elements are not in the schema's order",
    "Google reads them, but a validator fails. Write loc, lastmod, changefreq, priority.",
    bad=page("tea", f"<priority>0.8</priority>{_DATE}"),
    good=page("tea", f"{_DATE}<priority>0.8</priority>"),
)
ELEMENT_DEPRECATED = Rule(
    "element_deprecated",
    "advice",
    "An image or a video has an element that Google no longer reads",
    "It does no harm. Leave it out to save bytes.",
    bad=page("tea", _IMAGE.replace("</image:im", "<image:title>Tea</image:title></image:im")),
    good=page("tea", _IMAGE),
)
EXTENSION_NAMESPACE = Rule(
    "extension_namespace",
    "error",
    "The namespace of an extension is misspelt",
    "It is compared exactly. Use "
    + ", ".join(f'xmlns:{name}="{url}"' for name, url in protocol.EXTENSION_NAMESPACES.items())
    + ".",
    bad=urlset(page("tea", _LINK), ' xmlns:xhtml="https://www.w3.org/1999/xhtml"'),
    good=urlset(page("tea", _LINK), ' xmlns:xhtml="http://www.w3.org/1999/xhtml"'),
)
IMAGE_WITHOUT_LOC = Rule(
    "image_without_loc",
    "error",
    "An image has no address",
    "Give each <image:image> an <image:loc>, or leave it out.",
    bad=page("tea", "<image:image/>"),
    good=page("tea", _IMAGE),
)
HREFLANG_INCOMPLETE = Rule(
    "hreflang_incomplete",
    "error",
    'An alternate lacks its hreflang or rel="alternate"',
    "Give each link all three attributes: rel, hreflang and href.",
    bad=page("tea", _LINK.replace(' rel="alternate"', "")),
    good=page("tea", _LINK),
)

_PREFIXES = {"image": "image", "news": "news", "video": "video", "link": "xhtml"}
_SPELLINGS = {"image": "-image", "news": "-news", "video": "-video", "link": "/xhtml"}


def _paths(**children: str) -> list[str]:
    return [f"{kind}/{name}" for kind, names in children.items() for name in names.split()]


_DEPRECATED = _paths(
    image="caption geo_location title license", video="category gallery_loc price tvshow"
)
_REPEATABLE = _paths(video="tag price content_segment_loc id")
_KNOWN = [
    *_DEPRECATED,
    *_REPEATABLE,
    *_paths(
        image="loc",
        news="publication publication_date title access genres keywords stock_tickers",
        video=" ".join(field.name for field in table.VIDEO.fields),
    ),
]
_PATHS = pl.Enum(sorted(set(_KNOWN)))


def check_structure(sheet: Sheet) -> None:
    """Check the elements of a urlset's or an index's entries."""
    elements, document = sheet.batch.elements, sheet.file.document
    if elements is None or document.kind not in ("urlset", "sitemapindex"):
        return
    known = table.FIELDS if document.kind == "urlset" else table.FIELDS[:2]
    tags = pl.Enum([document.prefix + name for name in known])
    if _is_plain(sheet, elements, list(tags.categories)):
        sheet.is_plain = not sheet.rows["loc"].has_nulls()
        return
    own = elements.table.select("token", "name", "tag", "entry", "level").filter(level=1)
    if not elements.strays.is_empty():
        own = own.filter(elements.inside_entries(own))
    own = own.with_columns(rank=pl.col("name").cast(tags, strict=False).to_physical())
    _check_core(sheet, own.drop_nulls("rank"))
    if own["rank"].has_nulls():
        prefix = pl.col("name").str.extract("^[^:]*:", 0).fill_null("")
        others = own.filter(pl.col("rank").is_null())
        names = others.select(pl.col("name").unique()).filter(prefix == document.prefix)["name"]
        unknown = pl.col("name").is_in(names.implode()) & ~pl.col("tag").str.contains("xmlns")
        sheet.flag_elements(ELEMENT_UNKNOWN, others.filter(unknown))
        _check_extensions(sheet, sheet.batch.foreign)


def _is_plain(sheet: Sheet, elements: Elements, tags: list[str]) -> bool:
    """Prove cheaply that entries hold only the protocol's fields: filled, once each, in order."""
    if not elements.names <= {sheet.file.document.entry_tag, *tags}:
        return False
    expected = elements.entries["token"] + 1
    for tag, name in zip(tags, table.FIELDS, strict=False):
        if tag in elements.names:
            filled = sheet.rows[name].is_not_null()
            if not elements.children(tag)["token"].equals(expected.filter(filled)):
                return False
            expected += filled.cast(pl.UInt32) * 2  # an opening and a closing tag
    return True


def _check_core(sheet: Sheet, core: pl.DataFrame) -> None:
    entry, rank = core["entry"], core["rank"]
    backwards = (entry == entry.shift()) & (rank <= rank.shift())
    if backwards.any():
        repeated = ~(entry.cast(pl.Int64) * len(table.FIELDS) + rank).is_first_distinct()
        sheet.flag_elements(ELEMENT_REPEATED, core.filter(repeated))
        late = core.filter(backwards & ~repeated)
        sheet.flag_elements(ELEMENT_ORDER, late.filter(pl.col("entry").is_first_distinct()))
    for number, name in enumerate(table.FIELDS):
        if number and name in sheet.rows.columns and sheet.rows[name].has_nulls():
            found = core.filter(rank=number)
            empty = sheet.rows[name].is_null().gather(found["entry"])
            sheet.flag_elements(ELEMENT_EMPTY, found.filter(empty))


def _check_extensions(sheet: Sheet, foreign: pl.DataFrame) -> None:
    tops = foreign.filter(pl.col("level") == 1, pl.col("kind").is_in(list(_PREFIXES)))
    ours = []
    for name, kind, tag in tops.unique("name", keep="first")["name", "kind", "tag"].iter_rows():
        prefix = name.rpartition(":")[0]
        declared = attribute(pl.Series([tag]), f"xmlns:{prefix}" if prefix else "xmlns").item()
        namespace = declared or sheet.batch.namespaces.get(prefix)
        right = namespace in (None, protocol.EXTENSION_NAMESPACES[_PREFIXES[kind]])
        if right or prefix == _PREFIXES[kind] or _SPELLINGS[kind] in str(namespace):
            ours.append(name)
            if not right:
                first = tops.filter(name=name).head(1)
                sheet.flag_elements(EXTENSION_NAMESPACE, first, pl.lit(namespace))
    tops = tops.filter(pl.col("name").is_in(ours))
    news = tops.filter(kind="news")
    sheet.flag_elements(ELEMENT_REPEATED, news.filter(~pl.col("entry").is_first_distinct()))
    _check_links(sheet, tops.filter(kind="link"))

    inner = foreign.filter(pl.col("level") == 2, pl.col("owner").is_in(tops["token"].implode()))
    path = (pl.col("kind") + "/" + pl.col("local")).cast(_PATHS, strict=False)
    inner = inner.with_columns(path=path)
    path = pl.col("path")
    sheet.flag_elements(ELEMENT_UNKNOWN, inner.filter(path.is_null()))
    sheet.flag_elements(ELEMENT_DEPRECATED, inner.filter(path.is_in(_DEPRECATED)))
    again = ~(pl.col("owner").cast(pl.Int64) * 256 + path.to_physical()).is_first_distinct()
    sheet.flag_elements(ELEMENT_REPEATED, inner.filter(again & ~path.is_in(_REPEATABLE)))

    addresses = inner.filter(path == "image/loc")
    located = addresses.filter(xmltext.content(addresses["text"]).is_not_null())["owner"]
    lost = tops.filter(pl.col("kind") == "image", ~pl.col("token").is_in(located.implode()))
    sheet.flag_elements(IMAGE_WITHOUT_LOC, lost)


def _check_links(sheet: Sheet, links: pl.DataFrame) -> None:
    """A link may also name a mobile or an AMP page, and then it has no hreflang."""
    tag = pl.col("tag")
    usual = tag.str.contains(' rel="alternate"', literal=True) & tag.str.contains(' hreflang="[^"]')
    links = links.filter(~usual)
    if not links.is_empty():
        rel, code, media = (attribute(links["tag"], name) for name in ("rel", "hreflang", "media"))
        is_alternate = rel.eq_missing("alternate")
        bare = (is_alternate | rel.is_null()) & code.is_null() & media.is_null()
        sheet.flag_elements(
            HREFLANG_INCOMPLETE, links.filter(bare | (code.is_not_null() & ~is_alternate))
        )
