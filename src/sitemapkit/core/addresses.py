"""What users give to say where something is. Importing this loads no engine."""

import os
import re

Address = str | os.PathLike[str]
NOWHERE = "https://unknown.invalid/"
"""Stands in for a site whose address nothing tells."""


def is_live(address: str) -> bool:
    """Tell whether an address is on the web."""
    return bool(re.match(r"(?i)https?://", address))


def origin_of(url: str) -> str:
    """Return a URL up to the slash after its host, as it is spelt."""
    return "/".join(url.split("/", 3)[:3])
