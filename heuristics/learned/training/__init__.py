"""Finds the weights: by imitating the solver, and then by searching for fewer cycles."""
