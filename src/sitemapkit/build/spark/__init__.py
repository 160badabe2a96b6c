"""Runs the work of a build as Spark tasks."""
