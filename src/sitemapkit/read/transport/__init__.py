"""Gets a sitemap's bytes from a disk, a bucket or a web site."""
