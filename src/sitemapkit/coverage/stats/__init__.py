"""Sampling, estimates and tests of change."""
