"""Writes MIR back in a better order, and has a real LLVM confirm that it is better."""
