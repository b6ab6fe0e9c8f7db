"""Searches over orders, exact and local."""
