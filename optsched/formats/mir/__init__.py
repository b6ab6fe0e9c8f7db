"""Parses LLVM's machine IR."""

from optsched.formats.mir.parser import looks_like_mir, parse_mir
from optsched.formats.mir.syntax import MirFile, MirRegion

__all__ = ["MirFile", "MirRegion", "looks_like_mir", "parse_mir"]
