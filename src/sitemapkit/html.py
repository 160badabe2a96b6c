"""What an HTML page tells search engines about itself."""

import codecs
import contextlib
import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from lxml import etree

from sitemapkit.robots.parse import agent_names
from sitemapkit.web.links import join

_DECLARES_ENCODING = re.compile(rb"(?i)<meta[^>]+charset")
# Any delay of ten seconds or more leaves time to read the page.
_REDIRECT = re.compile(r"(?i)\s*\d(?:\.\d*)?\s*[;,]\s*(?:url\s*=\s*)?+['\"]?+([^'\"]+)")
_TAKES_A_VALUE = re.compile("max-|unavailable_after|.*[0-9]$")


@dataclass(frozen=True)
class Link:
    """A <link> element, with its absolute address."""

    rel: list[str]
    url: str
    hreflang: str | None


class Page:
    """A parsed page. `encoding` is the one that its HTTP header names, if any."""

    def __init__(self, data: bytes, url: str, encoding: str | None = None) -> None:
        self.root = _parse(data, encoding)
        self._url = url
        self._base = join(url, next((x.get("href", "") for x in self._elements("base")), "")) or url

    def resolve(self, href: str) -> str:
        """Return the absolute address of a link on the page."""
        return join(self._base, href.strip()) or href.strip()

    def json_ld(self, on_object: Callable[[dict[str, Any]], object] | None = None) -> Iterator[Any]:
        """Yield each block of structured data that is valid JSON. `on_object` may edit objects."""
        for script in self.root.iterfind(".//script[@type='application/ld+json']"):
            with contextlib.suppress(ValueError, RecursionError):
                yield json.loads(script.text or "", strict=False, object_hook=on_object)

    def links(self) -> Iterator[Link]:
        """Yield the links to HTML pages. A feed or a PDF is no version of the page."""
        for link in self._elements("link"):
            if (href := link.get("href", "").strip()) and "html" in link.get("type", "html"):
                rel = link.get("rel", "").lower().split()
                yield Link(rel, self.resolve(href), link.get("hreflang"))

    def canonicals(self) -> list[str]:
        """Return the addresses that the page calls canonical."""
        return [link.url.partition("#")[0] for link in self.links() if "canonical" in link.rel]

    def redirect(self) -> str | None:
        """Return the other address that a refresh leads to."""
        for meta in self._elements("meta"):
            is_refresh = meta.get("http-equiv", "").strip().lower() == "refresh"
            found = is_refresh and _REDIRECT.match(meta.get("content", ""))
            if found and (target := self.resolve(found[1])) != self._url:
                return target
        return None

    def noindex(self, agent: str) -> str | None:
        """Quote the meta tag that keeps the page out of a crawler's index."""
        for meta in self._elements("meta"):
            name, content = meta.get("name", "").strip().lower(), meta.get("content", "")
            if name in ("robots", *agent_names(agent)) and _says_noindex(content, agent):
                return f"meta {name}: {content}"
        return None

    def _elements(self, tag: str) -> Iterator[etree._Element]:
        """Engines run scripts, so they skip what is in <noscript> or <template>."""
        for element in self.root.iter(tag):
            if next(element.iterancestors("noscript", "template"), None) is None:
                yield element


def noindex_header(values: Iterable[str], agent: str) -> str | None:
    """Quote the X-Robots-Tag header that keeps a page out of a crawler's index."""
    return next((f"X-Robots-Tag: {each}" for each in values if _says_noindex(each, agent)), None)


def _says_noindex(directives: str, agent: str) -> bool:
    """A name and a colon address what follows to one crawler."""
    applies = True
    for directive in directives.lower().split(","):
        name, colon, rest = (part.strip() for part in directive.partition(":"))
        if colon and not _TAKES_A_VALUE.match(name):
            applies, name = name in agent_names(agent), rest
        if applies and {"noindex", "none"} & set(re.split(r"[\s;]+", name)):
            return True
    return False


def _parse(data: bytes, encoding: str | None) -> etree._Element:
    has_mark = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # Told nothing, the parser would take UTF-8 for Latin-1.
    is_declared = has_mark or _DECLARES_ENCODING.search(data, 0, 4096)
    parser = etree.HTMLParser(encoding=None if is_declared else "utf-8", huge_tree=True)
    if encoding:
        with contextlib.suppress(LookupError):
            data = data.decode(encoding, errors="replace").encode()
            parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)
    root = etree.fromstring(data, parser) if data.strip() else None
    return etree.Element("html") if root is None else root
