"""How the entries of a run are spelt. Those of other tools are respelt before they are edited."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import polars as pl
from lxml import etree

from sitemapkit.build.xml import digests, documents, entries, extensions
from sitemapkit.core import protocol, table
from sitemapkit.core.errors import SourceError
from sitemapkit.core.mark import Mark
from sitemapkit.core.xmltext import declarations

_NEWS = protocol.EXTENSION_NAMESPACES["news"]
_TAG = r"""</?(?:lastmod|changefreq|priority|(?:image|news):\w+|video:\w+(?: \w+="[^"<>]*")?)>"""
_LINK = f'{extensions.LINK_START}[^"<>\\s]*" href="[^"<>\\s]*"/>'
_START = rf"<url><loc>https?://[!-;=-~]+</loc>(?:(?:{digests.LASTMOD})?{digests.PATTERN})?"
_OURS = rf"^{_START}(?:{_TAG}|[^<\r\n])*(?:{_LINK})*</url>$".replace(r"\w", "[a-z_]")


def is_ours(xml: pl.Series) -> pl.Series:
    """Tell which entries are spelt as `entries.render` would spell them."""
    return xml.str.contains(_OURS)


@dataclass(frozen=True)
class Markup:
    """The root element declares `namespaces`. `all_ours` is true if we wrote every entry."""

    namespaces: Mapping[str, str] = field(default_factory=dict)
    all_ours: bool = True
    has_digests: bool = False

    def with_extensions(self, columns: Iterable[str]) -> Self:
        """Also declare the namespaces of these extensions."""
        prefixes = (extensions.PREFIXES[column] for column in columns)
        added = {prefix: protocol.EXTENSION_NAMESPACES[prefix] for prefix in prefixes}
        return replace(self, namespaces={**self.namespaces, **added})

    def clashes(self, namespaces: Mapping[str, str]) -> dict[str, str]:
        """Return those of the namespaces whose prefix has another meaning here."""
        return {p: uri for p, uri in namespaces.items() if self.namespaces.get(p, uri) != uri}

    def header(self, name: str, section: str | None) -> bytes:
        """Return the lines that open a file."""
        return documents.header(
            Mark(name, section, self.all_ours, self.has_digests), self.namespaces
        )

    def editable(self, xml: pl.Series) -> pl.Series:
        """Return each entry on one line, with its `loc` first, its links last and our prefixes."""
        if self.all_ours:
            return xml
        return table.patch(xml, ~is_ours(xml), lambda others: _respelt(others, self.namespaces))


def _respelt(xml: pl.Series, namespaces: Mapping[str, str]) -> pl.Series:
    declared = declarations({"": protocol.NAMESPACE, **namespaces})
    parser = etree.XMLParser(
        remove_blank_text=True, remove_comments=True, remove_pis=True, huge_tree=True
    )
    try:
        root = etree.fromstring(f"<urlset{declared}>{xml.str.join('').item()}</urlset>", parser)
    except etree.XMLSyntaxError as error:
        raise SourceError(
            f"A published entry cannot be edited: {error.msg}. Build from the whole list."
        ) from error
    # An element that moves takes the prefixes of its new parent.
    prefixes = {p: uri for p, uri in namespaces.items() if uri not in (protocol.NAMESPACE, _NEWS)}
    prefixes |= {"news": _NEWS} if namespaces.get("news") == _NEWS else {}
    nsmap: dict[Any, str] = {None: protocol.NAMESPACE, **prefixes}
    locs, middles, links = [], [], []
    for number, url in enumerate(root):
        rest = etree.Element("rest", nsmap=nsmap)
        loc = url.find(str(url.tag).removesuffix("url") + "loc")
        locs.append(((url if loc is None else loc).text or "").strip())
        for child in list(url):
            name, code, href = (
                etree.QName(child).localname,
                child.get("hreflang"),
                child.get("href"),
            )
            if name == "link" and code and href:
                links.append((number, code.strip(), href.strip()))
            elif child is not loc:
                child.tail = None
                rest.append(child)
                if name == "news" and child.find("{*}publication_date") is not None:
                    _as_our_news(child)
        middles.append(_content(rest))
    starts = entries.render(pl.DataFrame({"loc": locs})).str.strip_suffix("</url>")
    schema = {"entry": pl.UInt32, "hreflang": pl.String, "href": pl.String}
    found = pl.DataFrame(links, schema, orient="row")
    found = found.with_columns(extensions.escaped(found["hreflang"]))
    lines = extensions.with_links(starts + pl.Series(middles) + "</url>", found)
    return digests.with_dates(lines, None, digests.read(xml))


def _as_our_news(block: etree._Element) -> None:
    block.attrib.clear()
    for element in block.iter():
        element.tag = f"{{{_NEWS}}}{etree.QName(element).localname}"
        element.text = element.text and element.text.strip()
    etree.cleanup_namespaces(block)


def _content(element: etree._Element) -> str:
    if not len(element):
        return ""
    text = etree.tostring(element, encoding="unicode").partition(">")[2].removesuffix("</rest>")
    # What is left of a link is no alternate, and must not be taken for the start of the list.
    text = text.replace(extensions.LINK_START, extensions.LINK_START.replace(" ", "  ", 1))
    return text.replace("\n", "&#10;")
