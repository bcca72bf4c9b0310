"""The worker on Apache Kafka, beside a bare loop and its peers: `python -m benchmarks.worker`."""
