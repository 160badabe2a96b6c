"""Runs our functions as Spark tasks, and brings back their results and their errors."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import version
from typing import Any

import polars as pl
import pyarrow as pa
from isal import isal_zlib
from pyspark import TaskContext, cloudpickle
from pyspark.sql import DataFrame

from sitemapkit.core.errors import ConfigError, SitemapkitError

Task = Callable[[Iterator[Any]], Iterable[Any]]
"""Takes a partition's Arrow batches."""


def results(frame: DataFrame, task: Task) -> Iterator[Any]:
    """Run a task on each partition, and yield what it yields, in the partitions' order.

    Spark keeps the output of one attempt for each partition, so a result counts exactly once.
    """
    checked = portable(task)

    def run(batches: Iterator[Any]) -> Iterator[Any]:
        try:
            found: list[Any] | SitemapkitError = list(checked(batches))
        except SitemapkitError as error:  # another attempt would only meet it again
            found = error
        yield pa.record_batch({"partition": [partition()], "results": [_packed(found)]})

    rows = frame.mapInArrow(run, "partition long, results binary").collect()
    for row in sorted(rows, key=lambda row: int(row["partition"])):
        found = pickle.loads(_unpacked(row["results"]))
        if isinstance(found, SitemapkitError):
            raise found
        yield from found


def portable(task: Task) -> Callable[[Iterator[Any]], Iterator[Any]]:
    """Wrap a task so that an executor with other libraries refuses it before unpickling it."""
    needed, packed = _fingerprint(), _packed(task)

    def run(batches: Iterator[Any]) -> Iterator[Any]:
        if (found := _fingerprint()) != needed:
            raise ConfigError(
                f"An executor has {found}, and the driver has {needed}. URLs would hash "
                "differently. Install the same versions on machines of one architecture."
            )
        unpacked: Task = pickle.loads(_unpacked(packed))
        return iter(unpacked(batches))

    return run


def partition() -> int:
    """Return the number of the partition that this executor is working on."""
    context = TaskContext.get()
    assert context
    return context.partitionId()


def _packed(value: object) -> bytes:
    return isal_zlib.compress(cloudpickle.dumps(value))  # type: ignore[no-untyped-call]


def _unpacked(packed: bytes) -> bytes:
    return isal_zlib.decompress(packed)


def _fingerprint() -> str:
    hashed = pl.Series(["https://example.com/"]).hash().item()
    return f"sitemapkit {version('sitemapkit')} on Polars {pl.__version__} (hash {hashed:x})"
