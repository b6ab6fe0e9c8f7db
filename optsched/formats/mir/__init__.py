"""Reads LLVM's machine IR into regions, without LLVM. docs/mir.md says how."""

from optsched.formats.mir.parser import looks_like_mir, parse_mir
from optsched.formats.mir.regions import mir_regions
from optsched.formats.mir.syntax import MirFile, MirRegion

__all__ = ["MirFile", "MirRegion", "looks_like_mir", "mir_regions", "parse_mir"]
