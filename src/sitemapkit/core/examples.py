"""The notation for a rule's examples, which `explain` prints and the tests run."""

from collections.abc import Mapping

from sitemapkit.core.protocol import NAMESPACE

SHOP = "https://example.com/shop/"
NOTATION = (
    f"An example is the file {SHOP}sitemap.xml, unless [headings] name its files. "
    "The root element around bare entries is left out. `× N` repeats a line or a file, "
    "and {n} counts the repeats."
)


def page(address: str, inside: str = "") -> str:
    """Return a sitemap's entry."""
    return f"<url><loc>{_full(address)}</loc>{inside}</url>"


def child(address: str, inside: str = "") -> str:
    """Return an index's entry."""
    return f"<sitemap><loc>{_full(address)}</loc>{inside}</sitemap>"


def urlset(body: str, attributes: str = "") -> str:
    """Write out the root element, for an example that is about it."""
    return f'<urlset xmlns="{NAMESPACE}"{attributes}>\n{body}\n</urlset>'


def times(line: str, count: int) -> str:
    """Return a line that stands for many."""
    return f"{line} × {count:,}"


def files(contents: Mapping[str, str]) -> str:
    """Join several files. A name may be followed by a comma and how the file is served."""
    return "\n".join(f"[{name}]\n{content}".rstrip() for name, content in contents.items())


def _full(address: str) -> str:
    return address if "//" in address or address.startswith("/") else SHOP + address


PAGE = page("tea")
CHILD = child("a.xml")
INDEX = files({"sitemap.xml": CHILD, "a.xml": PAGE})
