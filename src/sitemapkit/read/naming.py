"""What a sitemap's address leads to, and which section common generators mean by its name."""

import re
from urllib.parse import unquote

import ada_url

_NOISE = re.compile(
    r"""
      (?:\.(?:xml|txt|gz|php|aspx?|ashx))+$
    | ^wp-sitemap-(?:posts-|taxonomies-)?   # WordPress
    | site_?maps?(?:[-_.]?index)?
    | [-_.]part\d+                          # Bitrix
    """,
    re.VERBOSE,
)
_NUMBERS = re.compile(r"(?:^|[-_.])\d+(?=$|[-_.])|\d+$")


def resolve(base: str, reference: str) -> str | None:
    """Return the web address that a reference leads to, with no password and no fragment."""
    try:
        url = ada_url.URL(reference, base)
    except ValueError:
        return None
    if url.protocol not in ("http:", "https:"):
        return None
    url.username = url.password = url.hash = ""
    return url.href


def section_from_name(name: str) -> str | None:
    """Return `post` for `post-sitemap2.xml`, and None for a name such as `sitemap-2.xml`."""
    name = _NOISE.sub("", unquote(name).lower())
    if block := re.search(r"iblock[-_]\d+", name):  # Bitrix numbers its content types
        return block[0]
    return _NUMBERS.sub("", name).strip("-_.") or None
