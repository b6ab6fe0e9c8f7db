"""`rank`: the configurations of a kernel, by their predicted throughput."""
