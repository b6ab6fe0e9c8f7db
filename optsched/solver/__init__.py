"""Bounds, search, the CP-SAT model, and the driver that alternates them."""
