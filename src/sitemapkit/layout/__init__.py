"""Decides which entry goes into which section and file."""
