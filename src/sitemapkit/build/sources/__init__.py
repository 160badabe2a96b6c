"""The sources of a build: tables, static sites and existing sitemaps."""
