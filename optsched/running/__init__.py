"""How work is run: the cache, local processes and a cluster."""
