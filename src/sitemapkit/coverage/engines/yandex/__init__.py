"""Yandex Webmaster. It lists the pages in search, so nothing needs to be sampled."""

from sitemapkit.coverage.engines.base import Engine

ENGINE = Engine(
    "yandex",
    "Yandex",
    "submit the sitemaps, and once Yandex has read them, run sitemapkit inspect --engine yandex",
    reasons={
        **dict.fromkeys(("UNKNOWN_URL", "NOTHING_FOUND"), "Unknown to the robot"),
        **dict.fromkeys(("LOW_DEMAND", "LOW_QUALITY", "BAD_QUALITY"), "Low-value or low-demand"),
        **dict.fromkeys(("PARSE_ERROR", "PARSER_ERROR"), "Content could not be read"),
        **dict.fromkeys(("NO_INDEX", "META_NO_INDEX"), "Excluded by a noindex tag"),
        **dict.fromkeys(("ROBOTS_TXT_ERROR", "ROBOTS_URL_ERROR"), "Disallowed in robots.txt"),
        "ROBOTS_HOST_ERROR": "Site disallowed in robots.txt",
        "DUPLICATE": "Duplicate page",
        "NOT_CANONICAL": "Non-canonical page",
        "CLEAN_PARAMS": "Excluded by Clean-param",
        "NOT_MAIN_MIRROR": "On a secondary mirror",
        "HTTP_ERROR": "HTTP error",
        "HOST_ERROR": "Server could not be reached",
        "REDIRECT_NOTSEARCHABLE": "Redirect",
        "OTHER": "No recent data",
    },
)
