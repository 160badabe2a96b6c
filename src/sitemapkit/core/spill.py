"""Tables that outgrow memory. They go to nameless temporary files, so a kill leaves nothing."""

import contextlib
import os
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain
from typing import IO, Any, NamedTuple, Self

import polars as pl

from sitemapkit.core.errors import PublishError
from sitemapkit.core.parallel import Item, Result, bundled, ordered_map

MEMORY_BYTES = 32 << 20
BUCKET_COUNT = 64
ROWS_BEFORE_BUCKETING = 1_000_000
_PIECE_BYTES = 10 << 20
_SHARED_LOAD_BYTES = 256 << 20

Piece = tuple[int, bytes]


class _File(NamedTuple):
    stream: IO[bytes]
    lock: threading.Lock


class Stored(NamedTuple):
    """Where a frame is stored. It tells its size as the frame would."""

    file: Any
    start: int
    size: int
    height: int
    memory: int

    def estimated_size(self) -> int:
        return self.memory


Ticket = pl.DataFrame | Stored


class Spill:
    """Keeps frames for one run, the first few in memory and the rest on disk, and works on them.

    Any thread may use it. One that `is_shared` does both on other machines. `room` is how many
    bytes stay in memory.
    """

    is_shared = False

    def __init__(self, room: int | None = None) -> None:
        self.bucket_count = BUCKET_COUNT
        self._room = MEMORY_BYTES if room is None else room
        self._files: list[_File] = []
        self._lock = threading.Lock()
        self._background = ThreadPoolExecutor(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._background.shutdown(cancel_futures=True)
        for file in self._files:
            with contextlib.suppress(OSError):  # a full disk has been reported, and nothing is lost
                file.stream.close()

    def put(self, frame: pl.DataFrame, pack: bool = False) -> Ticket:
        """Store a frame and return what `get` needs to find it. `pack` compresses it."""
        memory = int(frame.estimated_size())
        if frame.is_empty() or self._take_room(memory):
            return frame
        write = partial(frame.write_ipc_stream, compression="lz4" if pack else "uncompressed")
        return Stored(*self._append(write), frame.height, memory)

    def put_bytes(self, data: bytes) -> bytes | Stored:
        """Store bytes and return what `get_bytes` needs to find them."""
        if self._take_room(len(data)):
            return data
        return Stored(*self._append(lambda stream: stream.write(data)), 1, len(data))

    def get_bytes(self, ticket: bytes | Stored) -> bytes:
        """Return stored bytes."""
        if isinstance(ticket, bytes):
            return ticket
        return self._read(ticket.file, ticket.start, ticket.size)

    def get(self, ticket: Ticket) -> pl.DataFrame:
        """Return a stored frame."""
        if isinstance(ticket, pl.DataFrame):
            return ticket
        return pl.read_ipc_stream(self._read(ticket.file, ticket.start, ticket.size))

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Do work that reads and stores frames, and yield its results in order.

        It may run on another machine, and more than once. So it must change nothing that it was
        given, and the frames that it returns may stay there: treat them as tickets.
        """
        return ordered_map(work, items)

    def start(self, work: Callable[[Item], Result], item: Item) -> Future[Result]:
        """Begin work on this machine, while the caller goes on feeding other threads."""
        return self._background.submit(work, item)

    def concat(self, work: Callable[[Item], pl.DataFrame], items: Iterable[Item]) -> pl.DataFrame:
        """Do work whose results are small frames, and return them as one."""
        return pl.concat(map(self.get, self.map(work, items)))

    def collate(
        self,
        cut: Callable[[Item], Iterable[Piece]],
        items: Iterable[Item],
        join: Callable[[Iterator[Piece]], Iterator[Result]],
    ) -> Iterator[Result]:
        """Cut items into numbered pieces. One `join` gets all pieces of a number, in order."""
        return join(chain.from_iterable(self.map(cut, items)))

    def _take_room(self, size: int) -> bool:
        with self._lock:
            self._room -= size
            return self._room >= 0

    def _append(self, write: Callable[[IO[bytes]], object]) -> tuple[Any, int, int]:
        """Let `write` add to a file. Return the file, and the start and size of what it added."""
        try:
            file = self._idle_file()
            try:
                start = file.stream.seek(0, os.SEEK_END)
                write(file.stream)
                return file, start, file.stream.seek(0, os.SEEK_END) - start
            finally:
                file.lock.release()
        except (OSError, pl.exceptions.ComputeError) as error:
            raise PublishError(
                f"Cannot write temporary data in {tempfile.gettempdir()}: {error}. "
                "Free some space there, or set TMPDIR to a larger disk."
            ) from error

    def _read(self, file: Any, start: int, size: int) -> bytes:
        with file.lock:
            file.stream.seek(start)
            return bytes(file.stream.read(size))

    def _idle_file(self) -> _File:
        """Lock a file that no thread is using, so that writers never wait for each other."""
        with self._lock:
            for file in self._files:
                if file.lock.acquire(blocking=False):
                    return file
            file = _File(tempfile.TemporaryFile(), threading.Lock())  # noqa: SIM115
            file.lock.acquire()
            self._files.append(file)
            return file


_Waiting = list[tuple[Ticket, tuple[pl.Expr, ...]]]


class Buckets:
    """Rows split by their 64-bit `key`, so that equal keys meet in one small frame."""

    def __init__(self, spill: Spill, schema: pl.Schema) -> None:
        self._spill, self._empty = spill, schema.to_frame()
        self._loads: list[_Waiting] = [[]]
        self.height = self._rows = self._bytes = 0
        self._tickets: dict[int, list[Ticket]] = {}
        self._cutting: Future[dict[int, Ticket]] | None = None
        self.is_split = False

    def add(self, rows: Ticket, *columns: pl.Expr) -> None:
        """Take more rows, with the columns that they lack. Call it from one thread."""
        if not rows.height:
            return
        if self._spill.is_shared and isinstance(rows, pl.DataFrame):
            rows = self._spill.put(rows)
        self._loads[-1].append((rows, columns))
        self.height += rows.height
        self._rows += rows.height
        self._bytes += _size(rows)
        is_large = self._rows > ROWS_BEFORE_BUCKETING or self._bytes > MEMORY_BYTES * 2 // 3
        self.is_split |= is_large
        if is_large and not self._spill.is_shared:
            self._finish_cutting()
            self._cutting = self._spill.start(self._cut, self._take_loads()[0])
        elif self._bytes > _SHARED_LOAD_BYTES:  # these are stored, and can wait
            self._loads.append([])
            self._rows = self._bytes = 0

    def split(self) -> None:
        """Move the waiting rows into their buckets."""
        self._finish_cutting()
        self.is_split = True
        for tickets in self._spill.map(self._cut, self._take_loads()):
            self._note(tickets)

    def park(self) -> None:
        """Let the waiting rows leave memory, since many tables are open at once."""
        for load in self._loads:
            load[:] = [(self._spill.put(self._spill.get(rows)), more) for rows, more in load]

    def get(self, number: int) -> pl.DataFrame:
        """Return one bucket, its rows in the order they came; `numbers` says which exist."""
        if not self.is_split:
            return self._opened(self._loads[0])
        parts = map(self._spill.get, self._tickets.get(number, ()))
        return pl.concat([self._empty, *parts], rechunk=True)

    def pieces(self, number: int) -> Iterator[pl.DataFrame]:
        """Yield one bucket in order, in small frames, however many rows share a key."""
        if not self.is_split:
            yield self.get(number)
            return
        for tickets in bundled(self._tickets.get(number, ()), _size, _PIECE_BYTES):
            yield pl.concat(map(self._spill.get, tickets), rechunk=True)

    def whole_keys(self, number: int) -> Iterator[pl.DataFrame]:
        """Yield one bucket in frames that are small, unless one key has very many rows."""
        return (rows for (rows,) in aligned(number, self))

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return map(self.get, numbers(self))

    def _take_loads(self) -> list[_Waiting]:
        loads, self._loads = list(filter(None, self._loads)), [[]]
        self._rows = self._bytes = 0
        return loads

    def _finish_cutting(self) -> None:
        if self._cutting:
            self._note(self._cutting.result())
            self._cutting = None

    def _note(self, tickets: dict[int, Ticket]) -> None:
        for number, ticket in tickets.items():
            self._tickets.setdefault(number, []).append(ticket)

    def _opened(self, load: _Waiting) -> pl.DataFrame:
        frames = ((self._spill.get(ticket), columns) for ticket, columns in load)
        whole = (frame.with_columns(*columns) if columns else frame for frame, columns in frames)
        return pl.concat([self._empty, *(f[self._empty.columns] for f in whole)], rechunk=True)

    def _cut(self, load: _Waiting) -> dict[int, Ticket]:
        return self._parted(self._opened(load), pl.col("key") % self._spill.bucket_count)

    def _parted(self, rows: pl.DataFrame, part: pl.Expr) -> dict[int, Ticket]:
        parts = rows.with_columns(_part=part).partition_by("_part", as_dict=True, include_key=False)
        return {number: self._spill.put(each) for (number,), each in parts.items()}


def _size(ticket: Ticket) -> int:
    return int(ticket.estimated_size())


def numbers(*tables: Buckets) -> range:
    """Make the tables' buckets line up, and return their numbers. Small tables have one."""
    if not any(table.is_split for table in tables):
        return range(1)
    for table in tables:
        table.split()
    return range(tables[0]._spill.bucket_count)


def aligned(number: int, *tables: Buckets) -> Iterator[list[pl.DataFrame]]:
    """Yield one bucket of each table, cut alike by key if together they are large."""
    spill = tables[0]._spill
    size = sum(_size(ticket) for table in tables for ticket in table._tickets.get(number, ()))
    count = size // (_SHARED_LOAD_BYTES if spill.is_shared else _PIECE_BYTES) + 1
    if count == 1:
        yield [table.get(number) for table in tables]
        return
    part = pl.col("key") // spill.bucket_count % count
    cuts = [[table._parted(piece, part) for piece in table.pieces(number)] for table in tables]
    for each in range(count):
        found = [[spill.get(parts[each]) for parts in cut if each in parts] for cut in cuts]
        if any(found):
            pairs = zip(tables, found, strict=True)
            yield [pl.concat([table._empty, *frames], rechunk=True) for table, frames in pairs]
