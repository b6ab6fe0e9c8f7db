"""Proves that rewritten assembly means what the original did. docs/checker.md says what that covers.

It takes no hint from the code that rewrites, and shares none of its logic: only the text parser and the decoder.
"""

from optsched.apply.check.fault import Fault
from optsched.apply.check.files import check_rewrite, check_values
from optsched.apply.check.source import LIFTABLE

__all__ = ["LIFTABLE", "Fault", "check_rewrite", "check_values"]
