"""Section names as they appear in file names."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

LONGEST = 60


def slug(name: str) -> str:
    """Return a lower-case ASCII form that cannot be mistaken for a numbered file's."""
    if not name.isascii():
        from anyascii import anyascii

        name = anyascii(name).replace("'", "")
    words = re.sub(r"[^a-z0-9_]+", "-", name.lower())[:LONGEST].strip("-")
    return re.sub(r"-(\d+)$", r"_\1", words) or "section"


def assign_slugs(names: Iterable[str], published: Mapping[str, str]) -> dict[str, str]:
    """Give each section a slug of its own. Published sections keep theirs."""
    slugs = dict(published)
    taken = set(slugs.values())
    numbers: Counter[str] = Counter()
    for name in sorted(set(names) - set(slugs), key=lambda name: (name != slug(name), name)):
        candidate = stem = slug(name)
        while candidate in taken:
            numbers[stem] += 1
            candidate = f"{stem}_{numbers[stem] + 1}"
        slugs[name] = candidate
        taken.add(candidate)
    return slugs
