"""A small Django project with sitemaps of every kind. Run as a script, it is its manage.py."""

# ruff: noqa: E402
import sys
from datetime import UTC, datetime, timedelta

import django
from django.conf import settings

settings.configure(
    ALLOWED_HOSTS=["example.com"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "shop.db"}},
    INSTALLED_APPS=["django.contrib.sitemaps", "sitemapkit.django"],
    LANGUAGE_CODE="en",
    LANGUAGES=[("en", "English"), ("ru", "Russian"), ("pt-br", "Portuguese")],
    ROOT_URLCONF=__name__,
    SECRET_KEY="fake",
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}],
    TIME_ZONE="Asia/Baku",
)
django.setup()

from django.conf.urls.i18n import i18n_patterns
from django.contrib.sitemaps import GenericSitemap, Sitemap, views
from django.core.management import execute_from_command_line
from django.db import connection, models
from django.test import Client
from django.urls import include, path, reverse


class Product(models.Model):
    slug = models.TextField()
    updated = models.DateTimeField(null=True)

    class Meta:
        app_label = "shop"
        ordering = ("id",)

    def get_absolute_url(self):
        return reverse("product", args=[self.slug])


class Products(Sitemap):
    i18n = alternates = x_default = True
    changefreq = "weekly"

    def items(self):
        return Product.objects.all()

    def lastmod(self, item):
        return item.updated

    def priority(self, item):
        return item.id % 10 / 10

    def get_languages_for_item(self, item):
        return [["ru"], ["en", "ru", "pt-br"], ["ru", "pt-br"], ["en", "ru"], []][item.id % 5]


class Help(Sitemap):
    i18n = True

    def items(self):
        return ["returns", "delivery"]

    def location(self, item):
        return reverse("help", args=[item])


class Reviews(GenericSitemap):
    def location(self, item):
        return f"/reviews/?of={item.id}&stars=5"


class OwnUrls(Sitemap):
    def get_urls(self, page=1, site=None, protocol=None):
        return [{"location": f"{protocol}://{site.domain}/own", "priority": "0.3"}]


sitemaps = {
    "products": Products,
    "help": Help(),
    "reviews": Reviews({"queryset": Product.objects.all(), "date_field": "updated"}),
    "own": OwnUrls,
}
urlpatterns = [
    path("", include([path("map-<section>.xml", views.sitemap, {"sitemaps": sitemaps})])),
    *i18n_patterns(
        path("products/<slug>/", print, name="product"), path("help/<topic>/", print, name="help")
    ),
]


def fill(count):
    with connection.schema_editor() as editor:
        editor.create_model(Product)
    start = datetime(2026, 1, 1, tzinfo=UTC)
    Product.objects.bulk_create(
        Product(slug=f"чай-{n}", updated=start + timedelta(hours=n % 5000) if n % 7 else None)
        for n in range(count)
    )


def rendered(section):
    """Return what Django's own view answers."""
    return Client(headers={"host": "example.com"}).get(f"/map-{section}.xml", secure=True).content


if __name__ == "__main__":
    execute_from_command_line(sys.argv)
