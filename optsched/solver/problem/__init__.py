"""A region as arrays: what every bound and search works on."""
