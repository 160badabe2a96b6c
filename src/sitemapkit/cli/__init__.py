"""The command line: it parses, calls the public functions and renders."""

import sys
from typing import Any

_report = sys.excepthook


def _unless_interrupted(kind: type[BaseException], *details: Any) -> None:
    if kind is not KeyboardInterrupt:
        _report(kind, *details)


# For a Ctrl-C while the command line itself loads. From then on `cli.process` takes over.
sys.excepthook = _unless_interrupted
