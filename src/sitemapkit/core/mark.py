"""The comment that says a file is ours, and the names of our files.

Published files are the only state, so everything here is a stored format.
"""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote

from sitemapkit.core.errors import ConfigError, SourceError

FORMAT = 1
HEAD_BYTES = 4096  # the mark, and the root tag of a file that we built, lie within these
LONGEST_SECTION = 200
TOP_INDEX = "sitemap.xml"
TOP_INDEX_NAME = re.compile(r"sitemap(?:\.(?P<number>\d+))?\.xml")
PART_NAME = re.compile(r"sitemap-(?P<slug>[a-z0-9_-]+)-(?P<number>\d+)\.xml(?:\.gz)?")
INDEX_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}\.xml(?:\.gz)?")
BRIDGE_NAME = re.compile(r"sitemap\.moving\.(?P<number>\d+)\.xml")

_MARK = re.compile(rb"<!-- sitemapkit format=(\d+) ([^>]*?) -->")


@dataclass(frozen=True)
class Mark:
    """`file` is the name it was written under, so that someone's copy is not taken for ours.

    `lines` says that each entry is one line that starts with its `loc`, and `digests` that entries
    may hold a digest of their page's content.
    """

    file: str
    section: str | None = None
    lines: bool = False
    digests: bool = False

    @property
    def is_top_index(self) -> bool:
        """Only the top indexes and the bridges belong to no section."""
        return not self.section and can_be_top_index(self.file)

    def __str__(self) -> str:
        if self.section and len(self.section) > LONGEST_SECTION:
            raise ConfigError(
                f"The section name {self.section[:40]!r}… has over {LONGEST_SECTION} characters. "
                "Shorten it, or name the section by a rule."
            )
        words = {"file": self.file, "section": self.section, "entries": self.lines and "lines"}
        words["content"] = self.digests and "digests"
        text = " ".join(f"{key}={quote(value, safe='')}" for key, value in words.items() if value)
        return f"<!-- sitemapkit format={FORMAT} {text.replace('--', '-%2D')} -->"


def find_mark(prolog: bytes, address: str) -> Mark | None:
    """Read the mark from the start of a file, if it has one."""
    found = _MARK.search(prolog)
    if not found:
        return None
    if int(found[1]) > FORMAT:
        raise SourceError(f"{address} was written by a newer sitemapkit. Upgrade sitemapkit.")
    pairs = (word.partition("=") for word in found[2].decode(errors="replace").split())
    words = {key: unquote(value) for key, _, value in pairs}
    lines, digests = words.get("entries") == "lines", words.get("content") == "digests"
    return Mark(words.get("file", ""), words.get("section"), lines, digests)


def can_be_top_index(name: str) -> bool:
    """Tell whether a name is fit for an index, and unlike those of our files of URLs."""
    is_taken = PART_NAME.fullmatch(name) or BRIDGE_NAME.fullmatch(name)
    return bool(INDEX_NAME.fullmatch(name)) and not is_taken


def top_index_name(number: int, first: str = TOP_INDEX) -> str:
    """Name a top index. A dot sets the number off, since no section's slug has one."""
    stem, xml, gz = first.rpartition(".xml")
    return first if number == 1 else f"{stem}.{number}{xml}{gz}"


def top_index_number(name: str, first: str = TOP_INDEX) -> int | None:
    """Return the number that `top_index_name` gave this name, if it did."""
    found = re.search(r"\.(\d{1,9})\.xml(?:\.gz)?$", name)
    number = int(found[1]) if found and name != first else 1
    return number if name == top_index_name(number, first) else None


def section_index_name(slug: str, number: int) -> str:
    """Name an index of one section."""
    return f"sitemap-{slug}.xml" if number == 1 else f"sitemap-{slug}.{number}.xml"


def part_name(slug: str, number: int, gzip: bool) -> str:
    """Name a file of URLs."""
    return f"sitemap-{slug}-{number}.xml{'.gz' if gzip else ''}"


def bridge_name(number: int) -> str:
    """Name a file that lists moving URLs while the files that trade them are replaced."""
    return f"sitemap.moving.{number}.xml"
