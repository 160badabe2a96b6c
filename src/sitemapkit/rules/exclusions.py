"""Why a page that a source knows of is left out. A source names one in its `verdict` column."""

from sitemapkit.core.findings import Rule


def _excluded(id: str, what: str, advice: str) -> Rule:
    return Rule(f"excluded_{id}", "advice", f"Excluded: {what}", advice, shown=3)


REDIRECT = _excluded("redirect", "the URL redirects", "A sitemap lists the URL that it leads to.")
GONE = _excluded("gone", "the page is gone or is an error page", "Nothing need be done.")
NOT_INDEXABLE = _excluded(
    "not_indexable",
    "the page is not indexable",
    "To have it listed, take away its noindex or whatever else keeps crawlers out.",
)
CANONICAL = _excluded(
    "canonical",
    "the page names another URL as its canonical",
    "If that is the wrong one, fix the page, or make --base-url match it.",
)
NOT_A_PAGE = _excluded(
    "not_a_page", "the URL is not a page", "Images go in the images column of their page."
)
DISALLOWED = _excluded(
    "robots", "robots.txt disallows the URL", "To have it listed, allow it in robots.txt."
)
OUTSIDE = _excluded(
    "translation",
    "the page is a translation outside this tree, so it is linked but not listed",
    "Nothing need be done, if another tree lists it.",
)
EXCLUDING = (REDIRECT, GONE, NOT_INDEXABLE, CANONICAL, NOT_A_PAGE, DISALLOWED, OUTSIDE)

UNANSWERED = Rule(
    "crawl_unanswered",
    "warning",
    "The crawler met a 429, a 5xx or no answer, which says nothing of the page, so it was kept",
    "Crawl these again, more slowly.",
)
