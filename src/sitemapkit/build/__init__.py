"""Turns lists of URLs into a published tree of sitemaps: `build` and `split`."""
