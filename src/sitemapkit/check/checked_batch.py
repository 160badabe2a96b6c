"""One batch being checked, and what the checks find in it."""

from collections.abc import Callable
from functools import cached_property

import polars as pl

from sitemapkit.check.collector import LABEL, Collector
from sitemapkit.core import table
from sitemapkit.core.faults import Breach
from sitemapkit.core.findings import Rule
from sitemapkit.read.batch import Batch
from sitemapkit.sections.matching import Matcher


class CheckedBatch:
    """`rows` has every entry, with or without an address, as it is written."""

    def __init__(self, batch: Batch, collector: Collector, exclude: Matcher | None = None) -> None:
        self.batch = batch
        self.file = batch.file
        self.rows = batch.all_entries([*table.FIELDS, *table.EXTENSIONS])
        self.labels: pl.Series | None = None
        """Each entry's label, unless the file's section holds for all."""
        self.is_plain = False
        """Whether entries are known to hold only the protocol's fields, `loc` first."""
        self.excluded = pl.Series(dtype=pl.UInt32)
        """The entries that the user's rules exclude. Nothing is reported about them."""
        self._collector, self._exclude = collector, exclude

    def is_excluded(self, urls: pl.Series) -> pl.Series:
        """Tell which URLs the user's rules exclude."""
        if not self._exclude:
            return pl.repeat(False, len(urls), eager=True)
        return self._exclude.first(urls).is_not_null() & urls.is_not_null()

    def exclude(self, urls: pl.Series) -> pl.Series:
        """Note which entries are excluded, and return their URLs as null."""
        if not self._exclude:
            return urls
        self.excluded = self.is_excluded(urls).arg_true()
        return urls.clone().scatter(self.excluded, None)

    def flag(self, rule: Rule, field: str, mask: pl.Series) -> None:
        """Note the entries whose field breaks a rule."""
        if mask.any():
            self.flag_entries(rule, field, mask.arg_true())

    def flag_entries(self, rule: Rule, field: str, entries: pl.Series) -> None:
        """Do what `flag` does, for entries given by their numbers."""
        values = self.rows[field].gather(entries)
        self._note(rule, entries, values, lambda: self.lines(field).gather(entries))

    def flag_items(self, rule: Rule, found: pl.DataFrame) -> None:
        """Note rows of `entry` and `value`, at the lines where their entries start."""
        entries = found["entry"]
        self._note(rule, entries, found["value"], lambda: self._starts.gather(entries))

    def flag_elements(self, rule: Rule, found: pl.DataFrame, value: pl.Expr | None = None) -> None:
        """Note rows of the elements table. By default each is quoted by its opening tag."""
        elements = self.batch.elements
        if elements and not found.is_empty():
            values = found.select("<" + pl.col("tag") + ">" if value is None else value)
            self._note(
                rule, found["entry"], values.to_series(), lambda: elements.lines(found["token"])
            )

    def by_file(self, *sums: pl.Expr, **columns: pl.Series | bool) -> pl.DataFrame:
        """Sum up columns that have a value for each entry, in a row for each file.

        A file with no entries may get nulls.
        """
        rows = self.batch.owners.to_frame().with_columns(**columns)
        if len(self.batch.files) == 1:
            return rows.select(sums)
        found = rows.set_sorted("owner").group_by("owner", maintain_order=True).agg(sums)
        every = pl.select(owner=pl.int_range(len(self.batch.files), dtype=pl.UInt32))
        return every.join(found, on="owner", how="left", maintain_order="left").drop("owner")

    def lines(self, field: str) -> pl.Series:
        """Return the line of each entry's field or, where it has none, of the entry."""
        elements = self.batch.elements
        if elements is None:
            return self._starts
        if field == "loc" and self.is_plain:
            return elements.lines(elements.entries["token"] + 1)
        found = elements.children(self.file.document.prefix + field)
        lines = elements.spread(found["entry"], elements.lines(found["token"]))
        return lines.fill_null(self._starts) if lines.has_nulls() else lines

    @cached_property
    def _starts(self) -> pl.Series:
        return self.batch.lines()

    def _note(
        self, rule: Rule, entries: pl.Series, values: pl.Series, lines: Callable[[], pl.Series]
    ) -> None:
        if entries.is_empty() or rule not in self._collector.active:
            return
        # In a shared batch only the line shows which file it is.
        is_wanted = self._collector.wants_places(rule) or len(self.batch.files) > 1
        line = lines() if is_wanted else pl.lit(None, pl.Int64)
        places = values.to_frame("value").select(
            file=pl.lit(self.file.address), line=line, value="value"
        )
        if self.labels is not None:
            places = places.with_columns(self.labels.gather(entries).alias(LABEL))
        if self._collector.keeps_all:
            places = places.with_columns(url=self.rows["loc"].gather(entries))
        if len(self.excluded):
            places = places.filter(~entries.is_in(self.excluded.implode()))
        self.batch.breaches.append(Breach(rule, places))
