"""Sees what the group is doing, so that faults strike workers that have something to lose."""

import time
from collections import defaultdict

import orjson
from confluent_kafka import (
    OFFSET_END,
    Consumer,
    ConsumerGroupTopicPartitions,
    KafkaException,
    TopicPartition,
)


class Observer:
    def __init__(self, deployment):
        self._deployment, self._group = deployment, deployment.prefix
        self._tail = Consumer(
            {
                "bootstrap.servers": deployment.address,
                "group.id": "observer",
                "enable.auto.commit": False,
                "isolation.level": "read_uncommitted",
                "fetch.wait.max.ms": 200,
                "reconnect.backoff.max.ms": 1000,
                "log_level": 0,
            }
        )

    def committed(self):
        """By input partition; empty while the broker cannot say."""
        asked = [ConsumerGroupTopicPartitions(self._group)]
        try:
            answer = self._deployment.admin.list_consumer_group_offsets(asked, request_timeout=5)
            return {each.partition: each.offset for each in answer[self._group].result().topic_partitions}
        except KafkaException:
            return {}

    def owners(self):
        """The partitions of each client id."""
        owned = defaultdict(set)
        try:
            answer = self._deployment.admin.describe_consumer_groups([self._group], request_timeout=5)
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
