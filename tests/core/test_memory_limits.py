import os
import subprocess
import sys
import threading
import time

import pytest

from sitemapkit.core import parallel
from sitemapkit.core.container import memory_limit

MIB = 1 << 20
VARIABLE = "_RJEM_MALLOC_CONF"


@pytest.mark.parametrize(
    ("groups", "files", "limit"),
    [
        ("0::/", {"memory.max": "536870912"}, 512 * MIB),
        ("0::/", {"memory.max": "max"}, None),
        ("0::/a/b", {"a/memory.max": "1048576", "a/b/memory.max": "2097152"}, MIB),
        ("5:cpu:/x\n4:memory:/docker/1", {"memory/memory.limit_in_bytes": "1048576"}, MIB),
        ("0::/a", {"b/memory.max": "1048576"}, None),
    ],
)
def test_the_lowest_limit_above_the_process_counts(tmp_path, groups, files, limit):
    files = {"proc/self/cgroup": groups} | {f"sys/fs/cgroup/{n}": v for n, v in files.items()}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert memory_limit(tmp_path) == limit


def test_a_system_without_control_groups_has_no_limit(tmp_path):
    assert memory_limit(tmp_path) is None


@pytest.mark.parametrize(
    ("threads", "memory", "cores"),
    [(2, None, 2), (64, None, 6), (64, 1024 * MIB, 3), (64, 256 * MIB, 1), (1, 2**62, 1)],
)
def test_little_memory_means_few_cores(threads, memory, cores):
    assert parallel.usable_cores(threads, memory) == cores


@pytest.mark.parametrize(("size", "most"), [(50 * MIB, 2), (MIB, 6)])
def test_few_large_pieces_of_work_run_at_once(monkeypatch, size, most):
    monkeypatch.setattr(parallel, "CORES", 4)
    monkeypatch.setattr(parallel, "WORKERS", 5)
    running, counts, together = [], [], threading.Barrier(most, timeout=60)

    def work(number):
        with parallel.room_for(size):
            running.append(number)
            together.wait()
            time.sleep(0.01)
            counts.append(len(running))
            running.remove(number)

    list(parallel.ordered_map(work, range(6), 6))
    assert max(counts) == most


@pytest.mark.parametrize(("first", "is_tuned"), [("", True), ("import polars;", False)])
def test_the_allocator_is_tuned_only_if_we_are_the_first_to_load_polars(first, is_tuned):
    program = f"{first}import os, sitemapkit; sitemapkit.urls; print(os.environ[{VARIABLE!r}])"
    done = subprocess.run(
        [sys.executable, "-c", program],
        env=os.environ | {VARIABLE: "dirty_decay_ms:500"},  # as a parent's Polars leaves it
        capture_output=True,
        text=True,
    )
    assert ("narenas:1" in done.stdout, done.stderr) == (is_tuned, "")
