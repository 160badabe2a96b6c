"""Turns what users have into batches of the entries table."""
