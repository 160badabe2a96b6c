"""Turns a sitemap's bytes into tables."""
