"""A Django project. Arguments: DATABASE, then `fill COUNT`, `render` or a management command."""

# ruff: noqa: E402
import sys
from datetime import UTC, datetime, timedelta

import django
from django.conf import settings

database, action = sys.argv[1:3]
settings.configure(
    ALLOWED_HOSTS=["shop.example.com"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": database}},
    INSTALLED_APPS=["django.contrib.sitemaps", "sitemapkit.django"],
    LANGUAGE_CODE="en",
    LANGUAGES=[("en", "English"), ("ru", "Russian"), ("az", "Azerbaijani")],
    ROOT_URLCONF=__name__,
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}],
)
django.setup()

from django.conf.urls.i18n import i18n_patterns
from django.contrib.sitemaps import GenericSitemap, views
from django.core.management import execute_from_command_line
from django.db import connection, models
from django.test import RequestFactory
from django.urls import path, reverse


class Item(models.Model):
    updated = models.DateTimeField()

    class Meta:
        app_label = "shop"

    def get_absolute_url(self):
        return reverse("item", args=[self.id])


items = GenericSitemap({"queryset": Item.objects.order_by("id"), "date_field": "updated"})
items.i18n = items.alternates = items.x_default = True
urlpatterns = [
    path("sitemap.xml", views.sitemap, {"sitemaps": {"items": items}}),
    *i18n_patterns(path("items/<int:number>/", print, name="item")),
]

if action == "fill":
    with connection.schema_editor() as editor:
        editor.create_model(Item)
    start = datetime(2026, 1, 1, tzinfo=UTC)
    times = (start + timedelta(seconds=number) for number in range(int(sys.argv[3])))
    Item.objects.bulk_create(Item(updated=time) for time in times)
elif action == "render":
    requests = RequestFactory(headers={"host": "shop.example.com"})
    for start in range(0, Item.objects.count() * 3, items.limit):
        request = requests.get("/sitemap.xml", {"p": start // items.limit + 1}, secure=True)
        views.sitemap(request, {"items": items}).render()
else:
    execute_from_command_line(["manage.py", *sys.argv[2:]])
