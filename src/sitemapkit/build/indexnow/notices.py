"""Ties IndexNow to a publish: notices are stored before it, and sent after it.

Once the old files are replaced, nothing could tell what changed. So the queue is written first,
with a note of how the top indexes stood. While they still stand so, the publish has not happened.
"""

import zlib
from collections import Counter
from collections.abc import Iterator

import ada_url
import polars as pl

from sitemapkit.build.indexnow.changes import Changes
from sitemapkit.build.indexnow.queue import Notice, Queue
from sitemapkit.build.indexnow.sending import NOT_SENT, OVERFLOW, Sender
from sitemapkit.build.indexnow.settings import DEFAULT_LIMIT, IndexNow, NotifyResult
from sitemapkit.build.previous.published import Published
from sitemapkit.build.previous.readback import content
from sitemapkit.build.publish.destination import Destination
from sitemapkit.build.xml import documents
from sitemapkit.core import table, urltext
from sitemapkit.core.errors import ConfigError, PublishError
from sitemapkit.core.faults import Faults, breach
from sitemapkit.core.findings import Rule
from sitemapkit.core.progress import Progress
from sitemapkit.rules.scope import Scope

_UNPUBLISHED = "unpublished"
_ORIGIN = r"^[^/?#]*//[^/?#]*"

FIRST_BUILD = Rule(
    "indexnow_first_build",
    "advice",
    "IndexNow was not told of a first build this large",
    "Engines take a whole site from its sitemaps. Changes are sent from the next run on.",
)
OTHER_HOST = Rule(
    "indexnow_other_host",
    "warning",
    "IndexNow was not told of URLs that are not on this site",
    "If the other site is yours, pass --cross-site, and serve the key file at its root.",
)


class Notifier:
    """Use it only while holding the folder."""

    def __init__(self, folder: Destination, settings: IndexNow) -> None:
        if not isinstance(settings, IndexNow):
            raise ConfigError("Give indexnow as sitemapkit.IndexNow(key).")
        self._place, self._settings = folder.place, settings
        self._queue = Queue(folder)
        self._faults = Faults()

    def prepare(self, changes: Changes | None, scope: Scope) -> None:
        """Write the key file, and store the notices of the publish that comes next."""
        self.write_key()
        if changes is None or not (total := len(changes)):
            return
        if not changes.matches and total > max(self._settings.limit, DEFAULT_LIMIT):
            self._faults.add(breach(FIRST_BUILD, scope.base, None, f"{total:,} URLs"))
            return
        if (over := total - self._settings.backlog) > 0:
            self._faults.add(breach(OVERFLOW, scope.base, None, f"{over:,} URLs"))
        self._queue.leave_note(_UNPUBLISHED, _checksum(self._tops()))
        self._queue.add(self._by_key_file(changes.urls(self._settings.backlog), scope))

    def write_key(self) -> None:
        """Put the key file in the folder, unless it is there."""
        key, name = self._settings.key.encode(), f"{self._settings.key}.txt"
        try:
            if not self._place.stats([name]):
                self._queue.store(name, key)
            elif self._place.read(name, size=200).strip(b"\xef\xbb\xbf \r\n") != key:
                raise PublishError(
                    f"{self._place.address('KEY.txt')}, named after the IndexNow key, holds "
                    "something else. Delete it, or choose another key."
                )
        except OSError as error:  # its words, and so its traceback, name the file
            reason = str(error).replace(self._settings.key, "KEY")
            raise PublishError(f"Cannot write the IndexNow key file: {reason}") from None

    def require_published(self) -> None:
        """Refuse to go on if the run that stored notices was cut short before its publish ended."""
        if (before := self._queue.note(_UNPUBLISHED)) is None:
            return
        tops = self._tops()
        if _checksum(tops) == before or any(documents.read_checksums(top)[1] for top in tops):
            raise PublishError(
                f"The last run in {self._place.address()} stopped before it had published, so "
                "nothing was sent. Run it again: it will publish, and then send."
            )

    def send(self, progress: Progress) -> NotifyResult:
        """Send what waits, now that it is published."""
        try:
            self._queue.leave_note(_UNPUBLISHED, None)
        except OSError as error:
            self._faults.add(breach(NOT_SENT, "the queue", None, str(error)))
            return NotifyResult(0, 0, self._queue.waiting, self._faults.findings())
        return Sender(self._queue, self._settings, self._faults).run(progress)

    def _tops(self) -> list[bytes]:
        return [content(self._place, name) for name in sorted(Published(self._place).tops)]

    def _by_key_file(self, batches: Iterator[pl.Series], scope: Scope) -> Iterator[Notice]:
        """Our key file covers its own folder. Any other URL needs one at its site's root."""
        roots = {origin.partition("//")[2]: f"{origin}/" for origin in reversed(scope.origins)}
        _, _, own_host, own_path = scope.base.split("/", 3)
        strangers: Counter[str] = Counter()
        for batch in batches:
            urls = batch.drop_nulls()
            rows = pl.DataFrame({"origin": urls.str.extract(_ORIGIN, 0), "url": urls})
            for (spelt,), group in rows.partition_by("origin", as_dict=True).items():
                origin = _origin(spelt or "")
                if (host := origin.partition("//")[2]) not in roots:
                    strangers[origin or "no host"] += group.height
                    continue
                # `split` keeps URLs as they were written, but a call needs them encoded.
                paths = urltext.encode(table.before(group["url"].str.strip_prefix(spelt), "#"))
                covered = paths.str.starts_with(own_path and f"/{own_path}") & (host == own_host)
                yield Notice(scope.base, True, origin + paths.filter(covered))
                yield Notice(roots[host], False, origin + paths.filter(~covered))
        for origin, count in strangers.most_common(OTHER_HOST.shown):
            self._faults.add(breach(OTHER_HOST, origin, None, f"{count:,} URLs"))


def _origin(spelt: str) -> str:
    is_web = spelt.lower().startswith(("http://", "https://")) and ada_url.check_url(spelt)
    return ada_url.URL(spelt).origin if is_web else ""


def _checksum(tops: list[bytes]) -> int:
    return zlib.crc32(b"".join(tops))
