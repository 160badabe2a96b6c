"""How a call to a search engine fails, split by what the caller does next."""

from sitemapkit.core.errors import SitemapkitError


class AccessError(SitemapkitError):
    """The credentials, the project or the property must change before any call can work."""

    kind = "access"


class NoCredentialsError(AccessError):
    """None were given, and nobody has logged in."""


class QuotaError(SitemapkitError):
    """The engine takes no more calls for now."""

    kind = "quota"


class CallError(SitemapkitError):
    """One call failed, which says nothing about the page. `status` is 0 if no reply came."""

    kind = "source"

    def __init__(self, status: int, message: str, wait: float | None = None) -> None:
        super().__init__(f"HTTP {status}: {message}" if status else message)
        self.status = status
        self.wait = wait
