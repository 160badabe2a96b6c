"""Reads anyone's sitemap tree, local or live, into batches of the entries table."""
