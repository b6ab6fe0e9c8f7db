"""Writes a kernel back in a better order: as assembly, or as MIR for a compiler to finish."""
