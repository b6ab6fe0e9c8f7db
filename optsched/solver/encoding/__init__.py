"""A region as CP-SAT variables and constraints. The public `Model` and the solver's driver both build on it.

Read `variables.py` and then `families.py`. docs/model.md says the same in mathematics.
"""
