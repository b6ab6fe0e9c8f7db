"""What is made of schedules: gaps, causes, comparisons, reductions and tuning."""
