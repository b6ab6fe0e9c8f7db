"""What commands print."""

import sys

from optsched.report.text import printable

BAD_INPUT = 2
INTERRUPTED = 130


def say(message: str) -> None:
    """Tell the user something that is no part of the report."""
    print(printable(message, keep="\n"), file=sys.stderr, flush=True)
