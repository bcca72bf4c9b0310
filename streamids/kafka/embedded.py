"""librdkafka's mock cluster: a broker for the demo, with nothing to install.

It keeps about 5 MB a partition, gives every topic four partitions, stores no transactional
offsets, shows aborted messages and does not compact. No guarantee holds on it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import Producer
from confluent_kafka.admin import ClusterMetadata  # type: ignore[attr-defined]

RETAINED_BYTES = 5 << 20


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Yield the loopback address of a broker that lives in this process."""
    host = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    try:
        (broker,) = host.list_topics(timeout=30).brokers.values()
        yield f"{broker.host}:{broker.port}"
    finally:
        host.close()


def is_embedded(cluster: ClusterMetadata) -> bool:
    return str(cluster.cluster_id).startswith("mockCluster")
