"""Tests of a fix: a random half of the pages gets it, and the other half is held out."""
