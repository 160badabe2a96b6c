"""The notices that wait, as hidden files beside the sitemaps: one file for each call.

They are in the output folder so that they share its lock and outlive the machine that made them.
They hold URLs and never the key. Their names and content are a stored format.
"""

import contextlib
import io
import re
import time
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import polars as pl
from isal import igzip

from sitemapkit.build.indexnow.settings import URLS_A_CALL
from sitemapkit.build.publish.destination import Destination

PREFIX = ".sitemapkit-indexnow."
_NAME = re.compile(re.escape(PREFIX) + r"(\d+)-(\d+)-(\d+)\.json\.gz")
_SCHEMA = pl.Schema({"folder": pl.String(), "has_key": pl.Boolean(), "urls": pl.List(pl.String)})


@dataclass(frozen=True)
class Notice:
    """URLs of one host. `folder` is the address of the folder whose key file covers them.

    `has_key` says that this is the output folder, so that we wrote that file ourselves.
    """

    folder: str
    has_key: bool
    urls: pl.Series


class WaitingCall(NamedTuple):
    """A waiting call: the number of the run that made it, its own number, and its size."""

    run: int
    number: int
    urls: int

    @property
    def name(self) -> str:
        """The name of its file."""
        return f"{PREFIX}{self.run}-{self.number}-{self.urls}.json.gz"


class Queue:
    """Use it only while holding the folder."""

    def __init__(self, folder: Destination) -> None:
        self._folder = folder
        names = filter(None, map(_NAME.fullmatch, folder.place.names(PREFIX)))
        self.calls = [WaitingCall(*map(int, name.groups())) for name in names]
        """The latest run first, so that a backlog never holds up today's changes."""
        self.calls.sort(key=lambda call: (-call.run, call.number))

    @property
    def waiting(self) -> int:
        """How many URLs wait."""
        return sum(call.urls for call in self.calls)

    def add(self, notices: Iterable[Notice]) -> None:
        """Store one run's notices durably."""
        run = max((call.run for call in self.calls), default=0) + 1
        drafts = {}
        for number, notice in enumerate(_calls(notices)):
            call = WaitingCall(run, number, len(notice.urls))
            drafts[call] = self._draft(call.name, _compressed(notice))
        self._put({call.name: draft for call, draft in drafts.items()})
        self.calls[:0] = drafts

    def read(self, call: WaitingCall) -> Notice | None:
        """Return a waiting notice, or None if its file is damaged."""
        data = self._folder.place.read(call.name)
        with contextlib.suppress(zlib.error, pl.exceptions.PolarsError):
            rows = pl.read_ndjson(io.BytesIO(zlib.decompress(data, wbits=31)), schema=_SCHEMA)
            if rows.drop_nulls().height == 1:
                return Notice(rows["folder"][0], rows["has_key"][0], rows["urls"][0])
        return None

    def shorten(self, call: WaitingCall, rest: Notice) -> None:
        """Keep only the part of a notice that was not sent."""
        shorter = call._replace(urls=len(rest.urls))
        self.store(shorter.name, _compressed(rest))
        self.calls.insert(self.calls.index(call), shorter)
        self.drop(call)

    def drop(self, call: WaitingCall) -> None:
        """Forget a notice."""
        self._folder.remove([call.name])
        self.calls.remove(call)

    def store(self, name: str, content: bytes) -> None:
        """Put one file in the folder durably."""
        self._put({name: self._draft(name, content)})

    def note(self, topic: str) -> int | None:
        """Return a number that an earlier run left."""
        with contextlib.suppress(FileNotFoundError, ValueError):
            return int(self._folder.place.read(PREFIX + topic))
        return None

    def leave_note(self, topic: str, number: int | None) -> None:
        """Leave a number for a later run; None takes it away."""
        if number is None:
            self._folder.remove([PREFIX + topic])
        else:
            self.store(PREFIX + topic, b"%d" % number)

    def _draft(self, name: str, content: bytes) -> Path:
        (draft := self._folder.stage / name).write_bytes(content)
        return draft

    def _put(self, drafts: dict[str, Path]) -> None:
        self._folder.seal(drafts.values(), time.time_ns())
        self._folder.put(drafts)


def _calls(notices: Iterable[Notice]) -> Iterator[Notice]:
    """Regroup notices of any size into as few calls as will do."""
    rests: dict[tuple[str, bool], pl.Series] = {}
    for notice in notices:
        group = notice.folder, notice.has_key
        urls = pl.concat([rests.get(group, notice.urls.clear()), notice.urls])
        while len(urls) >= URLS_A_CALL:
            yield Notice(*group, urls.head(URLS_A_CALL))
            urls = urls.slice(URLS_A_CALL)
        rests[group] = urls
    yield from (Notice(*group, urls) for group, urls in rests.items() if len(urls))


def _compressed(notice: Notice) -> bytes:
    row = {"folder": notice.folder, "has_key": notice.has_key, "urls": notice.urls.implode()}
    return bytes(igzip.compress(pl.DataFrame(row).write_ndjson().encode(), mtime=0))
