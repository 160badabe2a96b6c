"""Fetches robots.txt and applies its rules."""
