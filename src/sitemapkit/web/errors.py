"""Why a download failed. Importing this loads no HTTP client."""


class FetchError(Exception):
    """A download failed. The message says why, and holds no secret."""


class TooSlow(FetchError):
    """The reply missed its deadline."""


class OtherSite(FetchError):
    """The address, or a redirect, leads to a host that the user has not allowed."""


class BadRedirect(FetchError):
    """The redirects form a loop, are too many, or lead off the web."""


class Refused(FetchError):
    """The server answered, but not with 200. `wait` is its Retry-After, in seconds."""

    def __init__(self, status: int, reason: str, wait: float) -> None:
        self.status, self.wait = status, wait
        self.is_final = status < 500 and status != 429
        later = f"; it asks for a wait of {wait:.0f} s" if wait else ""
        super().__init__(f"HTTP {status} {reason}{later}")
