"""Sees what the group is doing, so that faults strike workers that have something to lose."""

import time
from collections import defaultdict

import orjson
from confluent_kafka import (
    OFFSET_END,
    Consumer,
    KafkaException,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient


class Observer:
    def __init__(self, deployment, partitions):
        self._deployment, self._group = deployment, deployment.prefix
        self._inputs = [TopicPartition(deployment.topic("flows"), number) for number in range(partitions)]
        self._tail = Consumer(
            {
                "bootstrap.servers": deployment.address,
                "group.id": self._group,
                "enable.auto.commit": False,
                "isolation.level": "read_uncommitted",
                "fetch.wait.max.ms": 200,
                "reconnect.backoff.max.ms": 1000,
                "log_level": 0,
            }
        )

    def committed(self):
        """By input partition; empty while the broker cannot say."""
        try:
            found = self._tail.committed(self._inputs, 5)
            return {each.partition: each.offset for each in found if each.offset >= 0}
        except KafkaException:
            return {}

    def owners(self):
        """The partitions of each client id."""
        owned = defaultdict(set)
        try:
            # An admin client that has seen the broker die does not always find the coordinator again.
            admin = AdminClient({"bootstrap.servers": self._deployment.address, "log_level": 0})
            answer = admin.describe_consumer_groups([self._group], request_timeout=30)
            for member in answer[self._group].result().members:
                owned[member.client_id] |= {each.partition for each in member.assignment.topic_partitions}
        except KafkaException:
            pass
        return owned

    def watch_verdicts(self):
        topic, numbers = self._deployment.topic("verdicts"), self._deployment.partitions("verdicts")
        self._tail.assign([TopicPartition(topic, number, OFFSET_END) for number in numbers])

    def await_verdict(self, partitions, seconds=3):
        """Return as soon as a new verdict for one of them reaches the broker, committed or not."""
        self._tail.consume(100_000, 0)
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            message = self._tail.poll(0.1)
            if message and not message.error() and message.partition() in partitions:
                return orjson.loads(message.value())
        return None

    def close(self):
        self._tail.close()
