"""Keeps a run's entries in temporary files, so that memory does not grow with the site."""
