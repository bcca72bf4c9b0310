"""Puts together the messages that were sent in parts."""

import logging
from dataclasses import replace

import orjson

from streamids.kafka.batches import Batch, Partition
from streamids.kafka.message_size import PART, PART_LIST
from streamids.kafka.reader import BRIEF, TopicReader
from streamids.kafka.settings import KafkaSettings
from streamids.kafka.snapshot_parts import UnusableSnapshotError, checksum, find_parts

log = logging.getLogger(__name__)


def joined(settings: KafkaSettings, batch: Batch) -> Batch:
    """The batch without parts, and with a whole message in place of each list of them.

    Parts that are not in the batch are read again: they came before the last snapshot, or to another worker.
    """
    if not any(value and value.startswith((PART, PART_LIST)) for value in batch.values):
        return batch
    values: dict[int, bytes | None] = {}
    parts = {checksum(value): value for value in batch.values if value and value.startswith(PART)}
    for row, value in enumerate(batch.values):
        if value and value.startswith(PART_LIST):
            keys = orjson.loads(value.removeprefix(PART_LIST))
            if not parts.keys() >= set(keys):
                parts |= _read_again(settings, batch.partition, keys, int(batch.offsets[row]))
            if parts.keys() >= set(keys):
                values[row] = b"".join(parts[key].removeprefix(PART) for key in keys)
        elif not (value and value.startswith(PART)):
            values[row] = value
    return replace(batch, values=list(values.values()), offsets=batch.offsets[list(values)])


def _read_again(settings: KafkaSettings, source: Partition, keys: list[str], offset: int) -> dict[str, bytes]:
    with TopicReader(settings, source.topic, BRIEF) as reader:
        earlier = reader.backwards(source.number, reader.bounds(source.number)[0], offset, len(keys))
        try:
            return find_parts({key: key for key in keys}, earlier)
        except UnusableSnapshotError:
            log.error(
                "%s: the start of the message at offset %d was deleted before it was read", source, offset
            )
            return {}
