"""The elements inside entries: repeated, unknown, empty, out of order or without a part."""

from collections.abc import Iterable

import polars as pl

from sitemapkit.check.checked_batch import CheckedBatch
from sitemapkit.core import protocol, table, xmltext
from sitemapkit.core.examples import PAGE, SHOP, page, urlset
from sitemapkit.core.faults import breaches
from sitemapkit.core.findings import Group, Rule
from sitemapkit.read import faults
from sitemapkit.read.faults import ELEMENT_REPEATED
from sitemapkit.read.xml.document import declared_in
from sitemapkit.read.xml.elements import Elements, attributes
from sitemapkit.read.xml.simple import SimpleElements

_DATE = "<lastmod>2026-03-09</lastmod>"
_IMAGE = f"<image:image><image:loc>{SHOP}tea.jpg</image:loc></image:image>"
_LINK = f'<xhtml:link rel="alternate" hreflang="en" href="{SHOP}tea"/>'

ELEMENT_UNKNOWN = Rule(
    "element_unknown",
    "error",
    "An element is unknown, or is in the wrong place",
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
    "There is text between entries or between their elements",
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


def check_structure(checked: CheckedBatch) -> None:
    """Check the elements of a urlset's or an index's entries."""
    elements, document = checked.batch.elements, checked.file.document
    if elements is None or document.kind not in ("urlset", "sitemapindex"):
        return
    known = table.FIELDS if document.kind == "urlset" else table.FIELDS[:2]
    tags = pl.Enum([document.prefix + name for name in known])
    is_simple = isinstance(elements, SimpleElements)  # then it has no attributes and no strays
    _check_namespaces(checked, elements.entries, level=0)
    _check_texts(checked, elements)
    if not is_simple:
        _check_strays(checked, elements)
        _check_attributes(checked, elements, list(tags.categories))
    if _is_plain(checked, elements, list(tags.categories)):
        if not is_simple:
            _check_namespaces(checked, elements.table, level=1)
        checked.is_plain = not checked.rows["loc"].has_nulls()
        return
    own = elements.table.select("token", "name", "tag", "entry", "level").filter(level=1)
    if not elements.strays.is_empty():
        own = own.filter(elements.inside_entries(own))
    own = own.with_columns(rank=pl.col("name").cast(tags, strict=False).to_physical())
    core = own.drop_nulls("rank")
    _check_namespaces(checked, core, level=1)
    _check_core(checked, core)
    if own["rank"].has_nulls():
        _check_unknown(checked, own.filter(pl.col("rank").is_null()))
        _check_extensions(checked, elements)


def check_encoding(checked: CheckedBatch) -> None:
    """Name the cause where the reader dropped something for bytes that are not UTF-8."""
    is_text = checked.file.document.kind == "text"
    rule, sign = (faults.LOC_MISSING, "\ufffd") if is_text else (faults.MALFORMED_XML, _NOT_UTF8)
    for each in [each for each in checked.batch.breaches if each.rule is rule]:
        first = checked.batch.first_in_each_file(
            each.places.filter(pl.col("value").str.contains(sign))
        )
        value = pl.lit("bytes that are not UTF-8")
        checked.batch.breaches += breaches(
            faults.WRONG_ENCODING, checked.file.address, first, value
        )


def _namespace_of(found: pl.DataFrame, prefix: str, inherited: str | None) -> pl.Series:
    """Return what each element's own tag binds the prefix to, or else what it inherits."""
    name = pl.escape_regex(f"xmlns:{prefix}" if prefix else "xmlns")
    own = found["tag"].str.extract(rf"""\s{name}\s*=\s*["']([^"']*)""")
    return own if inherited is None else own.fill_null(inherited)


def _check_namespaces(checked: CheckedBatch, found: pl.DataFrame, level: int) -> None:
    """The reader knows entries and their fields by their names alone, but an engine does not."""
    document = checked.file.document
    bound = {"": ""} | document.namespaces
    right = [protocol.NAMESPACE, bound.get(document.root_tag.rpartition(":")[0], "")]
    if level or bound.get(document.prefix[:-1]) in right:
        if isinstance(checked.batch.elements, SimpleElements):
            return
        found = found.filter(found["tag"] != found["name"])
    if found.is_empty():
        return
    prefixes = pl.col("tag").str.extract(r"^([^\s:]+):").fill_null("")
    found = found.filter(level=level).with_columns(prefix=prefixes)
    for (prefix,), part in found.partition_by("prefix", as_dict=True).items():
        # A field that declares nothing shares its entry's fault, which is reported once.
        namespace = _namespace_of(part, prefix, None if level else bound.get(prefix))
        checked.flag_elements(ELEMENT_NAMESPACE, part.filter(~namespace.is_in(right)))


def _check_texts(checked: CheckedBatch, elements: Elements) -> None:
    found = elements.loose_texts()
    if not found.is_empty():
        rows = found.select(elements.lines(found["token"]) + pl.col("below"), "text")
        value = pl.col("text").str.head(_QUOTED_CHARACTERS)
        checked.batch.breaches += breaches(TEXT_STRAY, checked.file.address, rows, value)


def _check_attributes(checked: CheckedBatch, elements: Elements, fields: list[str]) -> None:
    level, tag = pl.col("level"), pl.col("tag")
    own = (level == 0) | ((level == 1) & pl.col("name").is_in(fields))
    found = elements.table.filter(own).filter(tag.str.contains("=", literal=True))
    if not found.is_empty():
        found = found.filter(elements.inside_entries(found) & ~tag.str.contains(_DECLARES_ONLY))
        checked.flag_elements(ATTRIBUTE_UNKNOWN, found)


def _check_strays(checked: CheckedBatch, elements: Elements) -> None:
    """Find extensions that are between entries, and entries within extensions."""
    strays, entries = elements.strays, elements.entries
    if not strays.is_empty():
        is_extension = strays["name"].is_in(_of_extensions(checked, elements.names))
        rows = strays.with_columns(elements.lines(strays["token"])).filter(is_extension)
        value = "<" + pl.col("tag") + ">"
        checked.batch.breaches += breaches(ELEMENT_UNKNOWN, checked.file.address, rows, value)
        if not is_extension.all():  # a wrapper puts every entry too deep, and is reported itself
            return
    if (deep := entries["depth"] > 1).any():
        deep &= ~entries["token"].is_in(elements.nested_entries()["token"].implode())
        checked.flag_elements(ELEMENT_UNKNOWN, entries.filter(deep))


def _of_extensions(checked: CheckedBatch, names: Iterable[str]) -> list[str]:
    """Return the names that the root places in the namespace of one of the extensions."""
    known, bound = protocol.EXTENSION_NAMESPACES.values(), checked.batch.namespaces
    return [name for name in names if bound.get(name.rpartition(":")[0]) in known]


def _check_unknown(checked: CheckedBatch, others: pl.DataFrame) -> None:
    """Judge the children of entries that are not fields. Other namespaces are left alone."""
    prefix, names = checked.file.document.prefix[:-1], others["name"].unique().to_list()
    if own := [name for name in names if name.rpartition(":")[0] == prefix]:
        found = others.filter(pl.col("name").is_in(own))
        unknown = _namespace_of(found, prefix, "").is_in(["", protocol.NAMESPACE])
        checked.flag_elements(ELEMENT_UNKNOWN, found.filter(unknown))
    theirs = _of_extensions(checked, set(names).difference(own))
    if misplaced := [name for name in theirs if name.rpartition(":")[2] not in _IN_ENTRIES]:
        checked.flag_elements(ELEMENT_UNKNOWN, others.filter(pl.col("name").is_in(misplaced)))


def _is_plain(checked: CheckedBatch, elements: Elements, tags: list[str]) -> bool:
    """Prove cheaply that entries hold only the protocol's fields: filled, once each, in order."""
    if not elements.names <= {checked.file.document.entry_tag, *tags}:
        return False
    expected = elements.entries["token"] + 1
    for tag, name in zip(tags, table.FIELDS, strict=False):
        if tag in elements.names:
            filled = checked.rows[name].is_not_null()
            if not elements.tokens_of(tag).equals(expected.filter(filled)):
                return False
            expected += filled.cast(pl.UInt32) * 2  # an opening and a closing tag
    return True


def _check_core(checked: CheckedBatch, core: pl.DataFrame) -> None:
    entry, rank = core["entry"], core["rank"]
    backwards = (entry == entry.shift()) & (rank <= rank.shift())
    if backwards.any():
        repeated = ~(entry.cast(pl.Int64) * len(table.FIELDS) + rank).is_first_distinct()
        checked.flag_elements(
            ELEMENT_REPEATED, core.filter(repeated & (rank > 0))
        )  # the reader has loc
        late = core.filter(backwards & ~repeated)
        checked.flag_elements(ELEMENT_ORDER, late.filter(pl.col("entry").is_first_distinct()))
    for number, name in enumerate(table.FIELDS):
        if number and name in checked.rows.columns and checked.rows[name].has_nulls():
            found = core.filter(rank=number)
            empty = checked.rows[name].is_null().gather(found["entry"])
            checked.flag_elements(ELEMENT_EMPTY, found.filter(empty))


def _check_extensions(checked: CheckedBatch, elements: Elements) -> None:
    foreign = checked.batch.foreign
    tops = foreign.filter(pl.col("level") == 1, pl.col("kind").is_in(list(_PREFIXES)))
    ours, misspelt = [], {}
    own = pl.col("tag").str.extract(r"""\sxmlns\S*=\s*["']([^"']*)""").fill_null("")
    if not tops["tag"].str.contains("xmlns", literal=True).any():
        own = pl.lit("")
    tops = tops.with_columns(own=own)
    firsts = tops.unique(["name", "own"], keep="first", maintain_order=True)
    for token, name, kind, tag in firsts["token", "name", "kind", "tag"].iter_rows():
        prefix = name.rpartition(":")[0]
        namespace = declared_in(tag).get(prefix) or checked.batch.namespaces.get(prefix)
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
        found = checked.batch.first_in_each_file(found, "name", "own")
        checked.flag_elements(EXTENSION_NAMESPACE, found, pl.col("value"))
    tops = tops.filter(pl.col("name").is_in(ours))
    news = tops.filter(kind="news")
    checked.flag_elements(ELEMENT_REPEATED, news.filter(~pl.col("entry").is_first_distinct()))
    _check_links(checked, tops.filter(kind="link"))

    inner = foreign.filter(pl.col("level") == 2, pl.col("owner").is_in(tops["token"].implode()))
    path = (pl.col("kind") + "/" + pl.col("local")).cast(_PATHS, strict=False)
    inner = inner.with_columns(path=path)
    path = pl.col("path")
    checked.flag_elements(ELEMENT_UNKNOWN, inner.filter(path.is_null()))
    checked.flag_elements(ELEMENT_DEPRECATED, inner.filter(path.is_in(_DEPRECATED)))
    again = ~(pl.col("owner").cast(pl.Int64) * 256 + path.to_physical()).is_first_distinct()
    checked.flag_elements(ELEMENT_REPEATED, inner.filter(again & ~path.is_in(_REPEATABLE)))
    if not (typed := inner.filter(path.is_in(_TYPED))).is_empty():
        checked.flag_elements(ELEMENT_EMPTY, typed.filter(xmltext.content(typed["text"]).is_null()))
    if not news.is_empty():
        deep = foreign.filter(pl.col("level") == 3, pl.col("owner").is_in(news["token"].implode()))
        known = pl.col("local").is_in(_OF_PUBLICATION)
        checked.flag_elements(ELEMENT_UNKNOWN, deep.filter(~known))
        again = ~pl.struct("owner", "local").is_first_distinct()
        checked.flag_elements(ELEMENT_REPEATED, deep.filter(known & again))

    addresses = inner.filter(path == "image/loc")
    located = addresses.filter(xmltext.content(addresses["text"]).is_not_null())["owner"]
    lost = tops.filter(pl.col("kind") == "image", ~pl.col("token").is_in(located.implode()))
    checked.flag_elements(IMAGE_WITHOUT_LOC, lost)


def _check_links(checked: CheckedBatch, links: pl.DataFrame) -> None:
    """A link may also name a mobile or an AMP page, and then it has no hreflang."""
    tag = pl.col("tag")
    usual = tag.str.contains(' rel="alternate"', literal=True) & tag.str.contains(' hreflang="[^"]')
    links = links.filter(~usual)
    if not links.is_empty():
        rel, code, media = attributes(links["tag"], "rel", "hreflang", "media")
        is_alternate = rel.eq_missing("alternate")
        bare = (is_alternate | rel.is_null()) & code.is_null() & media.is_null()
        checked.flag_elements(
            HREFLANG_INCOMPLETE, links.filter(bare | (code.is_not_null() & ~is_alternate))
        )
