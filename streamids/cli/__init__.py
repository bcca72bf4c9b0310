"""The command line. Modules here import JAX, Polars and Kafka only inside a command."""
