"""The kinds of evidence. To add one, write a `Source` in this folder and list it in `SOURCES`."""

from sitemapkit.coverage.evidence.base import Source
from sitemapkit.coverage.evidence.impressions import Impressions
from sitemapkit.coverage.evidence.panel import Panel
from sitemapkit.coverage.evidence.sample import Sample
from sitemapkit.coverage.evidence.statuses import Statuses
from sitemapkit.coverage.evidence.totals import Totals

# Of two that have the same date, the earlier in this list counts as the newer.
SOURCES: tuple[type[Source], ...] = (Sample, Panel, Statuses, Totals, Impressions)
