"""Completes hreflang links over the whole site."""
