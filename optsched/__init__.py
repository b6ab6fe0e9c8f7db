"""Proves how far an AMD GPU instruction schedule is from the best possible."""
