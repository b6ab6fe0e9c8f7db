"""`compare`: pairs the loops of two runs, strategies or compilers, and judges each change."""
