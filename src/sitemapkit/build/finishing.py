"""The end of a run's log, and its timings."""

import logging
from dataclasses import replace

from sitemapkit.build.result import BuildResult
from sitemapkit.core.progress import Stopwatch

LOG = logging.getLogger("sitemapkit.build")
_LEVELS = {"error": logging.ERROR, "warning": logging.WARNING}


def finished(result: BuildResult, watch: Stopwatch) -> BuildResult:
    """Log the counts and the findings, without their examples: those may be private URLs."""
    for each in result.findings:
        level = _LEVELS.get(each.severity, logging.INFO)
        LOG.log(level, "%s (%d) [%s]", each.message, each.count, each.rule)
    LOG.info(
        "%d rows: %d written, %d duplicates, %d excluded, %d rejected",
        *(result.rows, result.written, result.duplicates, result.excluded, result.rejected),
    )
    return replace(result, timings=watch.timings())
