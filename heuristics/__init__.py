"""LLVM's scheduling strategies."""
