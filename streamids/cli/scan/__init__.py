"""The parts of `streamids scan`: its report, and what it keeps between runs."""
