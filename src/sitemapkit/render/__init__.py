"""Turns entries and layouts into XML."""
