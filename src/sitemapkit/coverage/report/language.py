"""Text, numbers and dates in the reader's language.

The .po catalogues are read as they are, so there is no compiled copy to go out of date.
"""

import datetime
import gettext
import io
from functools import cache
from importlib import resources

from babel import Locale, dates, numbers
from babel.messages import mofile, pofile

from sitemapkit.core.errors import ConfigError
from sitemapkit.coverage.report.messages import LANGUAGES, N_, Plural

_BABEL_NAMES = {"en": "en_GB"}  # the day comes before the month, as in the other languages
_RANGE = N_("%(low)s–%(high)s")


class Language:
    """One of `LANGUAGES`. A message with no translation stays in English."""

    def __init__(self, code: str) -> None:
        self.code = code
        self.locale = Locale.parse(_BABEL_NAMES.get(code, code))
        self.translations = _translations(code)

    def text(self, message: str | Plural, /, **values: object) -> str:
        """Translate a message and fill it in. Whole numbers and dates are formatted."""
        if isinstance(message, Plural):
            count = values["count"]
            # In all three languages, a fraction takes the same form as 2.
            found = self.translations.ngettext(*message, count if isinstance(count, int) else 2)
        else:
            found = self.translations.gettext(message)
        return found % {k: self._shown(v) for k, v in values.items()} if values else found

    def number(self, value: float) -> str:
        """Format a number, with at most three decimals."""
        return numbers.format_decimal(value, locale=self.locale).replace("-", "−")

    def signed(self, value: float) -> str:
        """Format a difference."""
        return "+" * (value > 0) + self.number(value or 0)

    def percent(self, share: float) -> str:
        """Format a share in whole per cents, but never round it to all or none."""
        whole = round(share * 100)
        kept = min(max(whole, 1), 99) if 0 < share < 1 else whole
        sign = "<" if kept > whole else ">" if kept < whole else ""
        return sign + numbers.format_percent(kept / 100, locale=self.locale)

    def percent_range(self, low: int, high: int) -> str:
        """Format a range of whole per cents."""
        return self.text(_RANGE, low=low, high=self.percent(high / 100))

    def date(self, day: datetime.date, skeleton: str = "yMMMd") -> str:
        """Format a day. `skeleton` names its fields, in the Unicode standard's letters."""
        text = dates.format_skeleton(skeleton, day, locale=self.locale)
        return text.replace(" ", "\N{NO-BREAK SPACE}")

    def _shown(self, value: object) -> object:
        if isinstance(value, datetime.date):
            return self.date(value)
        return self.number(value) if isinstance(value, int | float) else value


@cache
def language_named(code: str) -> Language:
    """Return a language, or say which ones there are."""
    if code not in LANGUAGES:
        raise ConfigError(f"`lang` is one of {', '.join(LANGUAGES)}, not {code!r}.")
    return Language(code)


def _translations(code: str) -> gettext.NullTranslations:
    if code == "en":
        return gettext.NullTranslations()
    with resources.files(__package__).joinpath(f"locale/{code}.po").open("rb") as file:
        catalogue = pofile.read_po(file)
    compiled = io.BytesIO()
    mofile.write_mo(compiled, catalogue)
    compiled.seek(0)
    return gettext.GNUTranslations(compiled)
