"""Tables that outgrow memory. They go to nameless temporary files, so a kill leaves nothing."""

import os
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import IO, NamedTuple, Self, TypeVar

import polars as pl

from sitemapkit.core.errors import PublishError
from sitemapkit.core.parallel import ordered_map

MEMORY_BYTES = 64 << 20
BUCKET_COUNT = 64
ROWS_BEFORE_BUCKETING = 1_000_000

Item = TypeVar("Item")
Result = TypeVar("Result")


class _File(NamedTuple):
    stream: IO[bytes]
    lock: threading.Lock


Ticket = pl.DataFrame | tuple[_File, int, int]


class Spill:
    """Keeps frames for one run: the first few in memory, the rest on disk. Thread-safe."""

    def __init__(self) -> None:
        self._room = MEMORY_BYTES
        self._files: list[_File] = []
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for file in self._files:
            file.stream.close()

    def put(self, frame: pl.DataFrame, pack: bool = False) -> Ticket:
        """Store a frame and return what `get` needs to find it. `pack` pays for repetitive data."""
        with self._lock:
            self._room -= int(frame.estimated_size())
            if self._room >= 0 or frame.is_empty():
                return frame
        try:
            file = self._idle_file()
            try:
                start = file.stream.seek(0, os.SEEK_END)
                frame.write_ipc_stream(file.stream, compression="lz4" if pack else "uncompressed")
                return file, start, file.stream.seek(0, os.SEEK_END) - start
            finally:
                file.lock.release()
        except (OSError, pl.exceptions.ComputeError) as error:
            raise PublishError(
                f"Cannot write temporary data in {tempfile.gettempdir()}: {error}. "
                "Free some space there, or set TMPDIR to a larger disk."
            ) from error

    def get(self, ticket: Ticket) -> pl.DataFrame:
        """Return a stored frame."""
        if isinstance(ticket, pl.DataFrame):
            return ticket
        file, start, size = ticket
        with file.lock:
            file.stream.seek(start)
            data = file.stream.read(size)
        return pl.read_ipc_stream(data)

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Do work that reads and stores frames, and yield its results in order.

        It may run on another machine, so it must change nothing that it was given.
        """
        return ordered_map(work, items)

    def _idle_file(self) -> _File:
        """Lock a file that no thread is using, so that writers never wait for each other."""
        with self._lock:
            for file in self._files:
                if file.lock.acquire(blocking=False):
                    return file
            file = _File(tempfile.TemporaryFile(buffering=0), threading.Lock())  # noqa: SIM115
            file.lock.acquire()
            self._files.append(file)
            return file


class Shelves:
    """Rows filed under numbers, to be taken out one number at a time."""

    def __init__(self, spill: Spill, schema: pl.Schema) -> None:
        self._spill = spill
        self.empty = schema.to_frame()
        self._tickets: defaultdict[int, list[Ticket]] = defaultdict(list)

    def add(self, frame: pl.DataFrame, shelf: pl.Expr) -> None:
        """File each row under the number that `shelf` gives it."""
        parts = frame.with_columns(_shelf=shelf).partition_by(
            "_shelf", as_dict=True, include_key=False
        )
        for (number,), part in parts.items():
            self._tickets[number].append(self._spill.put(part))

    def get(self, number: int) -> pl.DataFrame:
        """Return the rows filed under a number, in the order they came."""
        parts = map(self._spill.get, self._tickets.get(number, ()))
        return pl.concat([self.empty, *parts], rechunk=True)


class Buckets:
    """Rows split by their 64-bit `key`, so that equal keys meet in one small frame."""

    def __init__(self, spill: Spill, schema: pl.Schema) -> None:
        self._shelves = Shelves(spill, schema)
        self._waiting = [self._shelves.empty]
        self._waiting_rows = 0
        self._waiting_bytes = 0
        self.is_split = False

    def add(self, frame: pl.DataFrame) -> None:
        """Take more rows. Call it from one thread."""
        self._waiting.append(frame.select(self._shelves.empty.columns))
        self._waiting_rows += frame.height
        self._waiting_bytes += int(self._waiting[-1].estimated_size())
        if self._waiting_rows > ROWS_BEFORE_BUCKETING or self._waiting_bytes > MEMORY_BYTES:
            self.split()

    def split(self) -> None:
        """Move the waiting rows into their buckets."""
        self._shelves.add(pl.concat(self._waiting, rechunk=True), pl.col("key") % BUCKET_COUNT)
        self._waiting, self._waiting_rows, self._waiting_bytes = [self._shelves.empty], 0, 0
        self.is_split = True

    def get(self, number: int) -> pl.DataFrame:
        """Return one bucket; `numbers` says which exist."""
        if self.is_split:
            return self._shelves.get(number)
        return pl.concat(self._waiting, rechunk=True)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return map(self.get, numbers(self))


def numbers(*tables: Buckets) -> range:
    """Make the tables' buckets line up, and return their numbers. Small tables have one."""
    if not any(table.is_split for table in tables):
        return range(1)
    for table in tables:
        table.split()
    return range(BUCKET_COUNT)
