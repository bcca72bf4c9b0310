"""The profile stage, and what its partitions tell each other."""
