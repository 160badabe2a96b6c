"""The names that common generators give their sitemaps, and the sections that those mean."""

import re
from urllib.parse import unquote

from sitemapkit.core.mark import TOP_INDEX

USUAL_NAMES = (
    TOP_INDEX,
    "sitemap_index.xml",  # Yoast, Rank Math
    "sitemap-index.xml",  # Astro, Gatsby
    "wp-sitemap.xml",  # WordPress
    "sitemap.xml.gz",  # Rails' sitemap_generator
    "sitemaps.xml",  # SEOPress, Craft
    "sitemapindex.xml",
    "sitemap/sitemap-index.xml",  # Gatsby 3
    "1_index_sitemap.xml",  # PrestaShop
    "sitemap.txt",
)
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
