"""Turns users' files, objects and databases into frames."""
