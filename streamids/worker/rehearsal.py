"""Compiles the model before the worker joins its group, so that no partition waits for the compiler."""

from contextlib import suppress

import numpy as np
import orjson
from confluent_kafka import KafkaException

from streamids.errors import StreamidsError
from streamids.formats.sensors import zeek
from streamids.kafka.batches import Partition
from streamids.kafka.clients import new_admin
from streamids.kafka.offsets import end_offsets, first_offsets
from streamids.kafka.reader import TopicReader
from streamids.pipeline.stream import Stream
from streamids.worker.settings import WorkerSettings

_SAMPLE = 50


def rehearse(settings: WorkerSettings, partitions: list[Partition]) -> None:
    """Score a little of the input, since its layout decides what is compiled, and throw the result away.

    This is also where a bad `--model` or `--baseline` is refused.
    """
    stream = Stream(settings.stream, "rehearsal", 0)
    values = _sample(settings, partitions) or [orjson.dumps(zeek.SENSOR.example)]
    stream.consume(values, np.arange(len(values)))


def _sample(settings: WorkerSettings, partitions: list[Partition]) -> list[bytes | None]:
    # Whatever is wrong with Kafka, the transaction loop will meet it too, and knows what to do.
    with suppress(KafkaException, StreamidsError):
        admin = new_admin(settings.kafka)
        firsts = first_offsets(admin, partitions)
        for partition, end in end_offsets(admin, partitions, past_open_transactions=False).items():
            if end > firsts[partition]:
                with TopicReader(settings.kafka, partition.topic, {"fetch.wait.max.ms": 10}) as reader:
                    messages = reader.between(partition.number, max(firsts[partition], end - _SAMPLE), end)
                return [message.value() for message in messages]
    return []
