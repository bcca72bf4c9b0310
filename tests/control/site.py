"""A deployment with a running worker, fed with synthetic flows."""

import json

import numpy as np
import polars as pl
from confluent_kafka import KafkaException
from confluent_kafka.admin import NewTopic

from streamids.formats.records import UNKNOWN
from streamids.pipeline.snapshot import decode
from streamids.synthetic.zeek import zeek_lines
from tests.apache_kafka.deployment import wait_for
from tests.schemas import validator


def unlabelled(flows):
    return flows.with_columns(label=pl.lit(UNKNOWN, pl.Int8), attack_class=pl.lit(None, pl.String))


def same_weights(one, other):
    return all(np.array_equal(one[name], other[name], equal_nan=True) for name in one)


class Site:
    def __init__(self, deployment, partitions=1):
        self.deployment, self.run, self.read = deployment, deployment.run, deployment.read
        self.worker = None
        self._sent = {}
        self.run("topics", "--partitions", partitions)

    def start(self, *options):
        self.worker = self.deployment.start(
            "worker", "--session-timeout", 10, "--alert-update-seconds", 0, *options
        )

    def stop(self):
        self.worker.terminate()
        assert self.worker.wait(30) == 0

    def until(self, condition):
        def checked():
            assert self.worker.poll() is None, self.worker.log.read_text()
            return condition()

        return wait_for(checked, 180, every=0.5)

    def send(self, flows, partition=0):
        """Return the ids that their verdicts will have."""
        first = self._sent.get(partition, 0)
        self._sent[partition] = first + flows.height
        self.deployment.produce("flows", zeek_lines(flows), partition)
        return [self.id(partition, first + number) for number in range(flows.height)]

    def feed(self, flows, partition=0):
        """Send flows without their labels, and return their verdicts."""
        ids = self.send(unlabelled(flows), partition)
        self.until(
            lambda: any(
                f"{each['topic']}:{each['partition']}:{each['verdicts'] - 1}" == ids[-1]
                for each in self.read("metrics")
            )
        )
        verdicts = {verdict["id"]: verdict for verdict in self.read("verdicts")}
        return [verdicts[name] for name in ids]

    def id(self, partition, offset):
        return f"{self.deployment.topic('flows')}:{partition}:{offset}"

    def new_topic(self, name):
        topic = self.deployment.topic(name)
        self.deployment.admin.create_topics([NewTopic(topic, 1, 1)])[topic].result()
        return topic

    def forget_snapshots(self):
        admin, topic = self.deployment.admin, self.deployment.topic("state")
        admin.delete_topics([topic])[topic].result()
        wait_for(lambda: topic not in admin.list_topics(timeout=30).topics, 60)

    def partitions_held(self):
        """By each worker."""
        group = self.deployment.prefix
        try:
            members = self.deployment.admin.describe_consumer_groups([group])[group].result().members
        except KafkaException:  # a new broker's coordinator is still loading
            return []
        return [len(member.assignment.topic_partitions) for member in members]

    def alerts(self):
        return {alert["id"]: alert for alert in self.read("alerts")}

    def show(self):
        return json.loads(self.run("model", "show", "--json").stdout)

    def metrics(self, partition=0):
        return [each for each in self.read("metrics") if each["partition"] == partition][-1]

    def lessons(self):
        return [event["lesson"] for event in self.read("internal.control") if event["kind"] == "lesson"]

    def weights(self, partition=0, name="model.bin"):
        self.run("model", "export", self.deployment.folder / name, "--partition", partition)
        (lane,) = decode((self.deployment.folder / name).read_bytes())["lanes"]
        return lane["model"]["detector"]

    def assert_fits_schema(self, topic):
        messages = self.read(topic)
        assert messages
        for message in messages:
            validator(topic).validate(message)
