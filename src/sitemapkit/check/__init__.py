"""Finds what is wrong with a tree of sitemaps. Each rule is declared beside its test."""
