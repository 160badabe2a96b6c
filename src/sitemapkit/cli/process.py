"""What the command does to its whole process, and a library must not do to its host's."""

import contextlib
import ctypes
import io
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import NoReturn

from sitemapkit.core import allocator, drafts
from sitemapkit.output.terminal import terminal_safe

# Seconds after a signal: until other threads are no longer waited for, and until a main thread
# that is stuck in native code is given up.
WAIT_FOR_THREADS = 1.0
WAIT_FOR_MAIN = 3.0
_REPEAT_EVERY = 0.1
_M_ARENA_MAX = -8  # from glibc's malloc.h


@contextlib.contextmanager
def owned() -> Iterator[None]:
    """Set the process up, and let a signal end the block quietly once it has cleaned up."""
    allocator.prefer_reuse()
    _limit_malloc_arenas()
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # a scheduler may start it with none
            setattr(sys, name, Path(os.devnull).open("r+", encoding="utf-8"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a Windows pipe's code page may lack Cyrillic
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if sys.stdout.isatty():
        sys.stdout = io.TextIOWrapper(
            terminal_safe(sys.stdout.buffer), "utf-8", "backslashreplace", line_buffering=True
        )
    stop = _Stop()
    try:
        stop.listen()
        yield
    finally:
        # Whatever was raised: an import or Polars may have turned the interrupt into an error.
        if stop.number:
            stop.exit()


def _limit_malloc_arenas() -> None:
    """glibc would give each thread an arena, and each would keep the buffers that it has freed."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, max((os.cpu_count() or 1) // 2, 1))


class _Stop:
    """Turns the signals that ask a process to end into KeyboardInterrupt.

    A handler alone is not enough. Polars makes blocked calls resume after Ctrl-C, so the handler
    would not run; a destructor swallows what it raises; and a pool waits for threads that hang on
    a server. So a thread receives the signal too, and repeats it until the process has ended.
    """

    def __init__(self) -> None:
        self.number = 0
        self._first_signal_at = self._last_signal_at = 0.0
        self._wakeup_reader, self._wakeup_writer = socket.socketpair()

    def listen(self) -> None:
        self._wakeup_writer.setblocking(False)
        signal.set_wakeup_fd(self._wakeup_writer.fileno(), warn_on_full_buffer=False)
        stop_signals = [signal.SIGINT]
        if sys.platform != "win32":
            stop_signals.append(signal.SIGHUP)
        for number in stop_signals:
            if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                signal.signal(number, self._interrupt)
        signal.signal(signal.SIGTERM, self._interrupt)
        threading.Thread(target=self._repeat_signal, daemon=True).start()

    def exit(self) -> NoReturn:
        drafts.discard()
        os._exit(128 + self.number)  # a plain exit would wait for every thread

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        self._last_signal_at = time.monotonic()
        if not self._first_signal_at:
            self.number, self._first_signal_at = self.number or number, self._last_signal_at
            sys.unraisablehook = lambda _: None
        elif sys.exception() is not None:
            # Cleaning up goes on, unless it only waits for threads or Ctrl-C is pressed again.
            is_joining = frame is not None and frame.f_code.co_qualname.startswith("Thread.")
            is_early = self._last_signal_at < self._first_signal_at + WAIT_FOR_THREADS
            if is_early or not (is_joining or number == signal.SIGINT):
                return
        raise KeyboardInterrupt

    def _repeat_signal(self) -> None:
        number = self._wakeup_reader.recv(1)[0]
        self.number, self._last_signal_at = self.number or number, time.monotonic()
        while time.monotonic() < self._last_signal_at + WAIT_FOR_MAIN:
            time.sleep(_REPEAT_EVERY)
            if sys.platform == "win32":
                signal.raise_signal(signal.SIGTERM)
            else:
                signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        self.exit()
