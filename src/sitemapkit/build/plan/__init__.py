"""Decides which file holds each entry, and which index lists each file."""
