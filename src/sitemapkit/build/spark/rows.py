"""A Spark DataFrame as the source of a build."""

import re
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import polars as pl
from pyspark.sql import Column, DataFrame, functions, types

from sitemapkit.build.publish.destination import Destination
from sitemapkit.build.spark import tasks
from sitemapkit.build.spark.distributed import Distributed
from sitemapkit.build.spark.spill import ClusterSpill
from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError, PublishError
from sitemapkit.core.parallel import Result
from sitemapkit.storage.addresses import place_at
from sitemapkit.tables.chunk import Chunk, Reading, as_entries
from sitemapkit.tables.columns import SAMPLE_ROWS
from sitemapkit.tables.frames import rows_per_chunk, samples

SOURCE = "DataFrame"
_PLAIN = (
    types.BinaryType
    | types.NumericType
    | types.BooleanType
    | types.DateType
    | types.TimestampType
    | types.TimestampNTZType
)


class SparkRows(Distributed):
    """The DataFrame is evaluated once in full, so it need not be cached or deterministic."""

    def __init__(self, frame: DataFrame, scratch: Address | None, dry_run: bool) -> None:
        if not isinstance(frame, DataFrame):
            kind = f"{type(frame).__module__.partition('.')[0]}.{type(frame).__name__}"
            raise ConfigError(
                "sitemapkit.spark.build takes a pyspark.sql.DataFrame, "
                f"not a {kind.removeprefix('builtins.')}. "
                "For other rows, call sitemapkit.build."
            )
        if frame.isStreaming:
            raise ConfigError(
                "A stream has no end. Give the whole table: spark.read, not readStream."
            )
        self._frame, self._scratch, self._dry_run = frame, scratch, dry_run

    def spill(self, folder: Destination) -> ClusterSpill:
        if self._scratch:
            parent = place_at(self._scratch)
        elif not (out := folder.place.local):
            raise ConfigError(
                "Publishing to a bucket needs scratch=, a private folder or bucket that every "
                "executor can write in: the temporary tables may hold URLs that you left out."
            )
        elif self._dry_run:  # which has no stage, and must not make `out`
            parent = place_at(next(each for each in (out, *out.parents) if each.exists()))
        else:
            parent = folder.shared_stage
        place = parent.within(f".sitemapkit-{uuid.uuid4().hex}")
        try:
            if place.local:
                place.local.mkdir(mode=0o700, parents=True)
        except OSError as error:
            raise PublishError(
                f"Cannot make a folder in {parent.address()}: {error.strerror}. "
                "Give another scratch."
            ) from error
        self._spill = ClusterSpill(place, self._frame.sparkSession)
        return self._spill

    def map(self, work: Callable[[Chunk], Result], reading: Reading) -> Iterator[Result]:
        names = self._frame.columns
        frame = self._frame.toDF(*(f"c{n}" for n in range(len(names))))  # names may repeat
        frame = frame.select(*map(_readable, frame.schema))
        sample = frame.limit(SAMPLE_ROWS).toArrow()
        head = pl.DataFrame(sample)
        picked = reading.columns.pick(names, samples(head), SOURCE)
        places = sorted(set(picked.values()))
        picked = {field: places.index(place) for field, place in picked.items()}
        size = rows_per_chunk(head.select(pl.nth(places)))
        # Tasks get timestamps in the session's zone, which is the machine's own by default: the
        # same table would give other entries on another cluster. The sample's are in UTC.
        schema = sample.select(places).schema

        def task(batches: Iterator[Any]) -> Iterator[tuple[int, int, Result]]:
            row = 1
            for rows in _regrouped((pl.DataFrame(each.cast(schema)) for each in batches), size):
                load = partial(as_entries, rows, picked, row, SOURCE)
                number = tasks.partition()
                yield (
                    number,
                    rows.height,
                    work(Chunk(SOURCE, load, locate=partial(_in_partition, number))),
                )
                row += rows.height

        frame = frame.select(*(f"c{place}" for place in places))
        done = list(tasks.results(frame, self._spill.storing(task)))
        self._spill.fit(len({each[0] for each in done}), sum(each[1] for each in done))
        return (result for _, _, result in done)


def _in_partition(number: int, places: pl.DataFrame) -> pl.DataFrame:
    return places.with_columns(file=pl.lit(f"{SOURCE}, partition {number}"))


def _readable(field: types.StructField) -> Column:
    """Arrow or Polars refuses some types, even in a column that goes unused."""
    if re.search(r"\bgeo(?:metry|graphy)\(", field.dataType.simpleString()):  # has no text
        return functions.lit(None).cast("string").alias(field.name)
    return functions.col(field.name).cast(_plain(field.dataType)).alias(field.name)


def _plain(kind: types.DataType) -> types.DataType:
    """Put text in place of each odd type. A variant's text is JSON, which a cell may hold."""
    if isinstance(kind, types.StructType) and len(set(kind.names)) == len(kind.names):
        return types.StructType([types.StructField(f.name, _plain(f.dataType)) for f in kind])
    if isinstance(kind, types.ArrayType):
        return types.ArrayType(_plain(kind.elementType))
    if isinstance(kind, types.MapType):
        return types.MapType(_plain(kind.keyType), _plain(kind.valueType))
    return kind if isinstance(kind, _PLAIN) else types.StringType()


def _regrouped(frames: Iterator[pl.DataFrame], size: int) -> Iterator[pl.DataFrame]:
    """Spark's batches are too small to pay for a chunk's fixed costs."""
    waiting: list[pl.DataFrame] = []
    for frame in frames:
        waiting.append(frame)
        if sum(each.height for each in waiting) >= size:
            yield from pl.concat(waiting, rechunk=True).iter_slices(2 * size)
            waiting = []
    if waiting:
        yield pl.concat(waiting, rechunk=True)
