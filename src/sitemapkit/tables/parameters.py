"""Removes query parameters from URLs, by name."""

from collections.abc import Sequence

import polars as pl

from sitemapkit.core.errors import ConfigError
from sitemapkit.core.table import patch
from sitemapkit.rules.waste import TRACKING_PARAMETERS

# Bitrix adds r1 and r2 to every URL in its feeds.
FEED_TRACKING = (*TRACKING_PARAMETERS, "roistat_*", "frommarket", "r1", "r2")


class ParameterStripper:
    """Each pattern is a parameter's name, in any case, in which `*` stands for any characters."""

    def __init__(self, patterns: str | Sequence[str] = ()) -> None:
        joined = patterns if isinstance(patterns, str) else ",".join(patterns)
        names = [name.strip() for name in joined.split(",") if name.strip()]
        for name in names:
            if set(name) & set("=&?#^$|\\") or ".*" in name:
                raise ConfigError(
                    f"--strip-param {name!r}: give only a parameter's name, with * for any "
                    "characters, as in --strip-param 'utm_*'."
                )
        forms = (
            pl.escape_regex(name)
            .replace(r"\*", "[^=&#]*")
            .replace(r"\[", r"(?:\[|%5B)")
            .replace(r"\]", r"(?:\]|%5D)")
            for name in names
        )
        # "amp;" is left where a URL was escaped twice.
        self._name = f"(?:amp;)?(?i:{'|'.join(forms)})(?:[=&#]|$)" if names else None

    def __call__(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Strip the URLs of the pages and of their alternates. Images keep their parameters."""
        if not self._name:
            return rows
        stripped = self._stripped(pl.first())
        has_any = rows["loc"].str.contains(f"[?&]{self._name}")
        urls = patch(rows["loc"], has_any, lambda few: few.to_frame().select(stripped).to_series())
        if "alternates" in rows.columns and rows["alternates"].dtype.is_nested():
            link = pl.element().struct.with_fields(href=self._stripped(pl.field("href")))
            rows = rows.with_columns(pl.col("alternates").list.eval(link))
        return rows.with_columns(urls)

    def _stripped(self, urls: pl.Expr) -> pl.Expr:
        hashed = urls.str.strip_chars().str.splitn("#", 2)
        parts = hashed.struct[0].str.splitn("?", 2)
        is_kept = ~pl.element().str.contains(f"^{self._name}|^$")
        query = parts.struct[1].str.split("&").list.filter(is_kept).list.join("&").replace("", None)
        return pl.concat_str(
            parts.struct[0], "?" + query, "#" + hashed.struct[1], ignore_nulls=True
        )
