"""Speed, memory and scale on Apache Kafka, beside a bare loop and the peers: `python -m benchmarks.speed`."""
