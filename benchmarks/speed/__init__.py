"""The table of speeds, beside a bare loop and the peers: `python -m benchmarks.speed`."""
