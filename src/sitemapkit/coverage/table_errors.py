"""The table reader's remedies, reworded for commands that have no `--encoding`."""

import contextlib
import re
from collections.abc import Iterator

from sitemapkit.core.errors import SourceError

_ENCODING_ADVICE = re.compile(r"(?<=\. )[^.]* --encoding \S+\.$")
_HEADER_ADVICE = re.compile(r"(?<=Add a first line: ).*")


@contextlib.contextmanager
def own_remedies(header: str | None = None) -> Iterator[None]:
    """Reword the errors of the reading inside. `header` is a first line that the table may have."""
    try:
        yield
    except SourceError as error:
        message = _ENCODING_ADVICE.sub("Save it as CSV UTF-8, or as a workbook.", str(error))
        error.args = (_HEADER_ADVICE.sub(header, message) if header else message,)
        raise
