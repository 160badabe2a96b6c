"""A built static site: its folder of HTML pages."""

import os
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import polars as pl
from lxml import etree

from sitemapkit.build.sources.page_content import content_hash
from sitemapkit.core.errors import ConfigError, SourceError
from sitemapkit.core.findings import Rule
from sitemapkit.core.host_sets import is_set
from sitemapkit.core.table import ENTRIES
from sitemapkit.html import Page
from sitemapkit.rules import exclusions
from sitemapkit.rules.hreflang import is_code
from sitemapkit.tables.chunk import Chunk, Reading
from sitemapkit.tables.columns import SourceColumns

MAX_PAGE_BYTES = 16 << 20  # Google reads no further
_PAGES_PER_CHUNK = 2_000
_SCHEMA = pl.Schema(dict.fromkeys(("loc", "lastmod", "language", "verdict"), pl.String))
_SCHEMA["content_hash"] = pl.String()
_SCHEMA["alternates"] = ENTRIES["alternates"]
_STATIC = r"\.(?:[sx]?html?|xht)"
_SCRIPT = r"\.(?:php|phtml|aspx?|jsp|cfm)"  # a mirror of a site keeps these names
_SUFFIX = f"(?i:{_STATIC}|{_SCRIPT})"
_INDEX = re.compile(rf"(?:^|(?<=/))index(?:{_STATIC}|{_SCRIPT})$")
_ERROR_PAGE = re.compile(
    rf"(?:([^/]+)/)?(?:40[0-4]|410|50[0-4x]|[_+]not-found|_error|dev-404-page)(?:/index)?{_SUFFIX}"
)
_OWNERSHIP_FILE = re.compile(
    r"""(?ix) (?:.*/)? (?:
        (?:google|yandex_)[0-9a-f]{16} | naver[0-9a-f]{16,} | pinterest-[0-9a-f]{5,}
        | baidu_verify_[\w-]+ | mailru-(?:domain|verification)\w* | (?:wmail|nortonsw)_[0-9a-f]{8,}
        | zen_[0-9a-z]{32,} | verifyforzoho | ByteDanceVerify
    ) \.html?"""
)
_FALLBACK_SHELL = re.compile(
    r"""(?x) (?:
        200 | fallback | offline | __spa-fallback | _shell  # Nuxt, SvelteKit, Remix, TanStack
        | (?:.*/)? index\.(?:csr|original)                  # Angular
        | (?:.*/)? offline-plugin-app-shell-fallback/index  # Gatsby
        | [_~]offline(?:/index)? | _sitemap                 # next-pwa, Expo
        | (?:.*/)? \[[\w.\[\]]+\] (?:/.*)?                  # a route's template, such as [slug]
    ) \.html"""
)
_DOCUMENT = re.compile(
    rb"(?i)<(?:!doctype|html|head|body|title|meta)[\s>]|rel=.?(?:canonical|alternate)|/ld\+json|<\0"
)
_WHOLE_DOCUMENT = re.compile(rb"(?is)\A(?>.*?<(?:!doctype|html)[\s>]).*</html")
_BESIDE_THE_PAGE = frozenset({"Comment", "ImageObject", "Organization", "Person", "WebSite"})
_MODIFIED_NAMES = (
    *("article:modified_time", "og:updated_time", "datemodified"),
    *("dcterms.modified", "dc.date.modified", "last-modified", "lastmod"),
)


def is_site(folder: Path) -> bool:
    """Tell whether a folder holds pages, and not only sitemaps."""
    return any(not (_is_script(name) or _OWNERSHIP_FILE.fullmatch(name)) for name in _pages(folder))


def read_site(place: str, reading: Reading) -> Iterator[Chunk]:
    """Read each page's head. The folder's address is `base_url`, less `out`'s place in it."""
    folder, root = Path(place), reading.base_url
    if reading.out and is_set(reading.out):
        raise ConfigError(
            f"{place} is a static site, which has one host. Build it by itself, without {{host}}."
        )
    if reading.out and reading.out.resolve().is_relative_to(folder.resolve()):
        inside = reading.out.resolve().relative_to(folder.resolve()).parts
        root = root.removesuffix("".join(f"{quote(part)}/" for part in inside))
    fields = {"loc": "file names", "lastmod": "metadata", "alternates": "hreflang links"}
    reading.columns.sources[place] = SourceColumns(place, fields, kind="a static site")
    # HTML allows a page to leave out every outer tag, so that marks a fragment only on some sites.
    first = islice(_pages(folder), _PAGES_PER_CHUNK)
    has_outer_tags = any(_DOCUMENT.search(_read(folder / name)) for name in first)
    names = _pages(folder)
    while batch := list(islice(names, _PAGES_PER_CHUNK)):
        yield Chunk(
            place, partial(_load, folder, batch, root, has_outer_tags, reading.hash_content)
        )


