"""The agency's name, logo and comment at the top of a report."""

import base64
import re
from dataclasses import dataclass
from pathlib import Path

from lxml import etree

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError

MAX_LOGO_BYTES = 2 * 2**20
_PICTURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}
_SVG = "{http://www.w3.org/2000/svg}svg"


@dataclass(frozen=True)
class Letterhead:
    """`logo` is a data URL, and `comment` has one text for each paragraph."""

    agency: str
    logo: str
    comment: tuple[str, ...]


def letterhead(agency: str | None, logo: Address | None, comment: str | None) -> Letterhead:
    """Read the logo, and split the comment at its empty lines."""
    paragraphs = (each.strip() for each in re.split(r"\n\s*\n", comment or ""))
    return Letterhead(
        (agency or "").strip(), embedded_logo(logo) if logo else "", tuple(filter(None, paragraphs))
    )


def embedded_logo(path: Address) -> str:
    """Return a picture file as a data URL."""
    if "://" in str(path):
        raise ConfigError("The logo is a web address. Save the picture, and name that file.")
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_LOGO_BYTES + 1)
    except OSError as error:
        raise ConfigError(
            f"Cannot read the logo {path}: {error.strerror}. Correct its path, or leave it out."
        ) from error
    if len(content) > MAX_LOGO_BYTES:
        raise ConfigError(
            f"The logo {path} is over {MAX_LOGO_BYTES // 2**20} MiB. Save a smaller copy: "
            "it is shown about 50 pixels high."
        )
    kinds = (kind for kind, start in _PICTURES.items() if re.match(start, content, re.DOTALL))
    if (kind := next(kinds, None)) is None:
        _check_svg(path, content)
    return f"data:{kind or 'image/svg+xml'};base64,{base64.b64encode(content).decode()}"


def _check_svg(path: Address, content: bytes) -> None:
    try:
        root = etree.fromstring(content, etree.XMLParser(resolve_entities="internal"))
    except etree.XMLSyntaxError:
        root = None
    if root is None or root.tag != _SVG:
        raise ConfigError(
            f"The logo {path} is not a PNG, JPEG, GIF, WebP or SVG picture. Save it as one of them."
        )
    # An <img> runs no script, but a reader may open the picture by itself.
    active = "//*[local-name()='script' or local-name()='iframe'] | //@*[starts-with(name(), 'on')]"
    values = ("".join(value.lower().split()) for value in root.xpath("//@*"))
    if root.xpath(active) or any("javascript:" in value for value in values):
        raise ConfigError(f"The logo {path} holds a script. Save it as a plain SVG, or as a PNG.")
