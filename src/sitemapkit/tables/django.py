"""Django's sitemaps and querysets, streamed with no paging. Importing this needs no Django."""

import copy
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from types import SimpleNamespace
from typing import Any

import polars as pl

from sitemapkit.core import table
from sitemapkit.core.addresses import NOWHERE
from sitemapkit.core.errors import ConfigError, SitemapkitError, SourceError
from sitemapkit.tables.chunk import Chunk, Reading
from sitemapkit.tables.frames import numbered_chunks
from sitemapkit.tables.objects import text_column

PROJECT = "django:"
"""As a SOURCE, the `sitemaps` that the running project gives to Django's sitemap views."""
ITEMS_AT_ONCE = 10_000
# A subclass that replaces one of these, as Wagtail's does, makes its URLs in its own way.
_URL_METHODS = ("get_urls", "_urls", "_items", "_location", "_get", "paginator")
_X_DEFAULT = "x-default"


def is_django(rows: object) -> bool:
    """Tell whether this is a `Sitemap`, a dict of them, or a queryset or manager of pages."""
    if isinstance(rows, str):
        return rows == PROJECT
    if isinstance(rows, Mapping):
        return bool(rows) and all(map(_is_sitemap, rows.values()))
    return _is_sitemap(rows) or _is_queryset_of_pages(rows)


def read_django(rows: Any, reading: Reading) -> Iterator[Chunk]:
    """Read what `is_django` accepts. Each key of a dict is a section, and a source of its own."""
    if isinstance(rows, str):
        rows = _project_sitemaps()
    if isinstance(rows, Mapping):
        for key, sitemap in rows.items():
            if (name := str(key)).strip() in reading.only or not reading.only:
                yield from reading.watched(name, _chunks(sitemap, name, name, reading.base_url))
        return
    name = (rows if isinstance(rows, type) else type(rows)).__name__
    if _is_queryset_of_pages(rows):
        from django.contrib.sitemaps import GenericSitemap

        name, rows = rows.model.__name__, GenericSitemap({"queryset": rows.all()})
    if name in reading.chunk_heights:  # each source is counted by itself, for the guards
        name = f"{name} {len(reading.chunk_heights) + 1}"
    yield from reading.watched(name, _chunks(rows, None, name, reading.base_url))


def _is_sitemap(value: object) -> bool:
    module = sys.modules.get("django.contrib.sitemaps")
    kind = value if isinstance(value, type) else type(value)
    return module is not None and issubclass(kind, module.Sitemap)


def _is_queryset(value: object) -> bool:
    models = sys.modules.get("django.db.models")
    return models is not None and isinstance(value, models.QuerySet)


def _is_queryset_of_pages(rows: Any) -> bool:
    """Rows from `values()`, and models that have a `loc`, are read as any other objects."""
    models = sys.modules.get("django.db.models")
    rows = rows.all() if models and isinstance(rows, models.Manager) else rows
    if not _is_queryset(rows) or rows.query.values_select or "loc" in rows.query.annotations:
        return False
    return hasattr(rows.model, "get_absolute_url") and not hasattr(rows.model, "loc")


def _project_sitemaps() -> dict[str, Any]:
    if "django.conf" not in sys.modules:
        raise ConfigError("Run this inside the project: python manage.py build_sitemaps.")
    from django.urls import get_resolver

    found: dict[str, Any] = {}
    for sitemaps in _view_arguments(get_resolver()):
        for section, sitemap in sitemaps.items():
            name, number = section, 1
            while found.setdefault(name, sitemap) is not sitemap:  # two views may use one key
                number += 1
                name = f"{section}_{number}"
    if not found:
        raise ConfigError(
            "No view in the project's URLs is given a `sitemaps` dict. Add Django's sitemap view, "
            "or call sitemapkit.build() with the dict."
        )
    return found


def _view_arguments(pattern: Any) -> Iterator[Mapping[str, Any]]:
    arguments: Any = getattr(pattern, "default_args", None) or getattr(
        pattern, "default_kwargs", {}
    )
    if is_django(sitemaps := arguments.get("sitemaps", {})):
        yield sitemaps
    for inner in getattr(pattern, "url_patterns", ()):
        yield from _view_arguments(inner)


def _chunks(sitemap: Any, section: str | None, source: str, base_url: str) -> Iterator[Chunk]:
    row = 1
    try:
        for frame in _frames(sitemap() if callable(sitemap) else sitemap, base_url):
            if section is not None:
                frame = frame.with_columns(section=pl.lit(section))
            yield from numbered_chunks(frame, row, source)
            row += frame.height
    except (SitemapkitError, MemoryError):
        raise
    except Exception as error:  # the project's own code, or its database
        raise SourceError(
            f"Django failed in {source} after {row - 1:,} URLs, so nothing was published: "
            f"{type(error).__name__}: {error}"
        ) from error