def _pages(folder: Path, prefix: str = "", above: tuple[Path, ...] = ()) -> Iterator[str]:
    """Yield the pages' paths in order. Links are followed, as a web server follows them."""
    if (real := folder.resolve()) in above:
        return
    try:
        found = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise SourceError(f"Cannot read {folder}: {error.strerror}.") from error
    for entry in found:
        if entry.name.startswith(".") or entry.name == "node_modules":
            continue
        if entry.is_dir():
            yield from _pages(Path(entry.path), f"{prefix}{entry.name}/", (*above, real))
        elif re.search(f"{_SUFFIX}$", entry.name) and entry.is_file():
            yield prefix + entry.name


def _load(
    folder: Path, names: list[str], root: str, has_outer_tags: bool, hashes: bool
) -> pl.DataFrame:
    pages = [_page(folder, name, root, has_outer_tags, hashes) for name in names]
    rows = pl.DataFrame(pages, _SCHEMA).with_columns(line=pl.lit(None, pl.UInt32))
    return rows if hashes else rows.drop("content_hash")


def _page(folder: Path, name: str, root: str, has_outer_tags: bool, hashes: bool) -> dict[str, Any]:
    url = root + quote(os.fsencode(_INDEX.sub("", name)), safe="/!$&'()*+,;=:@")
    data = _read(folder / name)
    page = Page(data, url)
    canonical = next(iter(page.canonicals()), url)
    if _is_script(name):
        is_fragment = not _WHOLE_DOCUMENT.match(data)
    else:
        is_fragment = has_outer_tags and bool(data.strip()) and not _DOCUMENT.search(data)
    verdict = _verdict(name, page, is_fragment)
    if _page_of(canonical) == _page_of(url):
        url = canonical  # it knows whether the server drops .html or the last slash
    elif not verdict:
        verdict = exclusions.CANONICAL
    return {
        "loc": url,
        "lastmod": next(chain(_modified_in_meta(page.root), _modified_in_json(page)), None),
        "language": page.root.get("lang"),
        "verdict": verdict and verdict.id,
        "content_hash": content_hash(page) if hashes and not verdict else None,
        "alternates": [
            {"hreflang": link.hreflang, "href": link.url}
            for link in page.links()
            if link.hreflang and "alternate" in link.rel
        ],
    }


def _is_script(name: str) -> bool:
    return bool(re.search(f"(?i){_SCRIPT}$", name))


def _verdict(name: str, page: Page, is_fragment: bool) -> Rule | None:
    error_page = _ERROR_PAGE.fullmatch(name)
    if error_page and (not error_page[1] or is_code(error_page[1])):
        return exclusions.GONE
    if is_fragment or _OWNERSHIP_FILE.fullmatch(name) or _FALLBACK_SHELL.fullmatch(name):
        return exclusions.NOT_A_PAGE
    if page.redirect():
        return exclusions.REDIRECT
    return exclusions.NOT_INDEXABLE if page.noindex("Googlebot") else None


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_PAGE_BYTES)
    except OSError as error:
        raise SourceError(f"Cannot read {path}: {error.strerror}.") from error


def _modified_in_meta(document: etree._Element) -> Iterator[str]:
    values: dict[str, str] = {}
    for element in document.iter("meta", "time"):
        if value := (element.get("content") or element.get("datetime") or "").strip():
            for attribute in ("name", "property", "http-equiv", "itemprop"):
                values.setdefault(element.get(attribute, "").strip().lower(), value)
    return (values[name] for name in _MODIFIED_NAMES if name in values)


def _modified_in_json(page: Page) -> Iterator[str]:
    """Yield the dates of what the page describes, and not of what that in turn mentions."""
    for data in page.json_ld():
        things = data.get("@graph", data) if isinstance(data, dict) else data
        for thing in things if isinstance(things, list) else [things]:
            if isinstance(thing, dict) and isinstance(date := thing.get("dateModified"), str):
                kinds = re.findall(r"\w+", str(thing.get("@type")))
                if _BESIDE_THE_PAGE.isdisjoint(kinds):
                    yield date


def _page_of(url: str) -> str:
    return re.sub(f"(?:/index)?{_SUFFIX}$", "", unquote(url)).rstrip("/")
