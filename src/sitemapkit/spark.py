"""Build from a Spark DataFrame. Needs the extra `spark`."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import sitemapkit
from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

__all__ = ["build"]


def build(
    dataframe: "DataFrame",
    *,
    base_url: str,
    out: Address,
    scratch: Address | None = None,
    **options: Any,
) -> "sitemapkit.Built":
    """Publish a DataFrame as `sitemapkit.build` would, with the executors doing the work.

    `out`, and `scratch` for temporary tables, must be within reach of every machine. By default
    the tables are in a private folder inside `out`; a bucket has none, and so needs `scratch`.
    `options` are those of `sitemapkit.build`, except `update`, `only`, `{host}` and queries.
    It raises as `sitemapkit.build` does.
    """
    if not all(map(find_spec, ("pyspark", "pyarrow", "pandas"))):
        raise ConfigError(
            "Spark needs the extra spark. Install sitemapkit[spark], "
            "or run: pip install 'pyspark[sql]'"
        )
    from sitemapkit.build.spark.rows import SparkRows

    rows: Any = SparkRows(dataframe, scratch, bool(options.get("dry_run")))
    return sitemapkit.build(rows, base_url=base_url, out=out, **options)
