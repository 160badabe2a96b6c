"""Runs commands in turn, and reports them as ratios."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

BASE_URL = "https://shop.example.com/"
PEERS = Path(__file__).parent / "peers"


@dataclass(frozen=True)
class Command:
    """`before` runs untimed ahead of each round. `exits` are the codes that mean it worked."""

    name: str
    arguments: Sequence[object]
    before: Callable[[], object] = lambda: None
    exits: Sequence[int] = (0,)
    peer: bool = False


@dataclass(frozen=True)
class Timing:
    """The median wall time, and the highest peak of memory."""

    name: str
    seconds: float
    mebibytes: float


@dataclass(frozen=True)
class Bench:
    """What a case is given. Inputs stay in `folder` between runs."""

    folder: Path
    size: int
    rounds: int
    peer_rounds: int
    shapes: Sequence[str]
    only: Sequence[str] = ()
    schema: Path | None = None

    def picked(self, names: Collection[str]) -> list[str]:
        """Return those of the names that the user picked, or all if they picked none of them."""
        return [name for name in names if name in self.only] or list(names)

    def cached(self, name: str, make: Callable[[Path], object]) -> Path:
        """Return an input of this size, making it first if need be."""
        path = self.folder / f"{self.size}-{name}"
        if not path.exists():
            draft = self.scratch(f"draft-{name}")
            make(draft)
            draft.rename(path)
        return path

    def scratch(self, name: str) -> Path:
        """Return a path at which nothing is."""
        path = self.folder / name
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        return path

    def compare(self, title: str, reference: Command, *others: Command) -> list[Timing]:
        """Time the commands in alternation, and print each against the first."""
        commands = (reference, *others)
        runs: list[list[tuple[float, float]]] = [[] for _ in commands]
        for number in range(self.rounds):
            for command, results in zip(commands, runs, strict=True):
                if not command.peer or number < self.peer_rounds:
                    results.append(_run(command))
        timings = [
            Timing(command.name, statistics.median(t for t, _ in r), max(m for _, m in r))
            for command, r in zip(commands, runs, strict=True)
        ]
        print(f"\n{title}, {self.size:,} URLs")
        for each in timings:
            ratio = timings[0].seconds / each.seconds
            print(
                f"  {each.name:32} {each.seconds:7.2f} s {each.mebibytes:6.0f} MiB "
                f"{ratio:6.2f}x the speed {1 / ratio:6.2f}x the time",
                flush=True,
            )
        return timings


def sitemapkit(*arguments: object) -> list[object]:
    """Return a command line of ours."""
    return [sys.executable, "-m", "sitemapkit", *arguments]


def peer(script: str, *arguments: object) -> list[object]:
    """Return a command line for a script in `peers`."""
    return [sys.executable, PEERS / script, *arguments]


def go_peer(driver: str) -> str | None:
    """Return the path of a Go driver from `peers`, if it has been compiled and is on the PATH."""
    if not (path := shutil.which(driver)):
        print(f"{driver} is not on the PATH, so the peer is the Python one.")
    return path


def execute(arguments: Sequence[object]) -> None:
    """Run a command that prepares an input."""
    subprocess.run(list(map(str, arguments)), check=True, capture_output=True)


def _run(command: Command) -> tuple[float, float]:
    command.before()
    os.sync()
    with tempfile.TemporaryFile() as errors:
        # A child's peak memory starts from its parent's, so a small process stands in between.
        launcher = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command.arguments)]
        done = subprocess.run(launcher, stdout=subprocess.PIPE, stderr=errors, check=True)
        code, seconds, peak = done.stdout.split()
        if int(code) not in command.exits:
            errors.seek(0)
            sys.exit(f"{command.name} exited with {int(code)}:\n{errors.read().decode()[-2000:]}")
    return float(seconds), int(peak) / (1 << 20 if sys.platform == "darwin" else 1 << 10)


_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(os.waitstatus_to_exitcode(status), time.perf_counter() - start, usage.ru_maxrss)
"""
