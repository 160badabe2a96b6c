from django.apps import AppConfig


class SitemapkitConfig(AppConfig):  # type: ignore[misc]  # Django ships no types
    name = "sitemapkit.django"
    label = "sitemapkit"
