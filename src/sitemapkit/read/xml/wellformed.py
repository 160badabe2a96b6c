"""Asks libxml2 whether XML is well-formed, building no tree."""

import contextlib
import threading
from dataclasses import dataclass

from lxml import etree


@dataclass(frozen=True)
class Fault:
    """The first place where a document stops being XML."""

    line: int
    message: str


class _Nothing:
    def close(self) -> None:
        """Take no events, so that the parser never calls back into Python."""


class _Parser(threading.local):
    """One for each thread, since making a parser costs more than parsing an entry."""

    def __init__(self) -> None:
        self.own = etree.XMLParser(  # type: ignore[call-overload]
            target=_Nothing(),
            resolve_entities=False,
            load_dtd=False,
            no_network=True,
            encoding="utf-8",
        )


_parser = _Parser()


def first_fault(document: bytes) -> Fault | None:
    """Return the first fault, or None. Undeclared prefixes are left to the caller."""
    with contextlib.suppress(etree.XMLSyntaxError):
        etree.fromstring(document, _parser.own)
    for error in _parser.own.error_log:
        if error.level == etree.ErrorLevels.FATAL or error.type == etree.ErrorTypes.NS_ERR_QNAME:
            return Fault(error.line, error.message.strip())
    return None
