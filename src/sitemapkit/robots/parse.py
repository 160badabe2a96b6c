"""Parses robots.txt as Google does: RFC 9309, and the common misspellings."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import quote

MAX_BYTES = 512_000  # Google reads no further

_BYTE_ORDER_MARK = re.compile(rb"^\xef(?:\xbb\xbf?)?")
_KEYS = re.compile(
    rb"(?i)(?P<agent>user[- ]?agent)|(?P<allow>allow)|(?P<sitemap>site-?map)|(?P<delay>crawl-delay)"
    rb"|(?P<disallow>diss?all?ow|diasllow|disallaw)"
)
_AGENT = re.compile(r"\*(?!\S)|\d*[a-z_-]*")
_ASCII = bytes(range(128))


@dataclass
class _Group:
    agents: set[str] = field(default_factory=set)
    rules: list[tuple[bool, str]] = field(default_factory=list)


class RobotsTxt:
    """One robots.txt. Pass more than `MAX_BYTES` of a long one, so that `is_cut` can tell."""

    def __init__(self, data: bytes) -> None:
        self.is_cut = len(data) > MAX_BYTES
        self.sitemaps: list[str] = []
        self._groups: list[_Group] = []
        self._delays: dict[str, float] = {}
        without_delay: set[str] = set()
        for key, value in _lines(data[:MAX_BYTES]):
            text = value.decode(errors="replace")
            if key == "sitemap" and text:
                self.sitemaps.append(text)
            elif key == "agent":
                if not self._groups or self._groups[-1].rules:
                    self._groups.append(_Group())
                    without_delay.clear()
                self._groups[-1].agents.add(_agent_name(text))
                without_delay.add(_agent_name(text))
            elif key == "delay":
                with contextlib.suppress(ValueError):
                    self._delays |= dict.fromkeys(without_delay, float(text))
                    without_delay.clear()
            elif key in ("allow", "disallow") and self._groups:
                self._groups[-1].rules.append((key == "allow", quote(value, _ASCII)))
        self._agents = {name for group in self._groups for name in group.agents if name}

    def group_for(self, agent: str) -> str:
        """Return the name of the group that a crawler obeys."""
        return next((name for name in agent_names(agent) if name in self._agents), "*")

    def rules(self, agent: str) -> Iterator[tuple[bool, str]]:
        """Yield a crawler's patterns, each after whether it allows."""
        name = self.group_for(agent)
        for group in self._groups:
            for allows, pattern in group.rules if name in group.agents else ():
                if pattern:
                    yield allows, pattern
                folder, slash, file = pattern.rpartition("/")
                if allows and slash and file.startswith("index.htm"):
                    yield True, f"{folder}/$"

    def crawl_delay(self, agent: str) -> float:
        """Return the seconds that a crawler is asked to leave between requests."""
        return self._delays.get(self.group_for(agent), 0.0)


def agent_names(agent: str) -> list[str]:
    """Return the names that a crawler obeys, its own first and then its family's."""
    name = _agent_name(agent)
    return [name, *re.findall("^(?:googlebot|yandex|baiduspider)(?=.)", name)]


def _agent_name(text: str) -> str:
    found = _AGENT.match(text.strip().lower())
    assert found
    return found[0]


def _lines(data: bytes) -> Iterator[tuple[str | None, bytes]]:
    """Yield the kind and value of each known line. Two words need no colon between them."""
    for whole in _BYTE_ORDER_MARK.sub(b"", data).splitlines():
        line = whole.partition(b"#")[0].strip()
        parts = line.split(b":", 1) if b":" in line else line.split()
        if len(parts) == 2 and (key := _KEYS.match(parts[0])):
            yield key.lastgroup, parts[1].strip()
