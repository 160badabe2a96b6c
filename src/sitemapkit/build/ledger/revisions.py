"""Changes entries that the ledger has already: the old row is dropped, and a new one added."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from sitemapkit.build.ledger.ledger import Draft, Ledger, Page

ENTRIES_AT_ONCE = 5_000  # with their links they may grow tenfold


@dataclass(frozen=True)
class Revision:
    """New entries, and the `rows` whose places they take."""

    rows: pl.Series
    draft: Draft


def revision(
    ledger: Ledger, page: Page, places: pl.Series, locs: pl.Series, xml: pl.Series, news: pl.Series
) -> Revision:
    """Store new text for some of a page's entries. Any thread may call it."""
    labels = ledger.spill.get(page.facts)["label"].gather(places)
    return Revision(places + page.start, ledger.draft(locs, xml, labels, news))


def apply(ledger: Ledger, revisions: Iterable[Revision]) -> int:
    """Put the revisions in the ledger, each as it comes, and return how many entries changed."""
    replaced = [pl.Series(dtype=pl.UInt32)]
    for each in revisions:
        replaced.append(each.rows)
        ledger.add(each.draft)
        ledger.census.add(each.draft.counts, sign=-1)
    ledger.drop(pl.concat(replaced))
    return sum(map(len, replaced))
