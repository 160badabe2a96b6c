"""The work of `pages`: every URL, with all that is known of it."""

STATUSES = ("indexed", "not-indexed", "unknown")
LISTS = ("unreached", "unvisited", "unlisted", "outside")
FORMATS = ("csv", "jsonl", "parquet", "xlsx")
