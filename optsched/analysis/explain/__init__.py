"""`explain`: where a strategy loses its cycles, at which pick, and what would help."""
