"""The limit that a container or a systemd unit sets on this process's memory."""

import contextlib
from pathlib import Path

_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # cgroups 2 and 1


def memory_limit(root: Path = Path("/")) -> int | None:
    """Return the lowest limit, in bytes, of the process's control groups and their parents."""
    try:
        groups = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return None
    limits = []
    for _, controller, path in (line.split(":", 2) for line in groups):
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents) if controller in _LIMIT_FILES else ():
            file = root / "sys/fs/cgroup" / controller / group / _LIMIT_FILES[controller]
            with contextlib.suppress(OSError, ValueError):  # not visible here, or "max"
                limits.append(int(file.read_text()))
    return min(limits, default=None)
