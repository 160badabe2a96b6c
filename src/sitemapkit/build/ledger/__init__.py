"""Keeps a run's entries in temporary files, so that memory stays flat."""
