"""Asks libxml2 whether XML is well-formed, building no tree."""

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


def first_fault(document: bytes) -> Fault | None:
    """Return the first fault, or None. Undeclared prefixes are left to the caller."""
    parser = etree.XMLParser(  # type: ignore[call-overload]
        target=_Nothing(), resolve_entities=False, load_dtd=False, no_network=True, encoding="utf-8"
    )
    try:
        etree.fromstring(document, parser)
    except etree.XMLSyntaxError:
        for error in parser.error_log.filter_from_fatals():
            return Fault(error.line, error.message.strip())
    return None
