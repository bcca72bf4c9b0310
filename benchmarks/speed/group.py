"""A stage's consumer group, as the broker sees it."""

from confluent_kafka import Consumer, KafkaException, TopicPartition
from confluent_kafka.admin import OffsetSpec


class Group:
    def __init__(self, deployment, name, topic):
        self.name, self.topic, self._admin = name, topic, deployment.admin
        own = {"group.id": name, "enable.auto.commit": False, "isolation.level": "read_uncommitted"}
        self._observer = Consumer({"bootstrap.servers": deployment.address, "log_level": 0, **own})
        self._partitions = []

    @property
    def partitions(self):
        """None until a worker has made the topic."""
        if not self._partitions and (found := self._admin.list_topics(timeout=30).topics.get(self.topic)):
            self._partitions = [TopicPartition(self.topic, number) for number in found.partitions]
        return self._partitions

    def committed(self):
        """Over all partitions, as is `end`."""
        try:
            return sum(max(each.offset, 0) for each in self._observer.committed(self.partitions, 30))
        except KafkaException:  # a new broker has no coordinator yet
            return 0

    def end(self):
        answers = self._admin.list_offsets(dict.fromkeys(self.partitions, OffsetSpec.latest()))
        return sum(answer.result().offset for answer in answers.values())

    def members(self):
        """Each client's id, and the numbers of the partitions that it holds."""
        try:
            members = self._admin.describe_consumer_groups([self.name])[self.name].result().members
        except KafkaException:
            return {}
        return {each.client_id: [at.partition for at in each.assignment.topic_partitions] for each in members}

    def owners(self):
        return {client for client, held in self.members().items() if held}

    def close(self):
        self._observer.close()
