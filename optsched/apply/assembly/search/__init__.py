"""The compiled search for a better order: annealing on a quick estimate of the CU, with registers kept allocated."""
