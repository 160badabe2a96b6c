"""How long work tells its caller where it is."""

from collections.abc import Callable

Progress = Callable[[str, int], None]
"""Called with what is being counted, such as "rows read", and the count so far."""


def silent(what: str, count: int) -> None:
    """Ignore progress."""
