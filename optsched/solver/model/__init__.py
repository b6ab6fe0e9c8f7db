"""The public CP-SAT model. `model.py` is what users see, and `optsched.solver.encoding` holds its constraints.

A solve (`solving.py`) reads what the user added (`implied.py`), lets the search solve as much of that as it can express
(`relaxed.py`), and leaves the rest to CP-SAT. No schedule counts until it has been checked (`best.py`).
"""
