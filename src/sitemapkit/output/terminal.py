"""Keeps users' text from giving commands to a terminal. Importing this loads no engine."""

import io
import re
from typing import IO, TYPE_CHECKING, cast

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_COMMANDS = "\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069"
_IN_A_LINE = re.compile(f"[{_COMMANDS}\t\n\ud800-\udfff]")
_IN_A_STREAM = re.compile(f"(?!\r\n)[{_COMMANDS}]")


def plain(text: str) -> str:
    """Spell out the characters that a terminal would obey rather than show."""
    return _IN_A_LINE.sub(_spelled_out, text)


def terminal_safe(file: IO[bytes]) -> IO[bytes]:
    """Return the file or, if it is a terminal, a filter that spells such characters out."""
    return cast(IO[bytes], _Filter(file)) if file.isatty() else file


def _spelled_out(found: re.Match[str]) -> str:
    return ascii(found[0])[1:-1]


class _Filter(io.BufferedIOBase):
    def __init__(self, terminal: IO[bytes]) -> None:
        self._terminal = terminal

    def write(self, data: "ReadableBuffer") -> int:
        given = bytes(data)
        text = _IN_A_STREAM.sub(_spelled_out, given.decode(errors="backslashreplace"))
        self._terminal.write(text.encode())
        self._terminal.flush()
        return len(given)

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._terminal.fileno()
