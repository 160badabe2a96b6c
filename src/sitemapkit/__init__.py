"""Build, split, read and check sitemaps of any size."""
