"""A region and its schedules, as frozen data that knows no solver, file format or result."""
