"""Threads for work that releases the GIL: Polars, isal, lxml and sockets."""

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

import polars as pl

from sitemapkit.core.container import memory_limit

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each worker holds a batch in memory, so many cores must not mean many batches.
_MOST_CORES = 6
_BYTES_PER_CORE = 300 << 20
_LARGE_BYTES_PER_WORKER = 20 << 20


def usable_cores(threads: int, memory: int | None) -> int:
    """Return how many cores to keep busy, given Polars' threads and a limit on memory."""
    return max(min(threads, _MOST_CORES, memory // _BYTES_PER_CORE if memory else threads), 1)


CORES = usable_cores(pl.thread_pool_size(), memory_limit())  # Polars obeys a CPU quota
WORKERS = CORES + 1  # one is usually waiting for the GIL or the disk

# glibc gives every large buffer back to the system until it has freed a larger one. Freeing one
# now lets batches reuse their memory, which spares a million page faults per ten million URLs.
bytes(31 << 20)

_large_work = threading.Condition()
_large_sizes: list[int] = []


@contextlib.contextmanager
def room_for(size: int) -> Iterator[None]:
    """Wait until memory has room for work on that many bytes, which cannot be cut smaller.

    Do not nest it. Two pieces of work may always run, if there are two cores.
    """

    def has_room() -> bool:
        is_small = sum(_large_sizes) + size <= WORKERS * _LARGE_BYTES_PER_WORKER
        return is_small or len(_large_sizes) < min(CORES, 2)

    with _large_work:
        _large_work.wait_for(has_room)
        _large_sizes.append(size)
    try:
        yield
    finally:
        with _large_work:
            _large_sizes.remove(size)
            _large_work.notify_all()


def ordered_map(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int = WORKERS
) -> Generator[Result, None, None]:
    """Map in threads, in order, drawing only as many items as keep the workers busy."""
    items = iter(items)
    first = deque(islice(items, 2))
    if len(first) < 2:  # starting a thread costs more than a small job
        yield from map(work, first)
        return
    items = chain((first.popleft() for _ in range(2)), items)
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def bundled(
    items: Iterable[Item], size: Callable[[Item], int], enough: int
) -> Iterator[list[Item]]:
    """Gather small items until they are worth handing to a thread."""
    bundle, total = [], 0
    for item in items:
        bundle.append(item)
        if (total := total + size(item)) >= enough:
            yield bundle
            bundle, total = [], 0
    if bundle:
        yield bundle
