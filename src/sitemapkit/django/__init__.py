"""A Django app with the command `build_sitemaps`. Add "sitemapkit.django" to INSTALLED_APPS."""
