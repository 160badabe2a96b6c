"""What the user asks of IndexNow, and what came of it. Importing this loads no engine."""

import re
from dataclasses import dataclass, field

from sitemapkit.core.errors import ConfigError
from sitemapkit.core.findings import Finding

URLS_A_CALL = 10_000
DEFAULT_LIMIT = 100_000
BACKLOG = 1_000_000
DEFAULT_ENDPOINT = "api.indexnow.org"
_HOSTS = {"bing": "www.bing.com", "yandex": "yandex.com"}
_ADDRESS = re.compile(r"https?://(?:[\w-]+(?:\.[\w-]+)*|\[[\w:]+])(?::\d+)?/\S*")


@dataclass(frozen=True)
class IndexNow:
    """A request for notices. `endpoint` is `bing`, `yandex`, a host or a full address.

    A run sends at most `limit` URLs, and the rest wait for the next.
    """

    key: str = field(repr=False)
    endpoint: str = DEFAULT_ENDPOINT
    limit: int = DEFAULT_LIMIT

    def __post_init__(self) -> None:
        if not (isinstance(self.key, str) and re.fullmatch(r"[A-Za-z0-9-]{8,128}", self.key)):
            raise ConfigError(
                "IndexNow needs a key of 8 to 128 Latin letters, digits and hyphens. Make one up, "
                "keep it, and give it as --indexnow-key or SITEMAPKIT_INDEXNOW_KEY."
            )
        if not (isinstance(self.endpoint, str) and _ADDRESS.fullmatch(self.url)) or (
            self.endpoint.isalpha() and self.endpoint.lower() not in _HOSTS  # an unknown engine
        ):
            raise ConfigError("--indexnow-endpoint takes bing, yandex, a host or a full address.")
        if not isinstance(self.limit, int) or self.limit < 0:
            raise ConfigError("--indexnow-limit must be a whole number of URLs, from 0.")

    @property
    def url(self) -> str:
        """The address that takes the calls."""
        given = _HOSTS.get(self.endpoint.lower(), self.endpoint).rstrip("/")
        url = given if "://" in given else f"https://{given}"
        return url if url.count("/") > 2 else f"{url}/indexnow"

    @property
    def backlog(self) -> int:
        """The most URLs that may wait."""
        return max(BACKLOG, self.limit)


@dataclass(frozen=True)
class NotifyResult:
    """`sent` URLs were accepted in `calls` calls, and `waiting` are kept for a later run.

    `key_pending` means that the engine answered 202: it has not checked the key yet.
    """

    sent: int
    calls: int
    waiting: int
    findings: tuple[Finding, ...]
    key_pending: bool = False

    @property
    def ok(self) -> bool:
        """True if no call failed."""
        return all(finding.severity != "error" for finding in self.findings)
