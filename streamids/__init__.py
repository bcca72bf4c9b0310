"""A streaming network intrusion detector for Kafka."""
