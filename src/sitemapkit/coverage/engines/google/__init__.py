"""Talks to Google Search Console."""

from sitemapkit.coverage.engines.base import Engine

ENGINE = Engine(
    "google",
    "Google",
    "run sitemapkit inspect, or import a Page indexing export for each section",
)
