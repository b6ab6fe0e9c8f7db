"""The readers' regular expressions must work on every Python that the package accepts."""

import re
from pathlib import Path

import optsched

POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)[*+?]\+")


def test_no_group_is_repeated_possessively():
    """Before Python 3.11.5, as in Debian 12, that mismatches. An atomic group around the repeat means the same."""
    sources = list(Path(optsched.__file__).parent.rglob("*.py"))
    assert len(sources) > 100
    assert [source.name for source in sources if POSSESSIVE_GROUP.search(source.read_text())] == []
