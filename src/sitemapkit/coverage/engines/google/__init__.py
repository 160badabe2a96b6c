"""Talks to Google Search Console."""
