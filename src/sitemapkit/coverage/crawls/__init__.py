"""A crawl of the site as evidence, or any table of URLs with further columns."""
