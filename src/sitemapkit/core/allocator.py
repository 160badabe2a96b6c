"""Settings that Polars' allocator reads when Polars is imported."""

import os
import sys

_JEMALLOC = "narenas:1,oversize_threshold:0,dirty_decay_ms:2000,muzzy_decay_ms:0"


def prefer_reuse() -> None:
    """Let each batch reuse the memory of the last, unless the program has loaded Polars already.

    That takes one arena, which keeps large buffers a while. A build is faster and smaller.
    """
    if "polars" in sys.modules:
        return
    os.environ["_RJEM_MALLOC_CONF"] = _JEMALLOC  # a parent's Polars may have left its own here
    if sys.platform == "linux":
        os.environ.setdefault("POLARS_THP", "1")  # huge pages
