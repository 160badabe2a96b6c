"""Writes tables and HTML reports for the user."""
