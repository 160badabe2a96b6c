"""Names an export by its content, so that a renamed or repacked copy is the same one."""

import hashlib
from collections.abc import Iterable

import polars as pl
import polars_hash

from sitemapkit.coverage.evidence.status_tables import KEYED
from sitemapkit.coverage.spilled import map_within_memory
from sitemapkit.coverage.store import Export, Store

_SORTED_BYTES = 24 << 20
# Stores of format 1 hold tables without these, which must keep their names.
_NOT_NAMING = ("last_crawl", "canonical", "key")


def digest_of(export: Export, store: Store) -> str:
    """Return the name that an export has in the store, or will have."""
    facts = f"{export.kind} {export.engine} {export.day} {export.sitemap}\n"
    held, size = [], 0
    for part in export.parts():
        held.append(part.drop(_NOT_NAMING, strict=False))
        if (size := size + int(held[-1].estimated_size())) > _SORTED_BYTES:
            held.clear()
            return _of_large(export, facts, store)
    rows = pl.concat(held)
    return _hashed(facts + rows.sort(rows.columns).write_csv() + export.reasons.write_csv())


def _of_large(export: Export, facts: str, store: Store) -> str:
    """Do without sorting. Earlier releases did sort, so their copy is found by its rows."""
    content = _row_sum(export.parts())
    for each in store.exports(export.kind, export.engine):
        is_candidate = KEYED not in each.facts and each.day == export.day
        if is_candidate and _row_sum(store.parts(each)) == content:
            return each.digest
    return _hashed(f"{facts}{content}")


def _row_sum(parts: Iterable[pl.DataFrame]) -> int:
    def added(rows: pl.DataFrame) -> int:
        line = pl.concat_str(pl.exclude(_NOT_NAMING), separator="\t", ignore_nulls=True)
        hashes = rows.select(line=line).select(polars_hash.col("line").nchash.xxh3_64())
        return int(hashes.to_series().cast(pl.Int128).sum())

    return sum(map_within_memory(added, parts))


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
