"""Regions from LLVM's machine IR, built without LLVM. docs/mir.md says how."""

from optsched.program.mir.regions import mir_regions

__all__ = ["mir_regions"]
