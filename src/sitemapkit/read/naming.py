"""Which section common generators mean by a sitemap's name."""

import re
from urllib.parse import unquote

_NOISE = re.compile(
    r"""
      (?:\.(?:xml|txt|gz|php|aspx?|ashx))+$
    | ^wp-sitemap-(?:posts-|taxonomies-)?   # WordPress
    | site_?maps?(?:[-_.]?index)?
    | [-_.]p\d+(?=\.|$)                     # Craft's SEOmatic
    | [-_.]part\d+                          # Bitrix
    """,
    re.VERBOSE,
)
_NUMBERS = re.compile(r"(?:^|[-_.])\d+(?=$|[-_.])|\d+$")


def section_from_name(name: str) -> str | None:
    """Return `post` for `post-sitemap2.xml`, and None for a name such as `sitemap-2.xml`."""
    name = _NOISE.sub("", unquote(name).lower())
    if block := re.search(r"iblock[-_]\d+", name):  # Bitrix numbers its content types
        return block[0]
    return _NUMBERS.sub("", name).strip("-_.") or None
