"""Runs a real LLVM: an `llc`, or the one inside Triton. Always in a process of its own, with a time-out."""
