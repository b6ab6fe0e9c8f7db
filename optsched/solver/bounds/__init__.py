"""Lower bounds, and the relaxations that they come from."""
