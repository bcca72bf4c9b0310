"""Sees what the group is doing, so that faults strike workers and brokers that have something to lose."""

import time
from collections import defaultdict
from contextlib import suppress

from confluent_kafka import OFFSET_END, Consumer, KafkaException, TopicPartition

from streamids.kafka.group import describe_group

_ANSWER_SECONDS = 3


class Observer:
    def __init__(self, deployment, partitions):
        self.partitions, self._settings = partitions, deployment.settings
        self._group, self._flows = deployment.prefix, deployment.topic("flows")
        self._tail = Consumer(
            {
                "bootstrap.servers": deployment.address,
                "socket.timeout.ms": 1000 * _ANSWER_SECONDS,
                "reconnect.backoff.max.ms": 1000,
                "log_level": 0,
                "group.id": self._group,
                "enable.auto.commit": False,
                "isolation.level": "read_uncommitted",
                "fetch.wait.max.ms": 200,
            }
        )

    def committed(self):
        """By input partition; empty while the cluster cannot say."""
        inputs = [TopicPartition(self._flows, number) for number in range(self.partitions)]
        with suppress(KafkaException):
            found = self._tail.committed(inputs, _ANSWER_SECONDS)
            return {each.partition: each.offset for each in found if each.offset >= 0}
        return {}

    def owners(self):
        """The partitions of each client id."""
        owned = defaultdict(set)
        with suppress(KafkaException):
            for member in describe_group(self._settings, self._group).members:
                owned[member.client_id] |= {each.partition for each in member.assignment.topic_partitions}
        return owned

    def await_message(self, topic, partitions):
        """Return as soon as a new message reaches one of them, committed or not."""
        self._tail.assign([TopicPartition(topic, number, OFFSET_END) for number in partitions])
        deadline = time.monotonic() + _ANSWER_SECONDS
        while time.monotonic() < deadline:
            if (message := self._tail.poll(0.1)) is not None and not message.error():
                self._tail.unassign()
                return message
        return None

    def close(self):
        self._tail.close()
