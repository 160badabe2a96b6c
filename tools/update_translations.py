"""Bring the report's .po catalogues in line with the code, and list what needs translating.

    python tools/update_translations.py            add new messages, drop unused ones
    python tools/update_translations.py --check    only list the problems

It exits 1 while there are problems.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from babel.messages import Catalog, Message, extract, pofile

from sitemapkit.check.catalogue import check_rules
from sitemapkit.coverage.report.messages import LANGUAGES

SOURCE = Path(__file__).parents[1] / "src" / "sitemapkit" / "coverage"
CATALOGUES = {code: SOURCE / f"report/locale/{code}.po" for code in LANGUAGES if code != "en"}
KEYWORDS = {"_": None, "gettext": None, "N_": None, "ngettext": (1, 2), "Plural": (1, 2)}
METHODS = [("**.py", "python"), ("**.html", "jinja2.ext:babel_extract")]
OPTIONS = {"**.html": {"trimmed": "true", "newstyle_gettext": "true", "silent": "false"}}


def extracted() -> Catalog:
    """Return every marked message, and the message of every rule of `check`."""
    template = Catalog()
    for path, _line, text, *_rest in extract.extract_from_dir(SOURCE, METHODS, OPTIONS, KEYWORDS):
        template.add(text, locations=[(path, None)])
    for rule in check_rules().values():
        template.add(rule.message, auto_comments=[f"The rule {rule.id}"])
    for message in template:
        if not placeholders(forms(message.id)[0]):
            message.flags.discard("python-format")
    return template


def read(code: str) -> Catalog:
    """Return a language's catalogue."""
    with CATALOGUES[code].open("rb") as file:
        return pofile.read_po(file, abort_invalid=True)


def problems(catalogue: Catalog, template: Catalog) -> Iterator[str]:
    """Name each message that is missing, unused, or has other placeholders than its English."""
    for wanted in messages(template):
        english = forms(wanted.id)
        found = catalogue.get(english[0])
        texts = forms(found.string) if found and found.id == wanted.id and not found.fuzzy else ()
        if len(texts) != (catalogue.num_plurals if wanted.pluralizable else 1) or not all(texts):
            yield f"not translated: {english[0]}"
        elif any(placeholders(text) != placeholders(english[-1]) for text in texts):
            yield f"wrong placeholders: {english[0]}"
        elif placeholders(english[-1]) and any(re.search(r"%(?!\(\w+\)s)", t) for t in texts):
            yield f"stray per cent sign: {english[0]}"
    for message in messages(catalogue):
        if message.id not in template:
            yield f"no longer used: {forms(message.id)[0]}"


def messages(catalogue: Catalog) -> list[Message]:
    """Return a catalogue's messages without its header."""
    return [message for message in catalogue if message.id]


def forms(text: str | tuple[str, ...] | list[str] | None) -> tuple[str, ...]:
    """Return a message's plural forms, or its only one."""
    return (text,) if isinstance(text, str) else tuple(text or ())


def placeholders(text: str) -> set[str]:
    """Return the names that a message is filled in with."""
    return set(re.findall(r"%\((\w+)\)s", text))


def main() -> int:
    """Update or check each catalogue."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--check", action="store_true", help="change no file")
    is_check, template, found = parser.parse_args().check, extracted(), []
    for code, path in CATALOGUES.items():
        catalogue = read(code)
        if not is_check:
            catalogue.update(template, no_fuzzy_matching=True, update_creation_date=False)
            with path.open("wb") as file:
                pofile.write_po(file, catalogue, 100, ignore_obsolete=True, include_lineno=False)
        found += [f"{path.name}: {problem}" for problem in problems(catalogue, template)]
    print("\n".join(found) or "Every message is translated.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
