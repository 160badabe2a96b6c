"""A script that parses a workbook, in a process of its own with limits on memory and time.

The parser reserves memory for every cell that a sheet spans, and a damaged file can make it abort
or loop. Input and output are pickled. Nothing of the package is imported, so that it starts fast.
"""

import contextlib
import importlib
import pickle
import sys
import threading
from typing import Any


def _limit(memory_bytes: int, cpu_seconds: int) -> None:
    if sys.platform != "win32":
        import resource

        limits = {"CORE": 0, "DATA": memory_bytes, "CPU": cpu_seconds}
        for name, limit in limits.items():
            with contextlib.suppress(ValueError, OSError):  # the limit is lower already
                resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (limit, limit))


def _sheets(data: bytes, named: list[str], max_cells: int, max_columns: int) -> Any:
    """Return the names of all sheets, and the cells of those that are named or else visible."""
    import fastexcel

    threading.Thread(target=importlib.import_module, args=["polars"]).start()
    book, found = fastexcel.read_excel(data), {}
    for name in book.sheet_names:
        if named and name not in named:
            continue
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if sheet.height and sheet.width and (named or sheet.visible == "visible"):
            max_cells -= sheet.height * sheet.width
            if max_cells < 0 or sheet.width > max_columns:
                raise MemoryError("its sheets span too many cells")
            found[name] = sheet.to_polars()
    return book.sheet_names, found


if __name__ == "__main__":
    limits, arguments = pickle.load(sys.stdin.buffer)
    _limit(*limits)
    try:
        answer = _sheets(*arguments)
    except BaseException as error:  # a panic in the parser is no Exception
        answer = str(error).partition("\n")[0] or type(error).__name__
    pickle.dump(answer, sys.stdout.buffer)
