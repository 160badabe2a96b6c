"""A spill in a folder that every machine of a cluster can reach."""

import io
import threading
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import IO, Any

import polars as pl
import pyarrow as pa
from isal import isal_zlib
from pyspark.sql import DataFrame, SparkSession

from sitemapkit.build.spark import tasks
from sitemapkit.core.errors import PublishError
from sitemapkit.core.parallel import Item, Result
from sitemapkit.core.spill import Piece, Spill, Stored, Ticket
from sitemapkit.storage.place import Place

_FILE_BYTES = 64 << 20
_ROWS_PER_BUCKET = 2_000_000
_MAX_PARTITIONS = 200


class ClusterSpill(Spill):
    """Work runs as Spark tasks, each of which writes files of its own under random names.

    Only a task that Spark counts as done gets its tickets to the driver. What failed, lost or
    speculative attempts wrote is never read.
    """

    is_shared = True

    def __init__(self, place: Place, session: SparkSession | None, bucket_count: int = 1) -> None:
        super().__init__()
        self._place, self._session, self.bucket_count = place, session, bucket_count
        self._name, self._buffer = uuid.uuid4().hex, io.BytesIO()
        self._writing = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        self.flush()  # whoever gets the spill may be given its tickets too
        return _attached, (self._place, self.bucket_count)

    def __exit__(self, *_: object) -> None:
        try:
            self._place.clear()
        except OSError as error:  # which must hide neither the run's result nor its own error
            warnings.warn(f"The temporary tables were not deleted. {error}", stacklevel=1)

    def fit(self, partitions: int, rows: int) -> None:
        """Spread later work as widely as the input was spread, or wider if it is large."""
        self.bucket_count = max(min(partitions, _MAX_PARTITIONS), rows // _ROWS_PER_BUCKET, 1)

    def put(self, frame: pl.DataFrame, pack: bool = False) -> Ticket:
        return frame.clear() if frame.is_empty() else super().put(frame, pack=True)

    def put_bytes(self, data: bytes) -> bytes | Stored:
        return super().put_bytes(isal_zlib.compress(data, 1))

    def get_bytes(self, ticket: bytes | Stored) -> bytes:
        return isal_zlib.decompress(super().get_bytes(ticket))

    def flush(self) -> None:
        """Make what this process has put readable by the others."""
        with self._writing:
            if self._buffer.tell():
                try:
                    self._place.write(self._name, self._buffer.getvalue())
                except FileNotFoundError as error:
                    raise PublishError(
                        f"An executor does not see {self._place.address()}. Give out and scratch "
                        "on a disk that every machine mounts at the same path, or in a bucket."
                    ) from error
                self._name, self._buffer = uuid.uuid4().hex, io.BytesIO()

    def storing(self, task: tasks.Task) -> tasks.Task:
        """Wrap a task so that the frames that it returns are stored, not sent to the driver."""

        def run(batches: Iterator[Any]) -> Iterator[Any]:
            yield from map(self._with_tickets, task(batches))
            self.flush()

        return run

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        if not (listed := list(items)):
            return iter(())

        def task(batches: Iterator[Any]) -> Iterator[Result]:
            return (work(listed[number]) for number in _numbers(batches))

        return tasks.results(self._range(len(listed)), self.storing(task))

    def collate(
        self,
        cut: Callable[[Item], Iterable[Piece]],
        items: Iterable[Item],
        join: Callable[[Iterator[Piece]], Iterator[Result]],
    ) -> Iterator[Result]:
        listed = list(items)

        def scatter(batches: Iterator[Any]) -> Iterator[Any]:
            for item in _numbers(batches):
                groups = groupby(cut(listed[item]), itemgetter(0))
                pieces = [(number, item, b"".join(p for _, p in group)) for number, group in groups]
                if pieces:
                    yield pa.record_batch(
                        list(zip(*pieces, strict=True)), ["number", "item", "text"]
                    )

        def gather(batches: Iterator[Any]) -> Iterator[Result]:
            return join(
                piece
                for batch in batches
                for piece in zip(
                    batch["number"].to_pylist(), batch["text"].to_pylist(), strict=True
                )
            )

        pieces = self._range(len(listed)).mapInArrow(
            tasks.portable(scatter), "number long, item long, text binary"
        )
        shuffled = pieces.repartition(self.bucket_count, "number")
        return tasks.results(shuffled.sortWithinPartitions("number", "item"), gather)

    def _with_tickets(self, value: Any) -> Any:
        """Store a frame, or the frames in tuples and lists."""
        if isinstance(value, pl.DataFrame):
            return self.put(value)
        if isinstance(value, tuple | list):
            return getattr(value, "_make", type(value))(map(self._with_tickets, value))
        return value

    def _range(self, count: int) -> DataFrame:
        assert self._session, "only the driver hands work out"
        return self._session.range(0, count, 1, min(count, self.bucket_count))

    def _take_room(self, size: int) -> bool:
        return False

    def _append(self, write: Callable[[IO[bytes]], object]) -> tuple[str, int, int]:
        with self._writing:
            name, start = self._name, self._buffer.tell()
            write(self._buffer)
            if (end := self._buffer.tell()) > _FILE_BYTES:
                self.flush()
        return name, start, end - start

    def _read(self, file: str, start: int, size: int) -> bytes:
        with self._writing:
            if file == self._name:
                return bytes(self._buffer.getbuffer()[start : start + size])
        return self._place.read(file, start, size)


@lru_cache(4)  # each segment refers to the spill
def _attached(place: Place, bucket_count: int) -> ClusterSpill:
    return ClusterSpill(place, None, bucket_count)


def _numbers(batches: Iterator[Any]) -> Iterator[int]:
    return (number for batch in batches for number in batch["id"].to_pylist())
