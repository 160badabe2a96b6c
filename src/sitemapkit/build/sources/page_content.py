"""A hash of what a page says, which ignores the template around it.

Published trees keep state made from these hashes. Any change to what is hashed would give every
page a new lastmod, so a test pins the result.
"""

import hashlib
import json
import re
from collections.abc import Iterator

from lxml import etree

from sitemapkit.html import Page

# The first of these that a page has is its main content.
_MAIN = [
    etree.XPath(path)
    for path in (
        "//main | //*[@role='main']",
        "//article[.//h1][count(//article[.//h1]) = 1]",
        "//*[@id='content' or @id='main' or @id='main-content']",
    )
]
_UNSEEN = frozenset({"head", "script", "style", "template", "noscript", "svg"})
_AROUND = frozenset({"header", "footer", "aside", "banner", "contentinfo", "complementary"})
_AROUND_NAME = re.compile(
    r"(?i)(?:(?:site|main|top|left|right|primary)[-_]?)?"
    r"(?:header|footer|menu|nav(?:bar|igation)?|side-?bar|copyright)"
    r"|(?:latest|recent|related|popular)(?:[-_]?(?:posts|news|articles))?"
)
_YEARS = r"\d{4}(?:[-–—,]\d{4})*"
_COPYRIGHT = re.compile(rf"(?i)(©|\(c\)|copyright)(\D{{0,40}}){_YEARS}|\d{{4}}(?=©)")
_ASSET = re.compile(r"(?i)\.(?:avif|css|gif|ico|jpe?g|m?js|png|svg|webp)(?:[?#&]|$)")
_FINGERPRINT = re.compile(r"[-._][0-9a-f]{8,}(?=\.(?!html?\b)\w+(?:[?#]|$))|[?&]_?v(?:er)?=[\w.]+")
_SET_BY_EACH_BUILD = frozenset({"dateModified", "copyrightYear"})


def content_hash(page: Page) -> str:
    """Hash the title, the main text with its links, and the structured data."""
    mains = next(filter(None, (find(page.root) for find in _MAIN)), [page.root])
    assert isinstance(mains, list)
    texts, links = [page.root.findtext("head/title", "")], []
    for main in mains:
        for text, href in _content(main):
            texts.append(text)
            if href:
                links.append(_stable(page.resolve(href)))
    # Without spaces, a minified page is the same page.
    text = _COPYRIGHT.sub(r"\1\2", "".join("".join(texts).split()))
    data = sorted(json.dumps(each, sort_keys=True) for each in page.json_ld(_stable_object))
    return hashlib.sha256(json.dumps([text, links, data]).encode()).hexdigest()[:32]


def _content(main: etree._Element) -> Iterator[tuple[str, str | None]]:
    """Yield the pieces of text in order, each with the address of the link that it starts."""
    walk = etree.iterwalk(main, events=("start", "end", "comment", "pi"))
    for event, element in walk:
        if event != "start":
            yield "" if element is main else element.tail or "", None
        elif element is not main and _is_template(element):
            walk.skip_subtree()
        else:
            is_data = element.get("itemprop") not in (None, *_SET_BY_EACH_BUILD)
            value = _stable(element.get("content", "")) if is_data else element.get("alt", "")
            yield value + (element.text or ""), element.get("href") if element.tag == "a" else None


def _is_template(element: etree._Element) -> bool:
    kinds = {element.tag, element.get("role")}
    if kinds & _UNSEEN or kinds & {"nav", "navigation"}:
        return True
    names = f"{element.get('id', '')} {element.get('class', '')}".split()
    if element.tag == "body" or not (kinds & _AROUND or any(map(_AROUND_NAME.fullmatch, names))):
        return False
    # An article has its own header and notes. So has <main>, but what has links there is a menu.
    if next(element.iterancestors("article"), None) is not None:
        return False
    if next(element.iterancestors("main"), None) is not None:
        return element.find(".//a") is not None and element.find(".//h1") is None
    return element.find(".//article//h1") is None


def _stable_object(fields: dict[str, object]) -> dict[str, object]:
    def stable(value: object) -> object:
        if isinstance(value, list):
            return list(map(stable, value))
        return _stable(value) if isinstance(value, str) else value

    return {name: stable(fields[name]) for name in fields.keys() - _SET_BY_EACH_BUILD}


def _stable(value: str) -> str:
    """Drop from an address what a bundler may change at each build."""
    if " " in value or "/" not in value:
        return _COPYRIGHT.sub(r"\1\2", "".join(value.split()))
    return "asset" if _ASSET.search(value) else _FINGERPRINT.sub("", value)
