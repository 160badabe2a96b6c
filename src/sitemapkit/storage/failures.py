"""Words what goes wrong in object storage.

obstore's own messages are never passed on: they quote requests and replies, and so can hold a
signed address or an access key.
"""

import contextlib
import errno
import os
import re
from collections.abc import Iterator

import ada_url
from obstore import exceptions

from sitemapkit.core.errors import ConfigError
from sitemapkit.storage.place import Conflict, StoreError

_CREDENTIALS = {
    "s3": "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
    "gs": "GOOGLE_SERVICE_ACCOUNT or GOOGLE_APPLICATION_CREDENTIALS",
    "az": "AZURE_STORAGE_ACCOUNT_NAME and AZURE_STORAGE_ACCOUNT_KEY",
}
_ENDPOINTS = {
    "s3": ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT"),
    "gs": ("GOOGLE_BASE_URL",),
    "az": ("AZURE_STORAGE_ENDPOINT", "AZURE_ENDPOINT"),
}
_SENT_IN_HEADERS = ("AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", "AWS_REGION", "AWS_DEFAULT_REGION")
_NO_BUCKET = ("NoSuchBucket", "ContainerNotFound", "InvalidBucketName")
_WRONG_REGION = ("AuthorizationHeaderMalformed", "PermanentRedirect")
_BAD_TOKEN = ("ExpiredToken", "InvalidToken")
_REQUEST = re.compile(r"performing [A-Z]+ (https?://)(?:[^/\s]*@)?([^/?\s]+)([^?\s]*)")
_SIGN_IN = re.compile(r"(?i)token request|/(?:api|oauth2|default)/(?:v2.0/)?token\b")


def check_settings(scheme: str) -> None:
    """Refuse the mistakes in the environment on which obstore would panic."""
    for name in _ENDPOINTS[scheme]:
        value = os.environ.get(name)
        if value is not None and not (
            re.fullmatch(r"https?://[!-~]+", value) and ada_url.check_url(value)
        ):
            raise ConfigError(f"{name} must be a full address, such as https://store.example.com.")
    for name in _SENT_IN_HEADERS if scheme == "s3" else ():
        if not re.fullmatch(r"[!-~]*", os.environ.get(name, "")):
            raise ConfigError(f"{name} holds a space, a line break or a letter outside ASCII.")


@contextlib.contextmanager
def worded(address: str) -> Iterator[None]:
    """Turn a failure into a `Conflict`, a FileNotFoundError or a `StoreError`."""
    try:
        yield
    except (exceptions.AlreadyExistsError, exceptions.PreconditionError):
        raise Conflict(f"{address} was changed by someone else meanwhile. Run again.") from None
    except (exceptions.BaseError, FileNotFoundError, NotImplementedError) as error:
        found = re.search(r"<Code>(\w{1,60})</Code>", str(error))
        code = found[1] if found else ""
        if isinstance(error, FileNotFoundError) and code not in _NO_BUCKET:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), address) from None
        raise StoreError(f"{address}: {_cause(error, code, address[:2])}") from None


def is_cut_off(error: Exception) -> bool:
    """Tell whether a request's connection was made, and then broke."""
    text = str(error)
    return "HTTP error" in text and not re.search(r"kind: (?:Connect|Timeout)\b", text)


def _cause(error: Exception, code: str, scheme: str) -> str:
    text = str(error)
    request, status = _REQUEST.search(text), re.search(r"status code: (\d{3})", text)
    number = int(status[1]) if status else 0
    reply = f"HTTP {number} {code}".strip()
    if _SIGN_IN.search(text):
        return f"no credentials were found or accepted. Set {_CREDENTIALS[scheme]}."
    if code in _NO_BUCKET or number == 404:
        return f"there is no such bucket ({reply}). Fix its name, or create it first."
    if code in _WRONG_REGION or "redirect without LOCATION" in text:
        return "the bucket is in another region. Set AWS_REGION to the bucket's own."
    if code == "RequestTimeTooSkewed":
        return "the store refuses requests because this machine's clock is wrong. Set the clock."
    if number in (401, 403) or code in _BAD_TOKEN:
        return (
            f"access was refused ({reply}). Check {_CREDENTIALS[scheme]}, and their rights: "
            "to list and read, and for --out also to write and delete."
        )
    if number == 501 or isinstance(error, NotImplementedError | exceptions.NotSupportedError):
        return "the store lacks a call that is needed, such as conditional writes."
    if number:
        return f"the store answered {reply}. Try again later."
    if request or "body" in text:
        detail = re.search(r'Os \{[^}]*message: "([\w ]+)"|(TimedOut|dns error|Certificate)', text)
        reason = f" ({detail[1] or detail[2]})" if detail else ""
        return (
            f"{request[1] + request[2] if request else 'the store'} gave no whole answer{reason}. "
            f"Check the network and {_ENDPOINTS[scheme][0]}."
        )
    return (
        f"the settings or the reply cannot be used. Check {_CREDENTIALS[scheme]}, "
        f"and {_ENDPOINTS[scheme][0]} if it is set."
    )
