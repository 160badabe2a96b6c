"""Reads the tree that was published before this run."""
