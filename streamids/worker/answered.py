"""How far a partition was answered, for when Kafka has forgotten the group's offsets.

A transaction commits whole, so its last output shows that all input before that was done.
"""

from collections.abc import Sequence
from contextlib import suppress

import orjson
from confluent_kafka import Message

from streamids.kafka.batches import Partition
from streamids.kafka.outbox import output_partition
from streamids.kafka.reader import BRIEF, TopicReader
from streamids.kafka.settings import KafkaSettings
from streamids.kafka.snapshots import Manifest
from streamids.kafka.topics import VERDICTS

# By so much a sensor's clock may be ahead of a worker's.
_CLOCK_SKEW_SECONDS = 86_400
_FIRST_STEP = 200


def answered_up_to(settings: KafkaSettings, snapshot: Manifest, outputs: Sequence[str]) -> int:
    """The offset after the last that any of these topics mentions since the snapshot was taken."""
    source, answered = snapshot.source, snapshot.offset
    with TopicReader(settings, source.topic, BRIEF) as reader:
        reader.seek({source.number: answered})
        if (unsaved := next(reader.to_end(), None)) is None:
            return answered
    # Older output may be from before a rewind, or about an earlier topic of the same name.
    since = max(snapshot.time, unsaved.timestamp()[1] / 1000 - _CLOCK_SKEW_SECONDS)
    for topic in outputs:
        with TopicReader(settings, topic, BRIEF) as reader:
            is_ordered = topic == settings.topic(VERDICTS)
            own = [output_partition(source, len(reader.partitions))] if is_ordered else reader.partitions
            for number in own:
                start, end = reader.offset_at(number, since), reader.settled_bounds(number)[1]
                newest_first = reader.backwards(number, start, end, _FIRST_STEP)
                mentioned = filter(None, (_offset_after(message, source) for message in newest_first))
                answered = max(answered, next(mentioned, 0))
    return answered


def _offset_after(message: Message, source: Partition) -> int | None:
    with suppress(ValueError, TypeError, KeyError):  # anyone may have written to the topic
        output = orjson.loads((message.value() or b"").partition(b"\n")[0])
        if (output["topic"], output["partition"]) == source:
            return int(output["last_offset"] if "last_offset" in output else output["offset"]) + 1
    return None
