"""Turns entries and indexes into XML."""
