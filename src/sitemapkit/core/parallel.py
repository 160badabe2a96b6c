"""Threads for work that releases the GIL: Polars, isal, lxml and sockets."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import polars as pl

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each worker holds a batch in memory, so many cores must not mean many batches.
CORES = min(pl.thread_pool_size(), 8)
WORKERS = CORES + 1  # one is usually waiting for the GIL or the disk

# glibc gives every large buffer back to the system until it has freed a larger one. Freeing one
# now lets batches reuse their memory, which spares a million page faults per ten million URLs.
bytes(31 << 20)


def ordered_map(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int = WORKERS
) -> Generator[Result, None, None]:
    """Map in threads, in order, drawing only as many items as keep the workers busy."""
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