def _frames(sitemap: Any, base_url: str) -> Iterator[pl.DataFrame]:
    from django.contrib.sitemaps import Sitemap

    scheme, _, host = base_url.split("/")[:3]
    scheme = scheme.removesuffix(":")
    # With many hosts the run has none of its own. Django then asks the sites framework.
    site = None if NOWHERE.endswith(f"//{host}/") else SimpleNamespace(domain=host, name=host)
    if any(getattr(type(sitemap), name) is not getattr(Sitemap, name) for name in _URL_METHODS):
        return map(_from_url_dicts, _batches(_own_urls(sitemap, site, scheme)))
    origin = f"{sitemap.get_protocol(scheme)}://{sitemap.get_domain(site)}"
    read = _translated if sitemap.i18n else _untranslated
    return (read(sitemap, items, origin) for items in _batches(sitemap.items()))


def _batches(items: Any) -> Iterator[list[Any]]:
    rest = items.iterator(ITEMS_AT_ONCE) if _is_queryset(items) else iter(items)
    while batch := list(islice(rest, ITEMS_AT_ONCE)):
        yield batch


def _own_urls(sitemap: Any, site: object, scheme: str) -> Iterator[Any]:
    sitemap = copy.copy(sitemap)
    sitemap.limit = sys.maxsize  # one page, unless the class has a paginator of its own too
    for page in range(1, sitemap.paginator.num_pages + 1):
        yield from sitemap.get_urls(page=page, site=site, protocol=scheme)


def _from_url_dicts(urls: list[Any]) -> pl.DataFrame:
    links = [
        [{"hreflang": x["lang_code"], "href": x["location"]} for x in url.get("alternates", ())]
        for url in urls
    ]
    frame = _fields(lambda name: [url.get(name) for url in urls])
    frame = frame.with_columns(text_column("loc", [url["location"] for url in urls]))
    alternates = pl.Series("alternates", links, pl.List(table.ALTERNATE))
    return frame.with_columns(alternates) if any(links) else frame


def _untranslated(sitemap: Any, items: list[Any], origin: str) -> pl.DataFrame:
    paths = text_column("loc", _values(sitemap, items, "location"))
    return _fields(partial(_values, sitemap, items)).with_columns((origin + paths).alias("loc"))


def _translated(sitemap: Any, items: list[Any], origin: str) -> pl.DataFrame:
    """Ask for each item's address once in each language, where Django asks once for each link."""
    from django.conf import settings
    from django.utils import translation

    by_language: dict[str, list[int]] = {}
    for number, item in enumerate(items):
        for language in sitemap.get_languages_for_item(item):
            by_language.setdefault(language, []).append(number)
    versions = [pl.DataFrame(schema={"item": pl.Int64, "hreflang": pl.String, "href": pl.String})]
    for language, numbers in by_language.items():
        with translation.override(language):
            paths = text_column("href", _values(sitemap, [items[n] for n in numbers], "location"))
        versions.append(
            pl.DataFrame({"item": numbers, "hreflang": language, "href": origin + paths})
        )
    pages = pl.concat(versions)
    rows = _fields(partial(_values, sitemap, items))[pages["item"]]
    rows = rows.with_columns(loc=pages["href"], language=pages["hreflang"])
    if not sitemap.alternates:
        return rows
    default = pages.filter(pl.col("hreflang") == settings.LANGUAGE_CODE).with_columns(
        pl.col("href").str.replace(f"/{settings.LANGUAGE_CODE}/", "/", literal=True),
        hreflang=pl.lit(_X_DEFAULT),
    )
    links = pl.concat([pages, default]) if sitemap.x_default else pages
    lists = links.group_by("item").agg(alternates=pl.struct("hreflang", "href"))
    return rows.with_columns(pages.join(lists, "item", maintain_order="left")["alternates"])


def _values(sitemap: Any, items: list[Any], name: str) -> list[Any]:
    value = getattr(sitemap, name, None)
    return list(map(value, items)) if callable(value) else [value] * len(items)


def _fields(values: Callable[[str], Iterable[Any]]) -> pl.DataFrame:
    """Return lastmod, changefreq and priority. Times are in the project's zone."""
    from django.utils.timezone import template_localtime

    columns = {name: list(values(name)) for name in table.FIELDS[1:]}
    columns["lastmod"] = [template_localtime(each) for each in columns["lastmod"]]
    return pl.DataFrame([text_column(name, cells) for name, cells in columns.items()])
