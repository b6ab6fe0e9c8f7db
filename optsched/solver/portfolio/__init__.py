"""Which methods run for each objective, and how they share the time."""
