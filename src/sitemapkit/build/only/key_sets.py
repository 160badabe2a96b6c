"""Sets of URLs' keys that many batches are looked up in."""

from collections.abc import Iterable

import polars as pl

_HASHED_UP_TO = 20_000  # a larger set would take longer to hash again for each batch


class KeySet:
    """It takes eight bytes for each URL."""

    def __init__(self, batches: Iterable[pl.Series]) -> None:
        self.keys = pl.concat([pl.Series("key", [], pl.UInt64), *batches]).unique().sort()

    def __len__(self) -> int:
        return len(self.keys)

    def contains(self, keys: pl.Series) -> pl.Series:
        """Tell which of the keys are in the set."""
        if len(self) <= _HASHED_UP_TO:
            return keys.is_in(self.keys.implode())
        return self.keys.gather(self.keys.search_sorted(keys).clip(0, len(self) - 1)) == keys
