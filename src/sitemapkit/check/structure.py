"""The elements inside entries: repeated, unknown, empty, out of order or without a part."""

from collections.abc import Iterable

import polars as pl

from sitemapkit.check.sheet import Sheet
from sitemapkit.core import protocol, table, xmltext
from sitemapkit.core.examples import PAGE, SHOP, page, urlset
from sitemapkit.core.faults import breaches
from sitemapkit.core.findings import Group, Rule
from sitemapkit.read import faults
from sitemapkit.read.faults import ELEMENT_REPEATED
from sitemapkit.read.xml.bare import BareElements
from sitemapkit.read.xml.document import declared_in
from sitemapkit.read.xml.elements import Elements, attributes

_DATE = "<lastmod>2026-03-09</lastmod>"
_IMAGE = f"<image:image><image:loc>{SHOP}tea.jpg</image:loc></image:image>"
_LINK = f'<xhtml:link rel="alternate" hreflang="en" href="{SHOP}tea"/>'

ELEMENT_UNKNOWN = Rule(
    "element_unknown",
    "error",
    "An element is unknown, or stands where it does not belong",
    "Check its spelling, its case and its prefix. Your own elements need a namespace of their own.",
    group=Group.ELEMENTS,
    bad=page("tea", "<lastMod>2026-03-09</lastMod>"),
    good=page("tea", _DATE),
)
ELEMENT_EMPTY = Rule(
    "element_empty",
    "error",
    "An optional element is empty, or holds other elements",
    "Leave the element out when its value is unknown.",
    group=Group.ELEMENTS,
    bad=page("tea", "<lastmod/>"),
    good=PAGE,
)
ATTRIBUTE_UNKNOWN = Rule(
    "attribute_unknown",
    "warning",
    "An entry or its field has an attribute, which the protocol does not know",
    "A validator fails on it, and no engine reads it. Give each value an element of its own.",
    group=Group.ELEMENTS,
    bad=PAGE.replace("<loc>", '<loc lastmod="2026-03-09">'),
    good=page("tea", _DATE),
)
TEXT_STRAY = Rule(
    "text_stray",
    "warning",
    "Text stands between entries or between their elements",
    "A validator fails on it. It is often a script's warning or a template's leftover; remove it.",
    group=Group.ELEMENTS,
    bad=page("tea", "2026-03-09"),
    good=page("tea", _DATE),
)
ELEMENT_ORDER = Rule(
    "element_order",
    "advice",
    "An entry's elements are not in the schema's order",
    "Google reads them, but a validator fails. Write loc, lastmod, changefreq, priority.",
    group=Group.ELEMENTS,
    bad=page("tea", f"<priority>0.8</priority>{_DATE}"),
    good=page("tea", f"{_DATE}<priority>0.8</priority>"),
)
ELEMENT_DEPRECATED = Rule(
    "element_deprecated",
    "advice",
    "An image or a video has an element that Google no longer reads",
    "It does no harm. Leave it out to save bytes.",
    group=Group.ELEMENTS,
    bad=page("tea", _IMAGE.replace("</image:im", "<image:title>Tea</image:title></image:im")),
    good=page("tea", _IMAGE),
)
ELEMENT_NAMESPACE = Rule(
    "element_namespace",
    "error",
    "An entry or its field is outside the sitemap's namespace",
    'Create every element in the namespace of the root. An XML library writes xmlns="" when only '
    "the root was given one.",
    group=Group.ELEMENTS,
    bad=urlset(PAGE.replace("<url>", '<url xmlns="">')),
    good=urlset(PAGE),
)
EXTENSION_NAMESPACE = Rule(
    "extension_namespace",
    "error",
    "The namespace of an extension is misspelt",
    "It is compared exactly. Use "
    + ", ".join(f'xmlns:{name}="{url}"' for name, url in protocol.EXTENSION_NAMESPACES.items())
    + ".",
    group=Group.ELEMENTS,
    bad=urlset(page("tea", _LINK), ' xmlns:xhtml="https://www.w3.org/1999/xhtml"'),
    good=urlset(page("tea", _LINK), ' xmlns:xhtml="http://www.w3.org/1999/xhtml"'),
)
IMAGE_WITHOUT_LOC = Rule(
    "image_without_loc",
    "error",
    "An image has no address",
    "Give each <image:image> an <image:loc>, or leave it out.",
    group=Group.ELEMENTS,
    bad=page("tea", "<image:image/>"),
    good=page("tea", _IMAGE),
)
HREFLANG_INCOMPLETE = Rule(
    "hreflang_incomplete",
    "error",
    'An alternate lacks its hreflang or rel="alternate"',
    "Give each link all three attributes: rel, hreflang and href.",
    group=Group.ELEMENTS,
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
_TYPED = _paths(
    video="duration expiration_date rating view_count publication_date family_friendly "
    "requires_subscription live"
)
_IN_ENTRIES = {*_PREFIXES, "meta"}  # XHTML's meta is valid there, and harmless
# libxml2's words vary with its version.
_NOT_UTF8 = "^(?:Invalid bytes in character encoding|Input is not proper UTF-8)"
_DECLARES_ONLY = r"""^\S+(?:\s+(?:xmlns|xsi)(?::[^\s=]+)?\s*=\s*(?:"[^"]*"|'[^']*'))*\s*/?$"""
_QUOTED_CHARACTERS = 100
_OF_PUBLICATION = ["name", "language"]


def check_structure(sheet: Sheet) -> None:
    """Check the elements of a urlset's or an index's entries."""
    elements, document = sheet.batch.elements, sheet.file.document
    if elements is None or document.kind not in ("urlset", "sitemapindex"):
        return
    known = table.FIELDS if document.kind == "urlset" else table.FIELDS[:2]
    tags = pl.Enum([document.prefix + name for name in known])
    is_bare = isinstance(elements, BareElements)  # then it has no attributes and no strays
    _check_namespaces(sheet, elements.entries, level=0)
    _check_texts(sheet, elements)
    if not is_bare:
        _check_strays(sheet, elements)
        _check_attributes(sheet, elements, list(tags.categories))
    if _is_plain(sheet, elements, list(tags.categories)):
        if not is_bare:
            _check_namespaces(sheet, elements.table, level=1)
        sheet.is_plain = not sheet.rows["loc"].has_nulls()
        return
    own = elements.table.select("token", "name", "tag", "entry", "level").filter(level=1)
    if not elements.strays.is_empty():
        own = own.filter(elements.inside_entries(own))
    own = own.with_columns(rank=pl.col("name").cast(tags, strict=False).to_physical())
    core = own.drop_nulls("rank")
    _check_namespaces(sheet, core, level=1)
    _check_core(sheet, core)
    if own["rank"].has_nulls():
        _check_unknown(sheet, own.filter(pl.col("rank").is_null()))
        _check_extensions(sheet, elements)


def check_encoding(sheet: Sheet) -> None:
    """Name the cause where the reader dropped something for bytes that are not UTF-8."""
    is_text = sheet.file.document.kind == "text"
    rule, sign = (faults.LOC_MISSING, "\ufffd") if is_text else (faults.MALFORMED_XML, _NOT_UTF8)
    for each in [each for each in sheet.batch.breaches if each.rule is rule]:
        first = sheet.batch.first_in_each_file(
            each.places.filter(pl.col("value").str.contains(sign))
        )
        value = pl.lit("bytes that are not UTF-8")
        sheet.batch.breaches += breaches(faults.WRONG_ENCODING, sheet.file.address, first, value)


def _namespace_of(found: pl.DataFrame, prefix: str, inherited: str | None) -> pl.Series:
    """Return what each element's own tag binds the prefix to, or else what it inherits."""
    name = pl.escape_regex(f"xmlns:{prefix}" if prefix else "xmlns")
    own = found["tag"].str.extract(rf"""\s{name}\s*=\s*["']([^"']*)""")
    return own if inherited is None else own.fill_null(inherited)


def _check_namespaces(sheet: Sheet, found: pl.DataFrame, level: int) -> None:
    """The reader knows entries and their fields by their names alone, but an engine does not."""
    document = sheet.file.document
    bound = {"": ""} | document.namespaces
    right = [protocol.NAMESPACE, bound.get(document.root_tag.rpartition(":")[0], "")]
    if level or bound.get(document.prefix[:-1]) in right:
        if isinstance(sheet.batch.elements, BareElements):
            return
        found = found.filter(found["tag"] != found["name"])
    if found.is_empty():
        return
    prefixes = pl.col("tag").str.extract(r"^([^\s:]+):").fill_null("")
    found = found.filter(level=level).with_columns(prefix=prefixes)
    for (prefix,), part in found.partition_by("prefix", as_dict=True).items():
        # A field that declares nothing shares its entry's fault, which is reported once.
        namespace = _namespace_of(part, prefix, None if level else bound.get(prefix))
        sheet.flag_elements(ELEMENT_NAMESPACE, part.filter(~namespace.is_in(right)))


def _check_texts(sheet: Sheet, elements: Elements) -> None:
    found = elements.loose_texts()
    if not found.is_empty():
        rows = found.select(elements.lines(found["token"]) + pl.col("below"), "text")
        value = pl.col("text").str.head(_QUOTED_CHARACTERS)
        sheet.batch.breaches += breaches(TEXT_STRAY, sheet.file.address, rows, value)


def _check_attributes(sheet: Sheet, elements: Elements, fields: list[str]) -> None:
    level, tag = pl.col("level"), pl.col("tag")
    own = (level == 0) | ((level == 1) & pl.col("name").is_in(fields))
    found = elements.table.filter(own).filter(tag.str.contains("=", literal=True))
    if not found.is_empty():
        found = found.filter(elements.inside_entries(found) & ~tag.str.contains(_DECLARES_ONLY))
        sheet.flag_elements(ATTRIBUTE_UNKNOWN, found)


def _check_strays(sheet: Sheet, elements: Elements) -> None:
    """Find extensions that stand between entries, and entries within extensions."""
    strays, entries = elements.strays, elements.entries
    if not strays.is_empty():
        is_extension = strays["name"].is_in(_of_extensions(sheet, elements.names))
        rows = strays.with_columns(elements.lines(strays["token"])).filter(is_extension)
        value = "<" + pl.col("tag") + ">"
        sheet.batch.breaches += breaches(ELEMENT_UNKNOWN, sheet.file.address, rows, value)
        if not is_extension.all():  # a wrapper puts every entry too deep, and is reported itself
            return
    if (deep := entries["depth"] > 1).any():
        deep &= ~entries["token"].is_in(elements.nested_entries()["token"].implode())
        sheet.flag_elements(ELEMENT_UNKNOWN, entries.filter(deep))


def _of_extensions(sheet: Sheet, names: Iterable[str]) -> list[str]:
    """Return the names that the root places in the namespace of one of the extensions."""
    known, bound = protocol.EXTENSION_NAMESPACES.values(), sheet.batch.namespaces
    return [name for name in names if bound.get(name.rpartition(":")[0]) in known]


def _check_unknown(sheet: Sheet, others: pl.DataFrame) -> None:
    """Judge the children of entries that are not fields. Other namespaces are left alone."""
    prefix, names = sheet.file.document.prefix[:-1], others["name"].unique().to_list()
    if own := [name for name in names if name.rpartition(":")[0] == prefix]:
        found = others.filter(pl.col("name").is_in(own))
        unknown = _namespace_of(found, prefix, "").is_in(["", protocol.NAMESPACE])
        sheet.flag_elements(ELEMENT_UNKNOWN, found.filter(unknown))
    theirs = _of_extensions(sheet, set(names).difference(own))
    if misplaced := [name for name in theirs if name.rpartition(":")[2] not in _IN_ENTRIES]:
        sheet.flag_elements(ELEMENT_UNKNOWN, others.filter(pl.col("name").is_in(misplaced)))


def _is_plain(sheet: Sheet, elements: Elements, tags: list[str]) -> bool:
    """Prove cheaply that entries hold only the protocol's fields: filled, once each, in order."""
    if not elements.names <= {sheet.file.document.entry_tag, *tags}:
        return False
    expected = elements.entries["token"] + 1
    for tag, name in zip(tags, table.FIELDS, strict=False):
        if tag in elements.names:
            filled = sheet.rows[name].is_not_null()
            if not elements.tokens_of(tag).equals(expected.filter(filled)):
                return False
            expected += filled.cast(pl.UInt32) * 2  # an opening and a closing tag
    return True


def _check_core(sheet: Sheet, core: pl.DataFrame) -> None:
    entry, rank = core["entry"], core["rank"]
    backwards = (entry == entry.shift()) & (rank <= rank.shift())
    if backwards.any():
        repeated = ~(entry.cast(pl.Int64) * len(table.FIELDS) + rank).is_first_distinct()
        sheet.flag_elements(
            ELEMENT_REPEATED, core.filter(repeated & (rank > 0))
        )  # the reader has loc
        late = core.filter(backwards & ~repeated)
        sheet.flag_elements(ELEMENT_ORDER, late.filter(pl.col("entry").is_first_distinct()))
    for number, name in enumerate(table.FIELDS):
        if number and name in sheet.rows.columns and sheet.rows[name].has_nulls():
            found = core.filter(rank=number)
            empty = sheet.rows[name].is_null().gather(found["entry"])
            sheet.flag_elements(ELEMENT_EMPTY, found.filter(empty))


def _check_extensions(sheet: Sheet, elements: Elements) -> None:
    foreign = sheet.batch.foreign
    tops = foreign.filter(pl.col("level") == 1, pl.col("kind").is_in(list(_PREFIXES)))
    ours, misspelt = [], {}
    own = pl.col("tag").str.extract(r"""\sxmlns\S*=\s*["']([^"']*)""").fill_null("")
    if not tops["tag"].str.contains("xmlns", literal=True).any():
        own = pl.lit("")
    tops = tops.with_columns(own=own)
    firsts = tops.unique(["name", "own"], keep="first", maintain_order=True)
    for token, name, kind, tag in firsts["token", "name", "kind", "tag"].iter_rows():
        prefix = name.rpartition(":")[0]
        namespace = declared_in(tag).get(prefix) or sheet.batch.namespaces.get(prefix)
        right = namespace in (None, protocol.EXTENSION_NAMESPACES[_PREFIXES[kind]])
        if right or prefix == _PREFIXES[kind] or _SPELLINGS[kind] in str(namespace):
            ours.append(name)
            if not right:
                misspelt[token] = namespace
    if misspelt:
        named = firsts.filter(pl.col("token").is_in(list(misspelt))).select(
            "name", "own", value=pl.Series([*misspelt.values()])
        )
        found = tops.join(named, on=["name", "own"], maintain_order="left")
        found = found.with_columns(elements.lines(found["token"]))
        found = sheet.batch.first_in_each_file(found, "name", "own")
        sheet.flag_elements(EXTENSION_NAMESPACE, found, pl.col("value"))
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
    if not (typed := inner.filter(path.is_in(_TYPED))).is_empty():
        sheet.flag_elements(ELEMENT_EMPTY, typed.filter(xmltext.content(typed["text"]).is_null()))
    if not news.is_empty():
        deep = foreign.filter(pl.col("level") == 3, pl.col("owner").is_in(news["token"].implode()))
        known = pl.col("local").is_in(_OF_PUBLICATION)
        sheet.flag_elements(ELEMENT_UNKNOWN, deep.filter(~known))
        again = ~pl.struct("owner", "local").is_first_distinct()
        sheet.flag_elements(ELEMENT_REPEATED, deep.filter(known & again))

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
        rel, code, media = attributes(links["tag"], "rel", "hreflang", "media")
        is_alternate = rel.eq_missing("alternate")
        bare = (is_alternate | rel.is_null()) & code.is_null() & media.is_null()
        sheet.flag_elements(
            HREFLANG_INCOMPLETE, links.filter(bare | (code.is_not_null() & ~is_alternate))
        )
