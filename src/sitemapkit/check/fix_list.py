"""Every place that breaks a rule, as a table for a developer."""

from collections.abc import Iterable, Iterator
from typing import IO

import polars as pl

from sitemapkit.check import catalogue
from sitemapkit.check.results import CheckResult
from sitemapkit.core import table
from sitemapkit.core.faults import Breach

_NAMES = "rule severity section file line value message url status target advice"
SCHEMA = pl.Schema(
    {name: pl.Int64 if name in ("line", "status") else pl.String for name in _NAMES.split()}
)
_IN_WORKBOOK = "severity rule section url status target value file line message advice"


def rows(found: Iterable[Breach]) -> Iterator[pl.DataFrame]:
    """Yield frames of `SCHEMA`."""
    for each in found:
        rule = each.rule
        places = each.places.with_columns(
            rule=pl.lit(rule.id),
            severity=pl.lit(catalogue.severity(rule)),
            message=pl.lit(rule.message),
            advice=pl.lit(rule.advice),
        )
        yield table.conform(places, SCHEMA).cast(SCHEMA)


def write_fix_workbook(result: CheckResult, found: Iterable[Breach], file: IO[bytes]) -> None:
    """Write a sheet of findings, one of their places, and one of what was not checked."""
    from sitemapkit.output.workbook import Sheet, write_workbook

    summary = pl.DataFrame(
        [(x.severity, x.rule, x.count, x.message, x.advice) for x in result.findings],
        ["severity", "rule", "count", "message", "advice"],
        orient="row",
    )
    places = rows(found) if result.findings else [SCHEMA.to_frame()]
    unchecked = pl.DataFrame({"not checked": result.unchecked}, {"not checked": pl.String})
    sheets = [
        Sheet("Findings", [summary]),
        Sheet("Fix list", (each[_IN_WORKBOOK.split()] for each in places), links=("url", "target")),
        Sheet("Not checked", [unchecked]),
    ]
    write_workbook(sheets, file)
