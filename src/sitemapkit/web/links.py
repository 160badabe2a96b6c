"""Where a link leads."""

import ada_url


def join(base: str, reference: str) -> str | None:
    """Return the absolute address of any kind that a reference stands for, if it is valid."""
    try:
        return ada_url.join_url(base, reference)
    except ValueError:
        return None


def resolve(base: str, reference: str) -> str | None:
    """Return the web address that a reference leads to, with no password and no fragment."""
    try:
        url = ada_url.URL(reference, base)
    except ValueError:
        return None
    if url.protocol not in ("http:", "https:"):
        return None
    url.username = url.password = url.hash = ""
    return url.href
