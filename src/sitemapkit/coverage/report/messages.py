"""Marks English text for the catalogues, where it is translated later. This loads no library."""

from typing import NamedTuple

LANGUAGES = ("en", "ru", "az")


class Plural(NamedTuple):
    """A message whose form depends on the number in its `count` placeholder."""

    one: str
    many: str


def N_(message: str) -> str:
    """Mark a message, and return it unchanged. The name is gettext's convention."""
    return message
