"""What a worker shows to probes, Prometheus and log collectors."""
