"""Detects a forked process in which Polars would hang. Importing this loads no engine."""

import contextlib
import functools
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import ParamSpec, TypeVar

from sitemapkit.core.errors import ConfigError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
_THREADS = Path("/proc/self/task")  # Linux only; other systems do not fork by default
_START_SECONDS = 2.0


def refuse_broken_fork() -> None:
    """Raise if Polars started its threads in a parent process, since a fork does not copy them."""
    if "polars" in sys.modules and not _has_threads(os.getpid()):
        raise ConfigError(
            "This process was forked after its parent had used Polars, which would hang here. "
            'Start it with spawn, as in multiprocessing.get_context("spawn"), or run the '
            "sitemapkit command in a subprocess."
        )


def checked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Return a public function that calls `refuse_broken_fork` first."""

    @functools.wraps(function)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        refuse_broken_fork()
        return function(*args, **kwargs)

    return wrapper


@functools.cache
def _has_threads(process: int) -> bool:
    import polars as pl

    pl.thread_pool_size()  # starts the threads, unless it believes that they are running
    deadline = time.monotonic() + _START_SECONDS
    while _THREADS.is_dir() and not any(map(_is_worker, _THREADS.glob("*/comm"))):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.001)  # a thread takes its name once it runs
    return True


def _is_worker(name_file: Path) -> bool:
    with contextlib.suppress(OSError):  # the thread may have ended
        prefix = os.environ.get("POLARS_THREAD_NAME", "polars")
        return name_file.read_text().strip() == f"{prefix}-0"[:15]
    return False
