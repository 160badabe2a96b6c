"""Starts Spark's Python workers with their libraries already imported, which saves 1 s each.

Polars is left out: its threads would not survive the fork.
"""

import sys

# Spark puts zipped copies of itself first. They hold no bytecode, unlike the installed ones.
sys.path[:] = [path for path in sys.path if not path.endswith((".zip", ".jar"))]

if __name__ == "__main__":
    import gc

    import pandas  # noqa: F401
    import pyarrow  # noqa: F401
    import pyspark.worker  # noqa: F401
    from pyspark.daemon import manager

    gc.freeze()  # a worker collects garbage after every task
    manager()
