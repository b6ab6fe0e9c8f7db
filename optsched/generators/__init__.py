"""Synthetic regions with the shape of real kernels, timed from a machine's tables."""

from optsched.generators.kernels import attention, gemm

__all__ = ["attention", "gemm"]
