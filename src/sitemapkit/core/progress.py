"""How long work tells its caller where it is."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator

Progress = Callable[[str, int], None]
"""Called with what is being counted, such as "rows read", and the count so far."""

# What `build` counts. Programs compare these texts, so they never change.
WAITING = "s spent waiting for another run's lock"
ROWS_READ = "rows read"
PUBLISHED_URLS_READ = "published URLs read"
FILES_WRITTEN = "files written"
FILES_UPLOADED = "files uploaded"

logging.getLogger("sitemapkit").addHandler(logging.NullHandler())


def silent(what: str, count: int) -> None:
    """Ignore progress."""


class Stopwatch:
    """Times the stages of a run, and logs the end of each."""

    def __init__(self, log: logging.Logger) -> None:
        self._log, self._started = log, time.perf_counter()
        self._seconds: dict[str, float] = {}

    @contextlib.contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Time a block. A stage that comes several times is summed."""
        started = time.perf_counter()
        yield
        seconds = time.perf_counter() - started
        self._seconds[name] = self._seconds.get(name, 0) + seconds
        self._log.info("%s took %.3f s", name, seconds, extra={"stage": name, "seconds": seconds})

    def timings(self) -> dict[str, float]:
        """Return the seconds of each stage so far, and the `total` of the run."""
        seconds = self._seconds | {"total": time.perf_counter() - self._started}
        return {name: round(each, 3) for name, each in seconds.items()}
