"""Final assembly and thread traces: statements, blocks, loops, and the dependences along a path."""

from optsched.formats.assembly.parser import is_assembly, parse_assembly
from optsched.formats.assembly.trace import is_trace, parse_trace

__all__ = ["is_assembly", "is_trace", "parse_assembly", "parse_trace"]
