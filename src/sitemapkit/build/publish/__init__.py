"""Puts rendered files into a live folder without ever damaging it."""
