"""The URL that a logged request asked for."""

from dataclasses import dataclass
from typing import Self

import ada_url
import polars as pl

from sitemapkit.core.errors import ConfigError
from sitemapkit.core.table import patch
from sitemapkit.core.urltext import identity

_OPTIONAL = ("query", "host", "scheme", "port", "status")
# nginx and Apache write `\xHH` for a byte outside ASCII. Apache also writes `\"` and `\\`.
_ESCAPES = {"\\\\": "%5C", '\\"': "%22", "\\x": "%"}


@dataclass(frozen=True)
class Site:
    """Supplies the scheme and the host that a log leaves out."""

    scheme: str
    host: str
    hostname: str

    @classmethod
    def parse(cls, site: str) -> Self:
        """Accept a URL, a bare host, or a domain property of Search Console."""
        bare = site.strip().removeprefix("sc-domain:")
        try:
            url = ada_url.URL(bare if "://" in bare else f"https://{bare}")
        except ValueError:
            url = None
        if url is None or url.protocol not in ("http:", "https:"):
            raise ConfigError("--site is not a web address. Write it as https://example.com/")
        return cls(url.protocol.rstrip(":"), url.host, url.hostname)


def urls_of(fields: pl.DataFrame, site: Site | None) -> pl.DataFrame:
    """Return `url`, null if the request names none, and `lacks_host`: whether a site would help."""
    fields = fields.with_columns(
        pl.when(~pl.col(name).is_in(["", "-", "_"])).then(name)
        if name in fields.columns
        else pl.lit(None, pl.String).alias(name)
        for name in _OPTIONAL
    )
    target, query = pl.col("target"), pl.col("query").str.strip_prefix("?")
    fields = fields.with_columns(
        target.str.replace("^[A-Z]+ ", "").str.replace(" HTTP/[0-9.]+$", "")
    )
    is_path, lacks_query = target.str.starts_with("/"), ~target.str.contains("?", literal=True)
    whole = pl.when(lacks_query & query.is_not_null()).then(target + "?" + query).otherwise(target)
    origin = _origin(site)
    rows = fields.select(
        url=pl.when(is_path)
        .then(origin + whole)
        .when(target.str.contains("^https?://"))
        .then(whole),
        lacks_host=is_path & origin.is_null(),
    )
    urls = rows["url"]
    urls = patch(
        urls,
        urls.str.contains("\\", literal=True),
        lambda escaped: escaped.str.replace_many(_ESCAPES, leftmost=True),
    )
    return rows.with_columns(url=identity(urls))


def _origin(site: Site | None) -> pl.Expr:
    host, scheme = pl.col("host").str.to_lowercase(), pl.col("scheme").str.to_lowercase()
    scheme = pl.when(scheme.is_in(["http", "https"])).then(scheme)
    is_http = pl.col("port") == "80"
    if site is None:
        guess = pl.when(is_http).then(pl.lit("http")).otherwise(pl.lit("https"))
        return scheme.fill_null(guess) + "://" + host
    # Behind a proxy that ends TLS, https pages are served on port 80. There, they do not redirect.
    is_http &= pl.col("status").is_in(["301", "308"])
    guess = pl.when(is_http).then(pl.lit("http")).otherwise(pl.lit(site.scheme))
    host = host.replace(site.hostname, site.host).fill_null(site.host)
    return scheme.fill_null(guess) + "://" + host
