"""The crawlers whose visits are kept, detected from the user agent."""

import polars as pl

# Only those that fetch pages: Googlebot-Image and YandexImages say nothing about a page's crawl.
_AGENTS = {
    "google": r"Googlebot(?:-Mobile)?(?:/|$)",
    "yandex": "YandexBot/",
    "bing": "[Bb]ingbot/",
    "openai": "GPTBot/|OAI-SearchBot/",
    "anthropic": "ClaudeBot/|Claude-SearchBot/",
    "perplexity": "PerplexityBot/",
}
CRAWLERS = tuple(_AGENTS)
CRAWLER = pl.Enum(CRAWLERS)
SCREEN = "Googlebot|YandexBot|ingbot|GPTBot|SearchBot|ClaudeBot|PerplexityBot"
"""Matches every line that may be a crawler's, so that no other line needs to be parsed."""


def crawler_of(agents: pl.Expr) -> pl.Expr:
    """Return each user agent's crawler, or null."""
    return pl.coalesce(
        pl.when(agents.str.contains(pattern)).then(pl.lit(name, CRAWLER))
        for name, pattern in _AGENTS.items()
    )
