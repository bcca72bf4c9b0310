"""Real workers on a real broker, under faults. `python -m tests.faults` runs a long series."""
