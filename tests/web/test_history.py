"""A console that starts late, on Apache Kafka."""

import time
from contextlib import closing

import numpy as np
import orjson
import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

from streamids.kafka.topics import ensure_topics
from streamids.web.feed import following
from streamids.web.picture import Picture
from tests.apache_kafka.deployment import wait_for
from tests.web.inputs import metrics


def test_a_long_history_keeps_its_outage_and_its_quiet_partition(deployment):
    ensure_topics(deployment.settings, partitions=2)
    flows, start = deployment.topic("flows"), time.time() - 20_000
    seconds = [*range(1, 3000), *range(6000, 20_000)]
    messages = [metrics(start + at, 200 * count, topic=flows) for count, at in enumerate(seconds, 1)]
    messages.insert(9000, metrics(messages[9000]["time"], 1, partition=1, topic=flows))
    producer = Producer({"bootstrap.servers": deployment.address, "enable.idempotence": True})
    for each in messages:
        producer.produce(deployment.topic("metrics"), orjson.dumps(each), timestamp=int(1000 * each["time"]))
    producer.flush()
    deployment.produce("flows", [b"{}"], partition=1)
    with closing(Consumer({"bootstrap.servers": deployment.address, "group.id": deployment.prefix})) as group:
        group.committed([TopicPartition(flows, 1)], 60)  # waits for a new broker's coordinator
        group.commit(offsets=[TopicPartition(flows, 1, 1)], asynchronous=False)

    with following(deployment.settings, picture := Picture()):
        wait_for(lambda: not picture.loading)
    assert picture.totals()["verdicts"] == 200 * len(seconds) + 1
    assert picture.health.sampled_until > start + 6000
    charts = picture.health.charts(86_400, start + 20_000)
    drawn = np.interp(start + np.array([2000, 4500, 7000]), charts["time"], charts["throughput"])
    assert drawn == pytest.approx([200, 0, 200], rel=0.02)
