"""The public benchmarks: where they come from, and a checked copy in the user's cache."""
